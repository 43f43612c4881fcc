#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace warpfit {

// The one type that the library throws.
class error : public std::runtime_error {
 public:
  explicit error(const std::string& cause, cudaError_t code = cudaErrorInvalidValue)
      : std::runtime_error("warpfit: " + cause), code_(code) {}

  cudaError_t code() const { return code_; }

 private:
  cudaError_t code_;
};

namespace detail {

inline void check(cudaError_t code, const char* task) {
  if (code == cudaSuccess) return;
  // Reported here, it must not turn up again in the caller's own checks.
  cudaGetLastError();
  throw error(std::string("cannot ") + task + ": " + cudaGetErrorString(code), code);
}

// Leaves room to round up. A larger size is a negative number that has wrapped.
inline constexpr std::int64_t largest_size = std::int64_t{1} << 60;

template <class Integer>
std::int64_t checked_size(Integer value, const char* name, std::int64_t most = largest_size) {
  static_assert(std::is_integral_v<Integer>, "sizes are integers");
  const auto size = static_cast<std::int64_t>(value);
  if (size >= 0 && size <= most) return size;
  throw error(std::string(name) + " is " + std::to_string(value) + ", but must lie between 0 and " +
              std::to_string(most));
}

}  // namespace detail
}  // namespace warpfit
