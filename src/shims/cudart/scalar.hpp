#pragma once

#include <library_types.h>

#include "numerics/matrix.hpp"
#include "shims/cudart/library.hpp"

namespace warpfit::cudart {

// From a cudaDataType.
std::optional<numerics::Number> number_of(int data_type);

// A factor such as alpha. On the host it is read at once, and on the device when the call runs.
class Scalar {
 public:
  Scalar(const char* name, const void* place, numerics::Number type, bool is_on_device);
  explicit Scalar(double value) : value_(value) {}

  double value(CallMemory& memory) const;

 private:
  const char* name_ = "";
  numerics::Number type_{};
  std::optional<std::uint64_t> on_device_;
  double value_ = 0;
};

}  // namespace warpfit::cudart
