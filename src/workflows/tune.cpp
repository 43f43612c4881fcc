#include "patch/timing.hpp"
#include "patch/tune_program.hpp"
#include "support/interrupt.hpp"
#include "workflows/launches.hpp"
#include "workflows/publish.hpp"
#include "workflows/tuning_machine.hpp"
#include "workflows/workflows.hpp"

namespace warpfit {

ExitCode run_tune(const Options& options) {
  const Target target = parse_target(options.target);
  const auto* const sources = std::get_if<Sources>(&target);
  if (sources == nullptr && !options.varied.empty())
    throw InputError("--vary builds the program again, so it needs source files");
  if (sources == nullptr && (options.apply || !options.patch.empty()))
    throw InputError("a patch needs the program's source files. Name those");

  const Machine machine = choose_machine(options);
  const TempDirectory directory;
  Runner runner = runner_for(options, machine, target, directory.path(), ProgramOutput::log);
  const Progress progress;
  std::unique_ptr<Program> program;
  if (sources != nullptr) {
    progress.show("building");
    program =
        std::make_unique<Program>(runner, *sources, nearest_compilable(runner.capability()), options.varied);
    require_match(program->executable().program.resources, options.kernels);
    progress.clear();
    if (sources->launch_line.empty())
      fmt::print(stderr, "warpfit: the program will run several times, each with the same input\n");
  }

  progress.follow([&] { return runner.progress(); });
  // A constant may reach any kernel, so with --vary all get snapshots.
  const Trace trace = program ? program->trace(options.varied.empty() ? options.kernels : "")
                              : trace_of(runner, target, {.kernels = options.kernels});
  progress.clear();
  if (options.json) fmt::print(stderr, "{}{}", trace.output, trace.errors);
  Report report = report_on(Job::tune, options, machine, trace);
  std::vector<Launch> launches = trace.capture.launches;
  for (Launch& launch : launches) drop_suppressed(launch.findings, options.cpu.suppressions);
  // Snapshots disturb the times of a launch's first few runs.
  const auto runs_seldom = [](const Launch& launch) { return launch.totals.count < 20; };
  if (program && machine.gpu && std::ranges::any_of(launches, runs_seldom))
    take_times(program->time(program->executable()).capture, launches);

  TuningMachine tuning(options, machine, target, trace.capture, directory.path(), progress);
  report.device = tuning.bench().device;
  report.launches = tuning.examine(launches);
  const std::vector<Site> sites = sites_of(launches);
  const TuningJob job{tuning.bench(),
                      launches,
                      sites,
                      select_sites(sites, launches, program.get(), options.kernels, options.top),
                      program.get(),
                      std::bind_front(&TuningMachine::show, &tuning),
                      tuning.predictor(),
                      std::bind_front(&TuningMachine::diagnose, &tuning),
                      std::bind_front(&TuningMachine::require_clean, &tuning),
                      options.rewriting};
  add_outcome(report, tune_program(job, options.varied));
  std::erase_if(report.launches, [&](const LaunchReport& entry) {
    return !matches_kernel(options.kernels, entry.launch.symbol) && !entry.site;
  });
  for (LaunchReport& entry : report.launches) {
    if (entry.site && entry.tuning && !interrupted()) tuning.say_why(entry);
  }
  progress.clear();
  return publish(options, target, std::move(report));
}

}  // namespace warpfit
