#include "patch/fix_program.hpp"
#include "support/interrupt.hpp"
#include "workflows/launches.hpp"
#include "workflows/other_blocks.hpp"
#include "workflows/publish.hpp"
#include "workflows/workflows.hpp"

namespace warpfit {

ExitCode run_check(const Options& options) {
  const Target target = parse_target(options.target);
  if (std::holds_alternative<Process>(target) && !is_python(target))
    throw InputError(
        "check builds a program itself, unless it is Python, so name its source files: warpfit check app.cu "
        "-- arguments");
  const auto* const sources = std::get_if<Sources>(&target);
  if (sources == nullptr && !options.patch.empty())
    throw InputError("a patch needs the program's CUDA source files. Name those");
  const Machine machine{named_device(options), {}, ""};
  const TempDirectory directory;
  Runner runner = runner_for(options, machine, target, directory.path(), program_output(options));
  const TraceRequest request{
      .kernels = options.kernels, .takes_snapshots = options.other_blocks, .checks = true};
  if (!options.patch.empty()) runner.share_input();
  const Trace trace = trace_of(runner, target, request);
  Report report = report_on(Job::check, options, machine, trace);

  const CpuReplay cpu = cpu_replay_for(options, machine.device, trace.capture);
  for (LaunchReport& entry : report.launches) {
    if (options.other_blocks) entry.other_blocks = try_other_blocks(cpu, entry.launch);
    if (std::holds_alternative<SavedCapture>(target) && !interrupted())
      entry.launch = cpu.check(entry.launch);
  }
  if (!options.patch.empty() && !interrupted())
    report.patch = fix_program(runner, *sources, request, trace, options.cpu.suppressions);
  return publish(options, target, std::move(report));
}

}  // namespace warpfit
