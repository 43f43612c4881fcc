// The calls of cuBLAS that factor batches of matrices, and use the factors.
#include "numerics/factors.hpp"
#include "shims/cudart/cublas.hpp"

namespace warpfit::cudart::cublas {
namespace {

// Empty where the call is given none, and so does not pivot.
std::span<int> pivots_of(CallMemory& memory, const int* all, int side, int index, Use use) {
  if (all == nullptr) return {};
  const std::size_t bytes = sizeof(int) * side;
  std::byte* const own = memory.take("PivotArray", "that it has n elements for each matrix",
                                     {address_of(all) + bytes * index}, {bytes}, use);
  return {reinterpret_cast<int*>(own), own != nullptr ? static_cast<std::size_t>(side) : 0};
}

void write_info(CallMemory& memory, int* all, int index, int info) {
  const Matrix own = Operand::vector("infoArray", all + index, Number::s32, 1, 1).take(memory, Use::write);
  if (own.data != nullptr) own.set(0, 0, info);
}

void solve_or_fail(CallMemory& memory, const Matrix& factors, std::span<const int> pivots, bool is_transposed,
                   const Matrix& sides) {
  if (!numerics::solve_lu(factors, pivots, is_transposed, sides))
    memory.fail("reads a row that `PivotArray` names, and that its matrix lacks",
                "pass the pivots that getrfBatched gave");
}

// work(memory, index) does one matrix.
int submit_batch(const char* name, const void* handle, int batch,
                 const std::function<std::function<void(CallMemory&, int)>()>& describe) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    if (batch < 0) throw Rejection{invalid_value, "a size is negative", "check the order of its arguments"};
    submit(with.stream, LibraryCall{name, [batch, work = describe()](CallMemory& memory) {
                                      for (int index = 0; index < batch; ++index) work(memory, index);
                                    }});
  });
}

int getrf(const char* name, Number type, const void* handle, int n, const void* table, int leading,
          int* pivots, int* infos, int batch) {
  return submit_batch(name, handle, batch, [&] {
    return [=, a = Operand::matrix("Aarray", table, type, n, n, leading)](CallMemory& memory, int index) {
      const Matrix own = a.in_table(memory, index).take(memory, Use::update);
      const std::span<int> rows = pivots_of(memory, pivots, n, index, Use::write);
      const int info = memory.has_failed() ? 0 : numerics::factor_lu(own, rows);
      if (infos != nullptr) write_info(memory, infos, index, info);
    };
  });
}

int getrs(const char* name, Number type, const void* handle, bool transposes, int n, int sides,
          const void* a_table, int lda, const int* pivots, const void* b_table, int ldb, int* info,
          int batch) {
  return submit_batch(name, handle, batch, [&] {
    const Operand a = Operand::matrix("Aarray", a_table, type, n, n, lda);
    const Operand b = Operand::matrix("Barray", b_table, type, n, sides, ldb);
    if (info == nullptr || ptx::slot_of(address_of(info)) >= ptx::first_device_slot)
      throw Rejection{invalid_value, "`info` is not a pointer to the host's memory",
                      "pass the address of an int"};
    *info = 0;
    return [=](CallMemory& memory, int index) {
      const Matrix factors = a.in_table(memory, index).take(memory, Use::read);
      const Matrix own = b.in_table(memory, index).take(memory, Use::update);
      const std::span<int> rows = pivots_of(memory, pivots, n, index, Use::read);
      if (!memory.has_failed()) solve_or_fail(memory, factors, rows, transposes, own);
    };
  });
}

int getri(const char* name, Number type, const void* handle, int n, const void* a_table, int lda,
          const int* pivots, const void* c_table, int ldc, int* infos, int batch) {
  return submit_batch(name, handle, batch, [&] {
    const Operand a = Operand::matrix("Aarray", a_table, type, n, n, lda);
    const Operand c = Operand::matrix("Carray", c_table, type, n, n, ldc);
    return [=](CallMemory& memory, int index) {
      const Matrix factors = a.in_table(memory, index).take(memory, Use::read);
      const Matrix inverse = c.in_table(memory, index).take(memory, Use::write);
      const std::span<int> rows = pivots_of(memory, pivots, n, index, Use::read);
      int info = 0;
      for (int column = 0; column < n && !memory.has_failed(); ++column) {
        if (info == 0 && factors.at(column, column) == 0) info = column + 1;
        for (int row = 0; row < n; ++row) inverse.set(row, column, row == column ? 1 : 0);
      }
      if (!memory.has_failed()) solve_or_fail(memory, factors, rows, false, inverse);
      write_info(memory, infos, index, info);
    };
  });
}

}  // namespace

#define WARPFIT_CUBLAS_LU_CALLS(letter, number)                                                             \
  WARPFIT_EXPORT int cublas##letter##getrfBatched(void* handle, int n, const void* a, int lda, int* pivots, \
                                                  int* infos, int batch) {                                  \
    return getrf(__func__, number, handle, n, a, lda, pivots, infos, batch);                                \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##getrsBatched(void* handle, int transposes, int n, int sides,           \
                                                  const void* a, int lda, const int* pivots, const void* b, \
                                                  int ldb, int* info, int batch) {                          \
    return getrs(__func__, number, handle, transposes != 0, n, sides, a, lda, pivots, b, ldb, info, batch); \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##getriBatched(void* handle, int n, const void* a, int lda,              \
                                                  const int* pivots, const void* c, int ldc, int* infos,    \
                                                  int batch) {                                              \
    return getri(__func__, number, handle, n, a, lda, pivots, c, ldc, infos, batch);                        \
  }

WARPFIT_CUBLAS_LU_CALLS(S, Number::f32)
WARPFIT_CUBLAS_LU_CALLS(D, Number::f64)

}  // namespace warpfit::cudart::cublas
