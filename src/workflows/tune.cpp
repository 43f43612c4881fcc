#include "patch/timing.hpp"
#include "patch/tune_program.hpp"
#include "support/interrupt.hpp"
#include "workflows/launches.hpp"
#include "workflows/tuning_machine.hpp"
#include "workflows/workflows.hpp"

namespace warpfit {
namespace {

// Such as cuBLAS's. Only the program's own kernels have PTX.
bool is_precompiled(const Launch& launch, const std::optional<Program>& program) {
  if (!program || program->executable().kernels.empty()) return false;
  return std::ranges::count(program->executable().kernels, launch.symbol, &Kernel::symbol) == 0;
}

std::vector<bool> wanted_sites(const Options& options, const std::optional<Program>& program,
                               const std::vector<Launch>& launches, const std::vector<Site>& sites) {
  std::vector<bool> is_among_top;
  is_among_top.reserve(launches.size());
  std::size_t matching = 0;
  for (const Launch& launch : launches)
    is_among_top.push_back(matches_kernel(options.kernels, launch.symbol) &&
                           !is_precompiled(launch, program) &&
                           (options.top == 0 || ++matching <= options.top));
  std::vector<bool> is_wanted;
  is_wanted.reserve(sites.size());
  for (const Site& site : sites)
    is_wanted.push_back(
        std::ranges::any_of(site.launches, [&](std::size_t index) -> bool { return is_among_top[index]; }));
  return is_wanted;
}

void add_outcome(Report& report, const Options& options, const std::optional<Program>& program,
                 ProgramOutcome outcome) {
  for (std::size_t index = 0; index < report.launches.size(); ++index) {
    LaunchReport& entry = report.launches[index];
    LaunchOutcome& own = outcome.launches[index];
    entry.left_out = !own.tuning && own.skip_reason.empty();
    entry.launch.skip_reason = !entry.left_out                         ? own.skip_reason
                               : is_precompiled(entry.launch, program) ? "it is a library's kernel"
                                                                       : "it is beyond --top";
    entry.tuning = std::move(own.tuning);
    std::ranges::move(own.findings, std::back_inserter(entry.launch.findings));
    drop_suppressed(options, entry.launch.findings);
  }
  for (SiteOutcome& site : outcome.sites) report.launches[site.lead].site = site;
  report.patch = std::move(outcome.patch);
  report.suggestion = std::move(outcome.suggestion);
  report.variants = std::move(outcome.variants);
}

void write_patch(const Options& options, Report& report) {
  const Patch& patch = report.patch;
  try {
    if (!options.patch.empty()) write_file(fs::weakly_canonical(options.patch), patch.diff);
    if (options.apply && !patch.edits.empty())
      source::replace_files(patch.before, source::edited(patch.before, patch.edits));
    report.patch_file = options.patch;
    report.is_applied = options.apply;
  } catch (const Error& error) {
    report.problems.push_back(fmt::format("no source was changed, since {}", error.what()));
  }
}

}  // namespace

ExitCode run_tune(const Options& options) {
  const Target target = parse_target(options.target);
  const auto* const sources = std::get_if<Sources>(&target);
  std::vector<Choices> varied;
  varied.reserve(options.constants.size());
  for (const std::string& text : options.constants) varied.push_back(parse_choices("--vary", text));
  combinations_of(varied);
  if (sources == nullptr && !varied.empty())
    throw InputError("--vary builds the program again, so it needs source files");
  if (sources == nullptr && (options.apply || !options.patch.empty()))
    throw InputError("a patch needs the program's source files. Name those");
  for (const std::string& text : options.check.suppressions) parse_suppression(text);

  const Machine machine = choose_machine(options);
  const TempDirectory directory;
  const Progress progress;
  Runner runner = runner_for(options, machine, target, directory.path(), ProgramOutput::log);
  std::optional<Program> program;
  if (sources != nullptr) {
    progress.show("building");
    program.emplace(runner, *sources, nearest_compilable(runner.capability()), varied);
    require_match(program->executable().program.resources, options.kernels);
    progress.clear();
    if (sources->launch_line.empty())
      fmt::print(stderr, "warpfit: the program will run several times, each with the same input\n");
  }
  // A constant may reach any kernel, so with --vary all get snapshots.
  const Trace trace = program ? program->trace(varied.empty() ? options.kernels : "")
                              : trace_of(runner, target, {.kernels = options.kernels});
  if (options.json) fmt::print(stderr, "{}{}", trace.output, trace.errors);
  Report report = report_on(options, machine, trace);
  report.job = Job::tune;

  TuningMachine tuning(options, machine, target, trace.capture, directory.path(), progress);
  std::vector<Launch> launches = trace.capture.launches;
  for (Launch& launch : launches) drop_suppressed(options, launch.findings);
  // Snapshots disturb the times of a launch's first few runs.
  const auto runs_seldom = [](const Launch& launch) { return launch.count < 20; };
  if (program && machine.gpu && std::ranges::any_of(launches, runs_seldom))
    take_times(program->time(program->executable()).capture, launches);
  report.device = tuning.bench().device;
  report.launches = tuning.examine(launches);

  const std::vector<Site> sites = sites_of(launches);
  add_outcome(report, options, program,
              tune_program({tuning.bench(), launches, sites, wanted_sites(options, program, launches, sites),
                            program ? &*program : nullptr,
                            [&](const std::string& text) { tuning.show(text); }, tuning.predictor()},
                           varied));
  std::erase_if(report.launches, [&](const LaunchReport& entry) {
    return !matches_kernel(options.kernels, entry.launch.symbol) && !entry.site;
  });
  for (LaunchReport& entry : report.launches) {
    if (entry.site && entry.tuning && !interrupted()) tuning.say_why(entry);
  }
  progress.clear();
  write_patch(options, report);
  return finish(options, target, std::move(report));
}

}  // namespace warpfit
