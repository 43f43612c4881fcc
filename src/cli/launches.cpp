#include "cli/launches.hpp"

#include <sstream>
#include <thread>

#include "intake/build.hpp"
#include "intake/sites.hpp"
#include "intake/vary.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

std::string first_error(const std::string& build_log) {
  std::istringstream lines(build_log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find("error"); at != std::string::npos) return line.substr(at);
  }
  return build_log;
}

Captured capture_sources(const Options& options, Sources sources, int capability, Recording recording,
                         Progress& progress) {
  std::vector<Choices> constants;
  constants.reserve(options.constants.size());
  for (const std::string& text : options.constants) constants.push_back(parse_choices("--vary", text));
  progress.show("building");
  const std::vector<VariedSources> varied = vary(sources, constants, capability);
  std::vector<Variant> variants(varied.size());
  std::vector<fs::path> programs(varied.size() + 1);
  parallel_for(programs.size(), std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    try {
      programs[index] = build_program(index == 0 ? sources : varied[index - 1].sources, capability);
    } catch (const InputError& error) {
      if (index == 0) throw;
      variants[index - 1].failure = "the build failed: " + first_error(error.what());
    }
  });
  progress.clear();
  Captured captured{record(recording, sources, programs[0]), std::move(variants)};

  recording.output = ProgramOutput::discard;
  for (std::size_t index = 0; index < varied.size(); ++index) {
    Variant& variant = captured.variants[index];
    variant.setting = varied[index].setting;
    if (!variant.failure.empty()) continue;
    progress.show("running with " + variant.setting);
    Capture capture = record(recording, sources, programs[index + 1]);
    if (capture.exit_code != captured.capture.exit_code)
      variant.failure = fmt::format("the program fails with exit code {}", capture.exit_code);
    variant.launches = std::move(capture.launches);
  }
  return captured;
}

}  // namespace

Captured capture_target(const Options& options, Target target, const Device& device,
                        const fs::path& directory, Progress& progress) {
  const Recording recording{directory, options.kernels,
                            options.json ? ProgramOutput::standard_error : ProgramOutput::standard_output};
  auto* const sources = std::get_if<Sources>(&target);
  const auto* const process = std::get_if<Process>(&target);
  Captured captured =
      sources != nullptr
          ? capture_sources(options, std::move(*sources), device.architecture.capability, recording, progress)
      : process != nullptr ? Captured{record(recording, *process)}
                           : Captured{load_capture(std::get<SavedCapture>(target).directory)};
  keep_matching(captured.capture.launches, options.kernels);
  return captured;
}

Report report_on(const Capture& capture, const Device& device) {
  Report report{device, capture.exit_code, {}, capture.losses};
  for (const Launch& launch : capture.launches) report.launches.push_back({launch});
  if (report.launches.empty()) report.problems.emplace_back("the program launched no kernel");
  return report;
}

ExitCode finish(const Options& options, const Target& target, Report report) {
  if (interrupted()) report.problems.emplace_back("interrupted");
  const auto* const sources = std::get_if<Sources>(&target);
  for (LaunchReport& entry : report.launches) {
    if (sources == nullptr || !sources->launch_line.empty()) break;
    const Site site =
        find_launch_site(sources->files, parse_signature(entry.launch.symbol).name).value_or(Site{});
    std::tie(entry.file, entry.line) = std::tie(site.file, site.line);
    for (Finding& finding : entry.launch.findings)
      std::tie(finding.file, finding.line) = std::tie(site.file, site.line);
  }
  fmt::print("{}", options.json ? as_json(report) : as_text(report, options.verbose));
  return exit_code_of(report);
}

}  // namespace warpfit
