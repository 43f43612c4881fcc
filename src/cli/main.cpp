#include <cstdio>
#include <map>

#include "build/cache.hpp"
#include "cli/arguments.hpp"
#include "support/interrupt.hpp"
#include "support/orphans.hpp"
#include "workflows/workflows.hpp"

namespace warpfit {
namespace {

// However the command ends, it leaves nothing behind.
struct Cleanup {
  Cleanup() { adopt_orphans(); }
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() {
    try {
      end_orphans();
      leave_cache();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "warpfit: cannot tidy up: %s\n", error.what());
    }
  }
};

ExitCode run(std::vector<std::string> words) {
  const std::optional<Invocation> invocation = parse_arguments(std::move(words));
  if (!invocation) return no_error;
  defer_interrupts(invocation->options.timeout);
  const Cleanup cleanup;
  const std::map<std::string, ExitCode (*)(const Options&)> commands{
      {"tune", run_tune},           {"check", run_check},     {"explain", run_explain},
      {"calibrate", run_calibrate}, {"capture", run_capture}, {"occupancy", run_occupancy},
      {"devices", run_devices},     {"merge", run_merge}};
  return commands.at(invocation->command)(invocation->options);
}

}  // namespace
}  // namespace warpfit

int main(int count, char** words) {
  using namespace warpfit;
  try {
    const ExitCode code = run({words + 1, words + count});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return code;
    std::fputs("warpfit: cannot write the report: the disk is full, or its reader has gone\n", stderr);
    return code == error_found ? error_found : incomplete;
  } catch (const std::bad_alloc&) {
    std::fputs("warpfit: out of memory. Try a smaller size, or one kernel with --kernel\n", stderr);
    return incomplete;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpfit: %s\n", interrupted() ? interruption().c_str() : error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr && !interrupted() ? bad_input : incomplete;
  }
}
