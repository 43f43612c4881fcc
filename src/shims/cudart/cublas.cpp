#include "shims/cudart/cublas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "shims/cudart/commands.hpp"

namespace warpfit::cudart::cublas {
namespace {

constexpr std::array<std::tuple<Result, const char*, const char*>, 5> results{
    {{success, "CUBLAS_STATUS_SUCCESS", "success"},
     {not_initialized, "CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized"},
     {invalid_value, "CUBLAS_STATUS_INVALID_VALUE",
      "an unsupported value or parameter was passed to the function"},
     {execution_failed, "CUBLAS_STATUS_EXECUTION_FAILED", "the function failed to launch on the GPU"},
     {not_supported, "CUBLAS_STATUS_NOT_SUPPORTED", "the requested functionality is not supported"}}};

template <int Field>
const char* text_of(int result) {
  const auto* const found =
      std::ranges::find(results, result, [](const auto& entry) { return int{std::get<0>(entry)}; });
  return found != results.end() ? std::get<Field>(*found) : "<unknown>";
}

// The pitches count elements.
int copy_columns(const char* name, void* to, int to_pitch, const void* from, int from_pitch, int rows,
                 int columns, int element, cudaStream_t stream) {
  return call(name, [&] {
    if (rows < 0 || columns < 0 || element <= 0 || to_pitch <= 0 || from_pitch <= 0)
      throw Rejection{invalid_value, "a size or a step is not positive", "check the order of its arguments"};
    const auto bytes = [&](int elements) { return static_cast<std::size_t>(elements) * element; };
    const bool is_dense = rows == to_pitch && rows == from_pitch;
    submit(stream, copy_of({address_of(to), bytes(to_pitch)}, {address_of(from), bytes(from_pitch)},
                           is_dense ? Extent{bytes(rows) * columns}
                                    : Extent{bytes(rows), static_cast<std::size_t>(columns)},
                           cudaMemcpyDefault));
  });
}

}  // namespace

int call(const std::string& name, const std::function<void()>& body) {
  return library_call({invalid_value, execution_failed, text_of<1>}, name, body);
}

Handle& handle_at(const void* handle) {
  if (!Handles<Handle>::all().contains(handle))
    throw Rejection{not_initialized, "its handle was destroyed, or never created", "call cublasCreate first"};
  return Handles<Handle>::at(handle);
}

Operand Operand::matrix(const char* name, const void* data, Number type, std::int64_t rows,
                        std::int64_t columns, std::int64_t leading, bool is_transposed) {
  if (rows < 0 || columns < 0)
    throw Rejection{invalid_value, "a size is negative", "check the order of its arguments"};
  if (is_transposed) std::swap(rows, columns);
  if (leading < std::max<std::int64_t>(rows, 1))
    throw Rejection{invalid_value,
                    fmt::format("the leading dimension of `{}` is {}, and its columns have {} elements", name,
                                leading, rows),
                    "cuBLAS stores matrices by columns: for row-major ones, swap A with B and m with n"};
  const Matrix layout{nullptr, type, rows, columns, 1, leading};
  return {name, address_of(data), is_transposed ? layout.transposed() : layout};
}

Operand Operand::vector(const char* name, const void* data, Number type, std::int64_t count,
                        std::int64_t step) {
  return {name, address_of(data), {nullptr, type, std::max<std::int64_t>(count, 0), 1, step, 0}, true};
}

Operand Operand::moved_by(std::int64_t elements) const {
  Operand moved = *this;
  moved.address += elements * bytes_of(layout.type);
  return moved;
}

Operand Operand::in_table(CallMemory& memory, int index) const {
  Operand own = *this;
  if (const std::byte* const pointer = memory.take(
          name, "the size of the batch", {address + sizeof(void*) * index}, {sizeof(void*)}, Use::read))
    std::memcpy(&own.address, pointer, sizeof own.address);
  return own;
}

// With a negative step, the address is that of the last element.
Matrix Operand::take(CallMemory& memory, Use use) const {
  const bool is_turned = is_vector ? layout.column_step == 0 && layout.columns == 1 : layout.row_step != 1;
  const Matrix stored = is_turned ? layout.transposed() : layout;
  const std::size_t bytes = bytes_of(layout.type);
  const std::size_t pitch = std::abs(stored.column_step) * bytes;
  Matrix taken = layout;
  const char* const sizes = is_vector
                                ? "its length and its increment"
                                : "its sizes and its leading dimension; cuBLAS stores matrices by columns";
  if (stored.part == numerics::Part::whole)
    taken.data = memory.take(name, sizes, {address, pitch},
                             {stored.rows * bytes, static_cast<std::size_t>(stored.columns)}, use);
  // The other half may be unwritten, or in use by another command.
  for (std::int64_t column = 0; stored.part != numerics::Part::whole && column < stored.columns; ++column) {
    const std::int64_t unit = stored.has_unit_diagonal ? 1 : 0;
    const auto [first, end] = stored.part == numerics::Part::lower
                                  ? std::pair(column + unit, stored.rows)
                                  : std::pair(std::int64_t{0}, column + 1 - unit);
    const std::size_t offset = column * pitch + first * bytes;
    if (std::byte* const run = memory.take(name, sizes, {address + offset}, {(end - first) * bytes}, use))
      taken.data = run - offset;
  }
  if (taken.data != nullptr && stored.column_step < 0) taken.data += (stored.columns - 1) * pitch;
  return taken;
}

void multiply(CallMemory& memory, double alpha, const Operand& a, const Operand& b, double beta,
              const Operand& c, const Operand& d, const numerics::Epilogue& epilogue) {
  if (d.layout.rows == 0 || d.layout.columns == 0) return;
  const Matrix left = alpha != 0 ? a.take(memory, Use::read) : a.layout;
  const Matrix right = alpha != 0 ? b.take(memory, Use::read) : b.layout;
  const Matrix added = beta != 0 ? c.take(memory, Use::read) : c.layout;
  const Matrix result = d.take(memory, Use::write);
  memory.note_multiply_adds(static_cast<double>(result.rows) * static_cast<double>(result.columns) *
                                static_cast<double>(left.columns),
                            numerics::bytes_of(left.type));
  if (!memory.has_failed())
    numerics::multiply(alpha, left, right, beta, added, result, gpu().request.cpu.cores, epilogue);
}

WARPFIT_EXPORT int cublasCreate_v2(void** handle) {
  return call("cublasCreate", [&] { Handles<Handle>::create(handle, {}); });
}

WARPFIT_EXPORT int cublasDestroy_v2(void* handle) {
  return call("cublasDestroy", [&] {
    handle_at(handle);
    Handles<Handle>::destroy(handle);
    // It frees the library's own memory.
    wait_on_host(gpu().context().all_work);
  });
}

WARPFIT_EXPORT int cublasSetStream_v2(void* handle, cudaStream_t stream) {
  return call("cublasSetStream", [&] { handle_at(handle).stream = stream; });
}

WARPFIT_EXPORT int cublasGetStream_v2(void* handle, cudaStream_t* stream) {
  return call("cublasGetStream", [&] { out(stream) = handle_at(handle).stream; });
}

WARPFIT_EXPORT int cublasSetPointerMode_v2(void* handle, int mode) {
  return call("cublasSetPointerMode", [&] { handle_at(handle).pointer_mode = mode; });
}

WARPFIT_EXPORT int cublasGetPointerMode_v2(void* handle, int* mode) {
  return call("cublasGetPointerMode", [&] { out(mode) = handle_at(handle).pointer_mode; });
}

WARPFIT_EXPORT int cublasSetMathMode(void* handle, int mode) {
  return call("cublasSetMathMode", [&] { handle_at(handle).math_mode = mode; });
}

WARPFIT_EXPORT int cublasGetMathMode(void* handle, int* mode) {
  return call("cublasGetMathMode", [&] { out(mode) = handle_at(handle).math_mode; });
}

WARPFIT_EXPORT int cublasSetWorkspace_v2(void* handle, void* /*workspace*/, std::size_t /*bytes*/) {
  return call("cublasSetWorkspace", [&] { handle_at(handle); });
}

WARPFIT_EXPORT int cublasGetVersion_v2(void* /*handle*/, int* version) {
  return call("cublasGetVersion", [&] { out(version) = CUDART_VERSION / 1000 * 10000; });
}

WARPFIT_EXPORT const char* cublasGetStatusName(int result) { return text_of<1>(result); }

WARPFIT_EXPORT const char* cublasGetStatusString(int result) { return text_of<2>(result); }

#define WARPFIT_CUBLAS_COPIES(way)                                                                           \
  WARPFIT_EXPORT int cublas##way##MatrixAsync(int rows, int columns, int element, const void* from,          \
                                              int from_pitch, void* to, int to_pitch, cudaStream_t stream) { \
    return copy_columns("cublas" #way "Matrix", to, to_pitch, from, from_pitch, rows, columns, element,      \
                        stream);                                                                             \
  }                                                                                                          \
  WARPFIT_EXPORT int cublas##way##Matrix(int rows, int columns, int element, const void* from,               \
                                         int from_pitch, void* to, int to_pitch) {                           \
    return cublas##way##MatrixAsync(rows, columns, element, from, from_pitch, to, to_pitch,                  \
                                    synchronously());                                                        \
  }                                                                                                          \
  WARPFIT_EXPORT int cublas##way##VectorAsync(int count, int element, const void* from, int from_step,       \
                                              void* to, int to_step, cudaStream_t stream) {                  \
    return copy_columns("cublas" #way "Vector", to, to_step, from, from_step, 1, count, element, stream);    \
  }                                                                                                          \
  WARPFIT_EXPORT int cublas##way##Vector(int count, int element, const void* from, int from_step, void* to,  \
                                         int to_step) {                                                      \
    return cublas##way##VectorAsync(count, element, from, from_step, to, to_step, synchronously());          \
  }

WARPFIT_CUBLAS_COPIES(Set)
WARPFIT_CUBLAS_COPIES(Get)

}  // namespace warpfit::cudart::cublas
