#include "intake/stand_in/runtime.hpp"

#include <unistd.h>

#include <mutex>

namespace warpfit::stand_in {
namespace {

constexpr int incomplete = 3;

thread_local cudaError_t last_error = cudaSuccess;

std::recursive_mutex& one_at_a_time() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

Runtime* start() {
  try {
    const char* const directory = std::getenv(check_directory_variable);
    if (directory != nullptr) return new Runtime(directory);
    std::fputs("warpfit: this program was built by `warpfit check`, and runs only under it\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpfit: %s\n", error.what());
  }
  _exit(incomplete);
}

// This library is unloaded after the program's own destructors have run.
[[gnu::destructor]] void finish() {
  const std::unique_lock lock(one_at_a_time(), std::try_to_lock);
  if (lock) runtime().ledger.flush();
}

}  // namespace

Runtime::Runtime(const fs::path& directory)
    : request(read_request(directory)),
      device(with_some_sms(request.device)),
      ledger(directory),
      modules(memory, request),
      snapshots(request.capture_directory, memory, modules) {}

Runtime& runtime() {
  static Runtime* const instance = start();
  return *instance;
}

void end_program(const std::string& why) {
  runtime().ledger.add_problem(why, true);
  runtime().ledger.flush();
  std::fflush(nullptr);
  _exit(incomplete);
}

void not_covered(const std::string& what) {
  end_program("the program uses " + what +
              ", which warpfit cannot run without a GPU; nothing after that was checked");
}

cudaError_t api(const std::function<void()>& body) {
  const std::scoped_lock lock(one_at_a_time());
  try {
    require(runtime().lasting_error == cudaSuccess, runtime().lasting_error);
    body();
    return cudaSuccess;
  } catch (const Failure& failure) {
    return last_error = failure.code;
  } catch (const std::bad_alloc&) {
    end_program("warpfit ran out of memory; check a smaller size, or use --sample");
  } catch (const std::exception& error) {
    end_program(error.what());
  }
}

}  // namespace warpfit::stand_in

using namespace warpfit::stand_in;

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

// What a call is linked to if this library lacks it.
WARPFIT_EXPORT void warpfit_not_covered(const char* name) {
  const std::scoped_lock lock(one_at_a_time());
  not_covered(name);
}
