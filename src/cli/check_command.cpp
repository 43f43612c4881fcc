#include <thread>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "intake/cpu_build.hpp"
#include "intake/cpu_run.hpp"
#include "intake/nvcc.hpp"
#include "launch/capture.hpp"
#include "report/check_report.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

CheckRequest request_of(const Options& options) {
  const CheckOptions& check = options.check;
  CheckRequest request{
      .device = options.device.empty() ? "h100" : options.device,
      .kernels = options.kernels,
      .library_roots = library_roots(),
      .sample = check.sample,
      .instruction_limit = check.max_instructions,
      .cores = check.jobs != 0 ? check.jobs : std::max(1U, std::thread::hardware_concurrency()),
      .tries_other_blocks = check.other_blocks,
      .keeps_going = check.keep_going};
  for (const std::string& text : check.suppressions) request.suppressions.push_back(parse_suppression(text));
  return request;
}

// Compilers give whole paths. The report names a file as the user did, or else from the working directory.
void shorten_paths(CheckReport& report, const std::vector<fs::path>& given) {
  std::map<std::string, std::string> names{{"", ""}};
  const auto shorten = [&](std::string& file) {
    const auto [name, is_new] = names.try_emplace(file);
    if (is_new) {
      const fs::path whole = fs::weakly_canonical(file);
      const fs::path relative = whole.lexically_relative(fs::current_path());
      const auto same = std::ranges::find_if(
          given, [&](const fs::path& path) { return fs::weakly_canonical(path) == whole; });
      name->second = same != given.end()                             ? *same
                     : whole.filename() == "--launch"                ? whole.filename()
                     : relative.empty() || *relative.begin() == ".." ? whole
                                                                     : relative;
    }
    file = name->second;
  };
  const auto shorten_all = [&](std::vector<Fault>& faults) {
    for (Fault& fault : faults) {
      for (std::string* file : {&fault.finding.file, &fault.other.file, &fault.library.file}) shorten(*file);
      for (SourceLine& caller : fault.callers) shorten(caller.file);
    }
  };
  shorten_all(report.faults);
  for (CheckedLaunch& launch : report.launches) {
    shorten(launch.site.file);
    shorten_all(launch.faults);
    for (OtherBlock& other : launch.other_blocks) shorten(other.place.file);
  }
}

void check_sources(CheckReport& report, const Sources& sources, CheckRequest request, ProgramOutput output) {
  const Progress progress;
  progress.show("building");
  CpuProgram program = build_for_cpu(sources, report.device.architecture.capability);
  progress.clear();
  request.resources = std::move(program.resources);
  for (const Combination& combination : combinations_of(sources.lets)) {
    if (interrupted()) break;
    std::vector<std::string> arguments = sources.arguments;
    arguments.insert(arguments.begin(), program.file.string());
    for (const std::size_t pick : combination.picks) arguments.push_back(std::to_string(pick));
    CpuRun run = run_on_cpu(arguments, request, output);
    // The buffers say what they could not make, and end the program with this code.
    if (!sources.launch_line.empty() && run.exit_code == bad_input)
      throw InputError("the launch line's buffers could not be made");
    report.add_run(std::move(run.result), run.exit_code, combination.label, request.suppressions);
  }
  shorten_paths(report, sources.files);
}

void check_capture(CheckReport& report, const fs::path& directory, const CheckRequest& request,
                   ProgramOutput output) {
  // Here a damaged capture is bad input, and not a failed run.
  load_capture(directory);
  CpuRun run = run_on_cpu({installed_file("libexec/warpfit-check-capture").string(), directory.string(),
                           cache_directory().string()},
                          request, output);
  report.add_run(std::move(run.result), run.exit_code, "", request.suppressions);
}

void require_vector_instructions() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    throw Error("kernels run on the CPU with AVX2, which this one lacks");
#endif
}

}  // namespace

ExitCode run_check(const Options& options) {
  const Target target = parse_target(options.target);
  CheckReport report{named_device(options)};
  const CheckRequest request = request_of(options);
  const ProgramOutput output = options.json ? ProgramOutput::standard_error : ProgramOutput::standard_output;
  require_vector_instructions();
  if (const auto* const sources = std::get_if<Sources>(&target)) {
    check_sources(report, *sources, request, output);
  } else if (const auto* const saved = std::get_if<SavedCapture>(&target)) {
    check_capture(report, saved->directory, request, output);
  } else {
    throw InputError(
        "check builds the program itself, so name its source files: warpfit check app.cu -- arguments");
  }

  if (interrupted()) report.problems.emplace_back("interrupted");
  if (report.launches.empty() && report.problems.empty())
    report.problems.push_back(
        options.kernels.empty()
            ? "the program launched no kernel"
            : fmt::format("the program launched no kernel that matches --kernel {}", options.kernels));
  fmt::print("{}", options.json ? as_json(report) : as_text(report, options.verbose));
  return exit_code_of(report);
}

}  // namespace warpfit
