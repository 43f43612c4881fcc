#include "intake/record.hpp"

#include "intake/inject/settings.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

void add_run(const Recording& recording, const std::vector<std::string>& arguments, const std::string& label,
             Capture& capture) {
  create_capture_directory(capture.directory);
  const Command command{arguments,
                        {{"CUDA_INJECTION64_PATH", installed_file("lib/libwarpfit_capture.so").string()},
                         {inject::directory_variable, capture.directory.string()},
                         {inject::kernel_variable, recording.kernels}}};
  const int exit_code = run_program(command, recording.output);
  if (capture.exit_code == 0) capture.exit_code = exit_code;
  collect_parts(capture, label);
}

}  // namespace

Capture record(const Recording& recording, const Process& process) {
  Capture capture{fs::absolute(recording.directory)};
  add_run(recording, process.arguments, "", capture);
  return capture;
}

Capture record(const Recording& recording, const Sources& sources, const fs::path& program) {
  Capture capture{fs::absolute(recording.directory)};
  for (const Combination& combination : combinations_of(sources.lets)) {
    std::vector<std::string> arguments = sources.arguments;
    arguments.insert(arguments.begin(), program.string());
    for (const std::size_t pick : combination.picks) arguments.push_back(std::to_string(pick));
    if (!interrupted()) add_run(recording, arguments, combination.label, capture);
    // The buffers say what they could not make, and end the program with this code.
    if (!sources.launch_line.empty() && capture.exit_code == 2)
      throw InputError("the launch line's buffers could not be made");
  }
  return capture;
}

}  // namespace warpfit
