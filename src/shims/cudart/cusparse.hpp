#pragma once

#include "numerics/sparse.hpp"
#include "shims/cudart/scalar.hpp"

// The handles and descriptors of cuSPARSE. As for cuBLAS, its types stand here as numbers and pointers.
namespace warpfit::cudart::cusparse {

using numerics::Matrix;
using numerics::Number;

enum Result { success = 0, not_initialized = 1, invalid_value = 3, execution_failed = 6, zero_pivot = 9 };

struct Handle {
  cudaStream_t stream = nullptr;
  int pointer_mode = 0;  // 1 where scalars lie in the device's memory
};

// A dense matrix or vector.
struct Dense {
  Matrix take(CallMemory& memory, const char* name, Use use) const;

  const void* values;
  int type;
  std::int64_t rows;
  std::int64_t columns = 1;
  std::int64_t leading = 0;
  bool is_by_rows = false;
};

struct Sparse {
  enum class Format : std::uint8_t { csr, csc, coo };

  struct Indices {
    const void* data;
    int type;
  };

  // `use` is that of the values. Indices that leave the matrix fail the call.
  numerics::SparseMatrix take(CallMemory& memory, Use use) const;

  Format format;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t count;
  Indices outer;  // the offsets, or the rows of COO
  Indices inner;
  const void* values;
  int type;
  int base;
  int is_upper = 0;
  int has_unit_diagonal = 0;
};

// The descriptor of the older calls.
struct MatrixKind {
  int type = 0;
  int base = 0;
};

// Skips the call in hand, since a call that was skipped may have been the one to create its descriptor.
struct UnknownDescriptor {};

// Runs the body of a call.
int call(const std::string& name, const std::function<void()>& body);

template <class Object>
Object& object_at(const void* handle) {
  if (!Handles<Object>::all().contains(handle) && gpu().log.doubts_host()) throw UnknownDescriptor{};
  if (!Handles<Object>::all().contains(handle))
    throw Rejection{std::is_same_v<Object, Handle> ? not_initialized : invalid_value,
                    "it is given a handle or a descriptor that was destroyed, or never created",
                    "create it first, and destroy it later"};
  return Handles<Object>::at(handle);
}

template <class Object>
int destroy(const char* name, const void* handle) {
  return call(name, [&] {
    if (handle != nullptr) Handles<Object>::destroy(&object_at<Object>(handle));
  });
}

}  // namespace warpfit::cudart::cusparse
