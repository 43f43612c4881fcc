#include "cli/launches.hpp"

#include <dlfcn.h>

#include <sstream>
#include <thread>

#include "cli/path_names.hpp"
#include "cli/publish.hpp"
#include "intake/build.hpp"
#include "intake/cpu_run.hpp"
#include "intake/sites.hpp"
#include "intake/vary.hpp"
#include "support/interrupt.hpp"
#include "support/near_names.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

using Record = std::function<Capture(const Recording&)>;

std::string first_error(const std::string& build_log) {
  std::istringstream lines(build_log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find("error"); at != std::string::npos) return line.substr(at);
  }
  return build_log;
}

// The driver passes over a library that it cannot load, and says nothing.
void require_capture_library() {
  if (dlopen(installed_file("lib/libwarpfit_capture.so").c_str(), RTLD_LAZY) == nullptr)
    throw Error("launches cannot be seen: {}. Put the toolkit's CUPTI in LD_LIBRARY_PATH", dlerror());
}

// Gives the way to run what it built.
Record build_for(const Options& options, const Machine& machine, const Sources& sources) {
  const int capability = machine.device.architecture.capability;
  if (!machine.gpu) {
    CheckRequest request = cpu_request(options, machine.device);
    CpuProgram program = build_for_cpu(sources, capability, Purpose::counting);
    require_match(program.resources, options.kernels);
    return [&, request = std::move(request), program = std::move(program)](const Recording& recording) {
      return record_on_cpu(recording, sources, program, request);
    };
  }
  auto kernels = std::async(std::launch::async, [&]() -> std::vector<Kernel> {
    try {
      return optimised_kernels(sources, capability);
    } catch (const InputError&) {
      // Code for one chip alone has no portable PTX, and is tuned without.
      return {};
    }
  });
  const fs::path program = build_program(sources, capability);
  return [&, program, kernels = kernels.get()](const Recording& recording) {
    Capture capture = record(recording, sources, program);
    add_ptx(capture, kernels);
    return capture;
  };
}

Captured capture_sources(const Options& options, Sources sources, const Machine& machine, Recording recording,
                         Progress& progress) {
  std::vector<Choices> constants;
  constants.reserve(options.constants.size());
  for (const std::string& text : options.constants) constants.push_back(parse_choices("--vary", text));
  progress.show("building");
  std::vector<VariedSources> varied;
  if (!constants.empty())
    varied = vary(sources, constants, nearest_compilable(machine.device.architecture.capability));
  std::vector<Variant> variants(varied.size());
  std::vector<Record> programs(varied.size() + 1);
  parallel_for(programs.size(), std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    try {
      programs[index] = build_for(options, machine, index == 0 ? sources : varied[index - 1].sources);
    } catch (const InputError& error) {
      if (index == 0) throw;
      variants[index - 1].failure = "the build failed: " + first_error(error.what());
    }
  });
  progress.clear();
  Captured captured{programs[0](recording), std::move(variants)};

  recording.output = ProgramOutput::discard;
  for (std::size_t index = 0; index < varied.size(); ++index) {
    Variant& variant = captured.variants[index];
    variant.setting = varied[index].setting;
    if (!variant.failure.empty()) continue;
    progress.show("running with " + variant.setting);
    Capture capture = programs[index + 1](recording);
    if (capture.exit_code != captured.capture.exit_code)
      variant.failure = fmt::format("the program fails with exit code {}", capture.exit_code);
    variant.launches = std::move(capture.launches);
  }
  return captured;
}

// Where the launch has no line, the kernel's first stands in.
void place_at_site(LaunchReport& entry) {
  SourceLine site{entry.launch.file, entry.launch.line};
  if (site.file.empty() && entry.explanation && !entry.explanation->profile.lines.empty())
    site = entry.explanation->profile.lines.front().place;
  const auto place = [&](Finding& finding) {
    if (finding.file.empty()) std::tie(finding.file, finding.line) = std::tie(site.file, site.line);
  };
  for (Finding& finding : entry.launch.findings) place(finding);
  for (Loss& loss : entry.mended) place(loss.finding);
  if (!entry.explanation) return;
  for (Loss& loss : entry.explanation->losses) place(loss.finding);
}

}  // namespace

InputError no_kernel_matches(const std::string& pattern, const std::set<std::string>& names) {
  constexpr std::size_t most_listed = 10;
  std::vector<std::string> listed(names.begin(), names.end());
  if (const std::string hint = did_you_mean(pattern, listed); !hint.empty())
    return InputError("--kernel {} matches no kernel.{}", pattern, hint);
  listed.resize(std::min(listed.size(), most_listed));
  return InputError(
      "--kernel {} matches none of {}{}", pattern, fmt::join(listed, ", "),
      listed.size() < names.size() ? fmt::format(" and {} more", names.size() - listed.size()) : "");
}

Captured capture_target(const Options& options, Target target, const Machine& machine,
                        const fs::path& directory, Progress& progress, bool only_times) {
  const Recording recording{directory, options.kernels, program_output(options), only_times};
  auto* const sources = std::get_if<Sources>(&target);
  const auto* const process = std::get_if<Process>(&target);
  if (process != nullptr && !machine.gpu)
    throw Error("{}, and a command after -- needs one. Name the program's source files instead",
                machine.why_no_gpu);
  Captured captured = sources != nullptr
                          ? capture_sources(options, std::move(*sources), machine, recording, progress)
                      : process != nullptr ? Captured{record(recording, *process)}
                                           : Captured{load_capture(std::get<SavedCapture>(target).directory)};
  keep_matching(captured.capture.launches, options.kernels);
  if (machine.gpu && captured.capture.launches.empty()) require_capture_library();
  return captured;
}

Report report_on(const Captured& captured, const Device& device) {
  const Capture& capture = captured.capture;
  Report report{device, capture.exit_code, {}, capture.losses};
  for (const Launch& launch : capture.launches) report.launches.push_back({launch});
  if (report.launches.empty()) report.problems.emplace_back("the program launched no kernel");
  return report;
}

std::vector<Finding> errors_of(const Emulator& emulator, const Launch& launch) {
  std::vector<Finding> errors;
  for (const Fault& fault : emulator.check(launch).faults) {
    if (fault.finding.severity == Severity::error) errors.push_back(fault.finding);
  }
  return errors;
}

ExitCode finish(const Options& options, const Target& target, Report report) {
  if (interrupted()) report.problems.push_back(interruption());
  const auto* const sources = std::get_if<Sources>(&target);
  for (LaunchReport& entry : report.launches) {
    if (sources != nullptr && !sources->launch_line.empty()) {
      std::tie(entry.launch.file, entry.launch.line) = std::pair("", 0);
    } else if (sources != nullptr && entry.launch.file.empty()) {
      const Site site =
          find_launch_site(sources->files, parse_signature(entry.launch.symbol).name).value_or(Site{});
      std::tie(entry.launch.file, entry.launch.line) = std::tie(site.file, site.line);
    }
    place_at_site(entry);
  }
  shorten_paths(report, sources != nullptr ? sources->files : std::vector<fs::path>{});
  return publish(options, report);
}

}  // namespace warpfit
