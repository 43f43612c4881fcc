#include "intake/record.hpp"

#include <algorithm>

#include "intake/inject/settings.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/orphans.hpp"

namespace warpfit {
namespace {

void add_run(const Recording& recording, const std::vector<std::string>& arguments, const std::string& label,
             Capture& capture) {
  create_capture_directory(capture.directory);
  Command command{arguments,
                  {{"CUDA_INJECTION64_PATH", installed_file("lib/libwarpfit_capture.so").string()},
                   {inject::directory_variable, capture.directory.string()},
                   {inject::kernel_variable, recording.kernels}}};
  if (recording.only_times) command.environment[inject::times_only_variable] = "1";
  const int exit_code = run_with_children(command, recording.output, capture.losses);
  if (capture.exit_code == 0) capture.exit_code = exit_code;
  collect_parts(capture, label);
}

}  // namespace

int run_with_children(const Command& command, ProgramOutput output, std::vector<std::string>& problems) {
  constexpr std::chrono::seconds patience(10);
  // What the build left is not the program's.
  end_orphans();
  const int exit_code = run_program(command, output);
  if (end_orphans(patience) != 0)
    problems.emplace_back(
        "the program left a process running, which was ended; make it wait for its children");
  return exit_code;
}

Capture record(const Recording& recording, const Process& process) {
  Capture capture{fs::absolute(recording.directory)};
  add_run(recording, process.arguments, "", capture);
  return capture;
}

Capture record(const Recording& recording, const Sources& sources, const fs::path& program) {
  Capture capture{fs::absolute(recording.directory)};
  for_each_run(sources, program, [&](const std::vector<std::string>& arguments, const std::string& label) {
    add_run(recording, arguments, label, capture);
    return capture.exit_code;
  });
  return capture;
}

void add_ptx(Capture& capture, const std::vector<Kernel>& kernels) {
  for (Launch& launch : capture.launches) {
    const auto kernel = std::ranges::find(kernels, launch.symbol, &Kernel::symbol);
    if (kernel == kernels.end()) continue;
    launch.resources.min_blocks = kernel->resources.min_blocks;
    launch.resources.spilled_bytes = kernel->resources.spilled_bytes;
    for (Snapshot& snapshot : launch.snapshots) {
      snapshot.ptx = kernel->ptx.filename();
      fs::copy_file(kernel->ptx, blob_path(capture.directory, snapshot.ptx), fs::copy_options::skip_existing);
    }
  }
}

void for_each_run(
    const Sources& sources, const fs::path& program,
    const std::function<int(const std::vector<std::string>& arguments, const std::string& label)>& run) {
  for (const Combination& combination : combinations_of(sources.lets)) {
    if (interrupted()) return;
    std::vector<std::string> arguments = sources.arguments;
    arguments.insert(arguments.begin(), program.string());
    for (const std::size_t pick : combination.picks) arguments.push_back(std::to_string(pick));
    // The buffers say what they could not make, and end the program with this code.
    if (run(arguments, combination.label) == 2 && !sources.launch_line.empty())
      throw InputError("the launch line's buffers could not be made");
  }
}

}  // namespace warpfit
