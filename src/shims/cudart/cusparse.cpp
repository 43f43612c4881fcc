#include "shims/cudart/cusparse.hpp"

#include <fmt/format.h>

#include <cstring>

#include "vgpu/skipping.hpp"

namespace warpfit::cudart::cusparse {
namespace {

const char* name_of(int result) {
  switch (result) {
    case success: return "CUSPARSE_STATUS_SUCCESS";
    case not_initialized: return "CUSPARSE_STATUS_NOT_INITIALIZED";
    case invalid_value: return "CUSPARSE_STATUS_INVALID_VALUE";
    case execution_failed: return "CUSPARSE_STATUS_EXECUTION_FAILED";
    case zero_pivot: return "CUSPARSE_STATUS_ZERO_PIVOT";
    default: return "unrecognized error code";
  }
}

// Counted from 0. Empty where they cannot be had.
std::vector<std::int64_t> take_indices(CallMemory& memory, const char* name, const Sparse::Indices& given,
                                       std::int64_t count, int base) {
  // The types are those of 16, 32 and 64 bits.
  const std::size_t bytes = std::size_t{1} << given.type;
  const std::byte* const data = memory.take(name, "the sizes and the index type in its descriptor",
                                            {address_of(given.data)}, {count * bytes}, Use::read);
  std::vector<std::int64_t> indices(data != nullptr ? count : 0);
  for (std::size_t at = 0; at < indices.size(); ++at) {
    std::memcpy(&indices[at], data + at * bytes, bytes);
    indices[at] = (bytes == sizeof(int) ? static_cast<int>(indices[at]) : indices[at]) - base;
  }
  return indices;
}

// A call that is skipped is given only the descriptor, and may write what that points to.
void lend(std::initializer_list<const void*> pointers) {
  for (const void* pointer : pointers) {
    if (const exec::Allocation* const allocation = gpu().memory.holding(address_of(pointer)))
      gpu().lent.insert(allocation->address);
  }
}

void require_sizes(bool are_right) {
  if (!are_right)
    throw Rejection{invalid_value, "a size, a type or the index base cannot be right",
                    "check the order of its arguments"};
}

int create_dense(const char* name, void** handle, const Dense& dense) {
  return call(name, [&] {
    require_sizes(dense.rows >= 0 && dense.columns >= 0);
    if (const std::int64_t least = dense.is_by_rows ? dense.columns : dense.rows; dense.leading < least)
      throw Rejection{
          invalid_value,
          fmt::format("the leading dimension is {}, and must be at least {}", dense.leading, least),
          "check it against the order of the matrix"};
    lend({dense.values});
    Handles<Dense>::create(handle, dense);
  });
}

int create_sparse(const char* name, void** handle, const Sparse& sparse) {
  return call(name, [&] {
    const auto is_type = [](const Sparse::Indices& indices) {
      return indices.type >= 1 && indices.type <= 3;
    };
    require_sizes(sparse.rows >= 0 && sparse.columns >= 0 && sparse.count >= 0 && is_type(sparse.outer) &&
                  is_type(sparse.inner) && (sparse.base == 0 || sparse.base == 1));
    lend({sparse.outer.data, sparse.inner.data, sparse.values});
    Handles<Sparse>::create(handle, sparse);
  });
}

template <class Object>
int set_values(const char* name, const void* handle, const void* values) {
  return call(name, [&] { lend({object_at<Object>(handle).values = values}); });
}

}  // namespace

int call(const std::string& name, const std::function<void()>& body) {
  return library_call({invalid_value, execution_failed, name_of}, name, [&] {
    try {
      body();
    } catch (const UnknownDescriptor&) {
      skip_call(name + " on a descriptor from a call that was skipped", {}, true);
    }
  });
}

Matrix Dense::take(CallMemory& memory, const char* name, Use use) const {
  const auto [inner, outer] = is_by_rows ? std::pair(columns, rows) : std::pair(rows, columns);
  const Number number = *number_of(type);
  const std::size_t bytes = bytes_of(number);
  const Matrix stored{memory.take(name, "the sizes in its descriptor", {address_of(values), leading * bytes},
                                  {inner * bytes, static_cast<std::size_t>(outer)}, use),
                      number,
                      inner,
                      outer,
                      1,
                      leading};
  return is_by_rows ? stored.transposed() : stored;
}

numerics::SparseMatrix Sparse::take(CallMemory& memory, Use use) const {
  const auto [lines, length] = format == Format::csc ? std::pair(columns, rows) : std::pair(rows, columns);
  const bool has_offsets = format != Format::coo;
  const std::vector<std::int64_t> starts =
      take_indices(memory, has_offsets ? "offsets" : "rows", outer, has_offsets ? lines + 1 : count, base);
  const std::vector<std::int64_t> places = take_indices(memory, "indices", inner, count, base);
  numerics::SparseMatrix matrix{{},
                                Dense{values, type, count}.take(memory, "values", use),
                                is_upper != 0 ? numerics::Part::upper : numerics::Part::lower,
                                has_unit_diagonal != 0};
  if (memory.has_failed()) return matrix;
  if (has_offsets && (starts.front() < 0 || starts.back() > count || !std::ranges::is_sorted(starts))) {
    memory.fail(fmt::format("reads offsets from {} to {}, which must rise, and stay within {} values",
                            starts.front() + base, starts.back() + base, count),
                "check the offsets, the count of values and the index base");
    return matrix;
  }
  const auto add = [&](std::int64_t line, std::int64_t index) {
    const std::int64_t place = places[index];
    const numerics::SparseMatrix::Entry entry{format == Format::csc ? place : line,
                                              format == Format::csc ? line : place, index};
    if (line >= 0 && line < lines && place >= 0 && place < length) {
      matrix.entries.push_back(entry);
    } else if (!memory.has_failed()) {
      memory.fail(fmt::format("reads value {} as that of row {} and column {}, outside its {} by {} matrix",
                              index, entry.row + base, entry.column + base, rows, columns),
                  "check the indices and the index base");
    }
  };
  for (std::int64_t index = 0; !has_offsets && index < count; ++index) add(starts[index], index);
  for (std::int64_t line = 0; has_offsets && line < lines; ++line) {
    for (std::int64_t index = starts[line]; index < starts[line + 1]; ++index) add(line, index);
  }
  return matrix;
}

WARPFIT_EXPORT const char* cusparseGetErrorName(int result) { return name_of(result); }
WARPFIT_EXPORT const char* cusparseGetErrorString(int result) { return name_of(result); }

WARPFIT_EXPORT int cusparseCreate(void** handle) {
  return call(__func__, [&] { Handles<Handle>::create(handle, {}); });
}

WARPFIT_EXPORT int cusparseDestroy(void* handle) { return destroy<Handle>(__func__, handle); }

WARPFIT_EXPORT int cusparseSetStream(void* handle, cudaStream_t stream) {
  return call(__func__, [&] { object_at<Handle>(handle).stream = stream; });
}

WARPFIT_EXPORT int cusparseGetStream(void* handle, cudaStream_t* stream) {
  return call(__func__, [&] { out(stream) = object_at<Handle>(handle).stream; });
}

WARPFIT_EXPORT int cusparseSetPointerMode(void* handle, int mode) {
  return call(__func__, [&] { object_at<Handle>(handle).pointer_mode = mode; });
}

WARPFIT_EXPORT int cusparseGetPointerMode(void* handle, int* mode) {
  return call(__func__, [&] { out(mode) = object_at<Handle>(handle).pointer_mode; });
}

WARPFIT_EXPORT int cusparseCreateMatDescr(void** kind) {
  return call(__func__, [&] { Handles<MatrixKind>::create(kind, {}); });
}

WARPFIT_EXPORT int cusparseDestroyMatDescr(void* kind) { return destroy<MatrixKind>(__func__, kind); }

WARPFIT_EXPORT int cusparseSetMatType(void* kind, int type) {
  return call(__func__, [&] { object_at<MatrixKind>(kind).type = type; });
}

WARPFIT_EXPORT int cusparseSetMatIndexBase(void* kind, int base) {
  return call(__func__, [&] { object_at<MatrixKind>(kind).base = base; });
}

#define WARPFIT_CUSPARSE_CREATE(prefix)                                                                      \
  WARPFIT_EXPORT int prefix##DnVec(void** vector, std::int64_t size, const void* values, int type) {         \
    return create_dense(__func__, vector, {values, type, size, 1, size});                                    \
  }                                                                                                          \
  WARPFIT_EXPORT int prefix##DnMat(void** matrix, std::int64_t rows, std::int64_t columns,                   \
                                   std::int64_t leading, const void* values, int type, int order) {          \
    return create_dense(__func__, matrix, {values, type, rows, columns, leading, order == 2});               \
  }                                                                                                          \
  WARPFIT_CUSPARSE_CREATE_COMPRESSED(prefix##Csr, Sparse::Format::csr)                                       \
  WARPFIT_CUSPARSE_CREATE_COMPRESSED(prefix##Csc, Sparse::Format::csc)                                       \
  WARPFIT_EXPORT int prefix##Coo(void** matrix, std::int64_t rows, std::int64_t columns, std::int64_t count, \
                                 const void* outer, const void* inner, const void* values, int index_type,   \
                                 int base, int type) {                                                       \
    return create_sparse(__func__, matrix,                                                                   \
                         {Sparse::Format::coo,                                                               \
                          rows,                                                                              \
                          columns,                                                                           \
                          count,                                                                             \
                          {outer, index_type},                                                               \
                          {inner, index_type},                                                               \
                          values,                                                                            \
                          type,                                                                              \
                          base});                                                                            \
  }

#define WARPFIT_CUSPARSE_CREATE_COMPRESSED(name, format)                                               \
  WARPFIT_EXPORT int name(void** matrix, std::int64_t rows, std::int64_t columns, std::int64_t count,  \
                          const void* outer, const void* inner, const void* values, int outer_type,    \
                          int inner_type, int base, int type) {                                        \
    return create_sparse(                                                                              \
        __func__, matrix,                                                                              \
        {format, rows, columns, count, {outer, outer_type}, {inner, inner_type}, values, type, base}); \
  }

WARPFIT_CUSPARSE_CREATE(cusparseCreate)
WARPFIT_CUSPARSE_CREATE(cusparseCreateConst)

WARPFIT_EXPORT int cusparseDestroyDnVec(void* vector) { return destroy<Dense>(__func__, vector); }
WARPFIT_EXPORT int cusparseDestroyDnMat(void* matrix) { return destroy<Dense>(__func__, matrix); }
WARPFIT_EXPORT int cusparseDestroySpMat(void* matrix) { return destroy<Sparse>(__func__, matrix); }

WARPFIT_EXPORT int cusparseDnVecSetValues(void* vector, void* values) {
  return set_values<Dense>(__func__, vector, values);
}
WARPFIT_EXPORT int cusparseDnMatSetValues(void* matrix, void* values) {
  return set_values<Dense>(__func__, matrix, values);
}
WARPFIT_EXPORT int cusparseSpMatSetValues(void* matrix, void* values) {
  return set_values<Sparse>(__func__, matrix, values);
}

WARPFIT_EXPORT int cusparseCsrSetPointers(void* matrix, void* outer, void* inner, void* values) {
  return call(__func__, [&] {
    Sparse& own = object_at<Sparse>(matrix);
    lend({own.outer.data = outer, own.inner.data = inner, own.values = values});
  });
}

WARPFIT_EXPORT int cusparseSpMatSetAttribute(void* matrix, int attribute, const int* value,
                                             std::size_t bytes) {
  return call(__func__, [&] {
    require(bytes == sizeof(int) && (attribute == 0 || attribute == 1));
    Sparse& own = object_at<Sparse>(matrix);
    (attribute == 0 ? own.is_upper : own.has_unit_diagonal) = out(value);
  });
}

}  // namespace warpfit::cudart::cusparse
