#include "shims/cudart/scalar.hpp"

#include <fmt/format.h>

namespace warpfit::cudart {

std::optional<numerics::Number> number_of(int data_type) {
  using numerics::Number;
  switch (data_type) {
    case CUDA_R_16F: return Number::f16;
    case CUDA_R_16BF: return Number::bf16;
    case CUDA_R_32F: return Number::f32;
    case CUDA_R_64F: return Number::f64;
    case CUDA_R_8I: return Number::s8;
    case CUDA_R_32I: return Number::s32;
    default: return std::nullopt;
  }
}

Scalar::Scalar(const char* name, const void* place, numerics::Number type, bool is_on_device)
    : name_(name), type_(type) {
  if (is_on_device) {
    on_device_ = address_of(place);
  } else if (place == nullptr || ptx::slot_of(address_of(place)) >= ptx::first_device_slot) {
    throw Rejection{Rejection::invalid_value, fmt::format("`{}` is not a pointer to the host's memory", name),
                    "pass the address of a variable, or set the handle's pointer mode to the device"};
  } else {
    value_ = numerics::Matrix{static_cast<std::byte*>(const_cast<void*>(place)), type}.at(0);
  }
}

double Scalar::value(CallMemory& memory) const {
  if (!on_device_) return value_;
  std::byte* const data = memory.take(name_, "its type", {*on_device_}, {bytes_of(type_)}, Use::read);
  return data != nullptr ? numerics::Matrix{data, type_}.at(0) : 0;
}

}  // namespace warpfit::cudart
