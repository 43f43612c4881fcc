#include "shims/cudart/api.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "vgpu/skipping.hpp"

namespace warpfit::cudart {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

// A child may inherit the lock as held, and never takes it.
cudaError_t refuse_child() {
  static std::atomic<pid_t> told = 0;
  if (told.exchange(getpid()) != getpid()) {
    gpu().writer.add_problem(
        "a forked process calls CUDA after its parent did, which fails, so none of its launches ran; "
        "fork before the first CUDA call, or exec");
  }
  return cudaErrorInitializationError;
}

// The function that the program called, which may have called others here.
std::string name_of_call() {
  std::array<void*, 32> returns{};
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&cudaGetLastError), &own);
  std::string name = "this call";
  for (void* const address : std::span(returns.data(), backtrace(returns.data(), returns.size()))) {
    if (Dl_info info{}; dladdr(address, &info) != 0 && info.dli_fbase == own.dli_fbase &&
                        info.dli_sname != nullptr && std::string_view(info.dli_sname).starts_with("cu"))
      name = info.dli_sname;
  }
  return name;
}

// Programs ask for what a machine may lack, and go by the answer.
bool is_question(std::string_view name) {
  return std::ranges::any_of(
      std::array{"Get", "Query", "CanAccess", "Occupancy", "SetDevice", "FuncSetAttribute"},
      [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

void note_failure(const Failure& failure) {
  constexpr std::array mistakes{cudaErrorInvalidValue,
                                cudaErrorInvalidPitchValue,
                                cudaErrorInvalidSymbol,
                                cudaErrorInvalidChannelDescriptor,
                                cudaErrorInvalidFilterSetting,
                                cudaErrorInvalidNormSetting,
                                cudaErrorInvalidMemcpyDirection,
                                cudaErrorInvalidDevice,
                                cudaErrorInvalidResourceHandle,
                                cudaErrorHostMemoryNotRegistered,
                                cudaErrorNotPermitted};
  const auto code = static_cast<cudaError_t>(failure.status);
  if (failure.ends_capture)
    gpu().log.add_problem(fmt::format("a stream capture fails with {} ({}), so its launches never ran",
                                      cudaGetErrorName(code), cudaGetErrorString(code)));
  if (failure.is_reported || !gpu().request.checks || std::ranges::count(mistakes, code) == 0) return;
  if (const std::string name = name_of_call(); !is_question(name))
    gpu().failed_calls.hold(api_error(name, failure));
}

cudaError_t run_call(const std::function<void()>& body) {
  if (gpu().is_forked()) return refuse_child();
  const Call call;
  try {
    gpu().failed_calls.report();
    if (Queue::host_function() != nullptr)
      throw Failure{Status::not_permitted, "a host function must not call CUDA",
                    "make the call from the thread that waits for the stream"};
    require(gpu().sticky_error == Status::success, gpu().sticky_error);
    body();
    return cudaSuccess;
  } catch (const Failure& failure) {
    note_failure(failure);
    return static_cast<cudaError_t>(failure.status);
  }
}

cudaError_t read_last_error() {
  if (last_error == cudaSuccess || gpu().is_forked()) return last_error;
  const Call call;
  gpu().failed_calls.withdraw();
  return last_error;
}

// After the program's own destructors, which may still free and launch.
[[gnu::destructor]] void finish() {
  if (VirtualGpu* const started = gpu_if_started()) ending_on_errors([&] { started->finish(); });
}

}  // namespace

Finding api_error(const std::string& call, const Failure& failure) {
  const auto code = static_cast<cudaError_t>(failure.status);
  // With no certain cause, the program may have tried the call on purpose, and tested what it returned.
  const bool is_certain = !failure.why.empty() || code == cudaErrorInvalidMemcpyDirection;
  return {FindingId::api_error, is_certain ? Severity::error : Severity::warning,
          fmt::format("{} fails with {}: {}", call, cudaGetErrorName(code),
                      failure.why.empty() ? cudaGetErrorString(code) : failure.why),
          failure.fix.empty() ? "check its arguments, and test what it returns" : failure.fix,
          vgpu::call_site()};
}

cudaError_t foreign_call(const std::function<void()>& body) {
  cudaError_t error = cudaSuccess;
  ending_on_errors([&] { error = run_call(body); });
  return error;
}

cudaError_t api(const std::function<void()>& body) {
  const cudaError_t error = foreign_call(body);
  return error == cudaSuccess ? error : last_error = error;
}

}  // namespace warpfit::cudart

using namespace warpfit::cudart;

cudaError_t cudaPeekAtLastError() { return read_last_error(); }

cudaError_t cudaGetLastError() {
  read_last_error();
  return std::exchange(last_error, cudaSuccess);
}

// What a call is linked to if this library lacks it. A library's call seems to succeed, so that the program
// goes on. Those of the runtime and the driver mostly hand something back, and must not.
WARPFIT_EXPORT long warpfit_skip_call(const char* name, const std::uint64_t* words, int count,
                                      int is_library) {
  return api([&] {
    skip_call(name, std::span(words, count), is_library != 0);
    if (is_library == 0) throw reported(Status::not_supported);
  });
}
