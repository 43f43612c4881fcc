#pragma once

#include "shims/cudart/handles.hpp"
#include "vgpu/library_call.hpp"

// What the shims of NVIDIA's libraries have in common.
namespace warpfit::cudart {

using Use = CallMemory::Use;

// Makes the call in hand return this. With a reason, it is also an api-error.
struct Rejection {
  static constexpr int invalid_value = -1;  // stands for that code of any library

  int result;
  std::string why{};
  std::string fix{};
};

// A library's own codes, of which 0 is success.
struct ResultCodes {
  int invalid_value;
  int failed;
  const char* (*name_of)(int result);
};

// Runs the body of a call.
int library_call(const ResultCodes& codes, const std::string& name, const std::function<void()>& body);

// From the real library, such as "libcurand.so.10", for work that needs no GPU. Null where the toolkit lacks
// it.
void* toolkit_function(const std::string& library, const char* name);

}  // namespace warpfit::cudart
