#pragma once

#include "shims/cudart/scalar.hpp"

// What the calls of cuBLAS have in common. Not every toolkit has its headers, so its types stand here as the
// numbers and pointers that they are.
namespace warpfit::cudart::cublas {

using numerics::Matrix;
using numerics::Number;

enum Result {
  success = 0,
  not_initialized = 1,
  invalid_value = 7,
  execution_failed = 13,
  not_supported = 15
};

struct Handle {
  cudaStream_t stream = nullptr;
  int pointer_mode = 0;  // 1 where scalars lie in the device's memory
  int math_mode = 0;
};

// Runs the body of a call.
int call(const std::string& name, const std::function<void()>& body);
Handle& handle_at(const void* handle);

// A matrix or a vector in the device's memory, as a call is given it.
struct Operand {
  // The next two give it as the arithmetic sees it, and throw Rejection where the sizes cannot be right.
  static Operand matrix(const char* name, const void* data, Number type, std::int64_t rows,
                        std::int64_t columns, std::int64_t leading, bool is_transposed = false);
  static Operand vector(const char* name, const void* data, Number type, std::int64_t count,
                        std::int64_t step);

  Operand transposed() const { return {name, address, layout.transposed(), is_vector}; }
  Operand moved_by(std::int64_t elements) const;
  // For one whose address is that of a table of pointers.
  Operand in_table(CallMemory& memory, int index) const;
  Matrix take(CallMemory& memory, Use use) const;

  const char* name;
  std::uint64_t address;
  Matrix layout;
  bool is_vector = false;
};

// D = alpha * A * B + beta * C.
void multiply(CallMemory& memory, double alpha, const Operand& a, const Operand& b, double beta,
              const Operand& c, const Operand& d, const numerics::Epilogue& epilogue = {});

}  // namespace warpfit::cudart::cublas
