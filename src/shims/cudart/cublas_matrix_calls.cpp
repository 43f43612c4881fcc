// The calls of cuBLAS on matrices: the GEMM family, gemv, ger and geam.
#include <cstring>

#include "shims/cudart/cublas.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::cudart::cublas {
namespace {

struct GivenMatrix {
  const void* data;
  int type;  // a cudaDataType
  int leading;
  long long stride = 0;  // between those of a batch
};

struct Gemm {
  int transposes_a, transposes_b, m, n, k;
  const void* alpha;
  GivenMatrix a, b;
  const void* beta;
  GivenMatrix c;
  Number scalar;
  int batch = 1;
  bool has_tables = false;  // of pointers to the matrices
};

// From a cublasComputeType_t, or from the cudaDataType that older code gives.
Number scalar_for(int compute_type) {
  switch (compute_type) {
    case 64:
    case 65: return Number::f16;
    case 70:
    case 71:
    case 79: return Number::f64;
    case 72:
    case 73: return Number::s32;
    default: return number_of(compute_type).value_or(Number::f32);
  }
}

Operand of_batch(CallMemory& memory, const Operand& operand, std::int64_t stride, int index,
                 bool has_tables) {
  return has_tables ? operand.in_table(memory, index) : operand.moved_by(stride * index);
}

int gemm(const std::string& name, const void* handle, const Gemm& is) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    if (!number_of(is.a.type) || !number_of(is.b.type) || !number_of(is.c.type))
      return skip_call(name + " of complex or 8-bit floats", std::array{address_of(is.c.data)}, true);
    if (is.a.type != is.b.type)
      throw Rejection{not_supported, "A and B differ in type", "convert one of them"};
    const Operand a = Operand::matrix("A", is.a.data, *number_of(is.a.type), is.m, is.k, is.a.leading,
                                      is.transposes_a != 0);
    const Operand b = Operand::matrix("B", is.b.data, *number_of(is.b.type), is.k, is.n, is.b.leading,
                                      is.transposes_b != 0);
    const Operand c = Operand::matrix("C", is.c.data, *number_of(is.c.type), is.m, is.n, is.c.leading);
    const Scalar alpha("alpha", is.alpha, is.scalar, with.pointer_mode != 0);
    const Scalar beta("beta", is.beta, is.scalar, with.pointer_mode != 0);
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      for (int index = 0; index < is.batch; ++index) {
                                        const Operand result =
                                            of_batch(memory, c, is.c.stride, index, is.has_tables);
                                        multiply(memory, alpha.value(memory),
                                                 of_batch(memory, a, is.a.stride, index, is.has_tables),
                                                 of_batch(memory, b, is.b.stride, index, is.has_tables),
                                                 beta.value(memory), result, result);
                                      }
                                    }});
  });
}

int gemv(const std::string& name, Number type, const void* handle, bool transposes, int m, int n,
         const void* given_alpha, const void* given_a, int leading, const void* given_x, int x_step,
         const void* given_beta, void* given_y, int y_step) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    if (transposes) std::swap(m, n);
    const Operand a = Operand::matrix("A", given_a, type, m, n, leading, transposes);
    const Operand x = Operand::vector("x", given_x, type, n, x_step);
    const Operand y = Operand::vector("y", given_y, type, m, y_step);
    const Scalar alpha("alpha", given_alpha, type, with.pointer_mode != 0);
    const Scalar beta("beta", given_beta, type, with.pointer_mode != 0);
    if (n == 0) return;
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      multiply(memory, alpha.value(memory), a, x, beta.value(memory), y, y);
                                    }});
  });
}

int ger(const std::string& name, Number type, const void* handle, int m, int n, const void* given_alpha,
        const void* given_x, int x_step, const void* given_y, int y_step, void* given_a, int leading) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    const Operand a = Operand::matrix("A", given_a, type, m, n, leading);
    const Operand x = Operand::vector("x", given_x, type, m, x_step);
    const Operand y = Operand::vector("y", given_y, type, n, y_step).transposed();
    const Scalar alpha("alpha", given_alpha, type, with.pointer_mode != 0);
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      multiply(memory, alpha.value(memory), x, y, 1, a, a);
                                    }});
  });
}

void add_matrices(CallMemory& memory, double alpha, const Operand& a, double beta, const Operand& b,
                  const Operand& c) {
  const Matrix one = alpha != 0 ? a.take(memory, Use::read) : a.layout;
  const Matrix other = beta != 0 ? b.take(memory, Use::read) : b.layout;
  const Matrix sum = c.take(memory, Use::write);
  for (std::int64_t column = 0; column < sum.columns && !memory.has_failed(); ++column) {
    for (std::int64_t row = 0; row < sum.rows; ++row)
      sum.set(
          row, column,
          (alpha != 0 ? alpha * one.at(row, column) : 0) + (beta != 0 ? beta * other.at(row, column) : 0));
  }
}

int geam(const std::string& name, const void* handle, const Gemm& is) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    const Operand a =
        Operand::matrix("A", is.a.data, is.scalar, is.m, is.n, is.a.leading, is.transposes_a != 0);
    const Operand b =
        Operand::matrix("B", is.b.data, is.scalar, is.m, is.n, is.b.leading, is.transposes_b != 0);
    const Operand c = Operand::matrix("C", is.c.data, is.scalar, is.m, is.n, is.c.leading);
    const Scalar alpha("alpha", is.alpha, is.scalar, with.pointer_mode != 0);
    const Scalar beta("beta", is.beta, is.scalar, with.pointer_mode != 0);
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      add_matrices(memory, alpha.value(memory), a, beta.value(memory), b, c);
                                    }});
  });
}

}  // namespace

#define WARPFIT_CUBLAS_GEMMS(plain, letter, type)                                                           \
  WARPFIT_EXPORT int plain(void* handle, int ta, int tb, int m, int n, int k, const void* alpha,            \
                           const void* a, int lda, const void* b, int ldb, const void* beta, void* c,       \
                           int ldc) {                                                                       \
    return gemm(                                                                                            \
        "cublas" #letter "gemm", handle,                                                                    \
        {ta, tb, m, n, k, alpha, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, *number_of(type)});  \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##gemmBatched(void* handle, int ta, int tb, int m, int n, int k,         \
                                                 const void* alpha, const void* a, int lda, const void* b,  \
                                                 int ldb, const void* beta, void* c, int ldc, int batch) {  \
    return gemm(__func__, handle,                                                                           \
                {ta,                                                                                        \
                 tb,                                                                                        \
                 m,                                                                                         \
                 n,                                                                                         \
                 k,                                                                                         \
                 alpha,                                                                                     \
                 {a, type, lda},                                                                            \
                 {b, type, ldb},                                                                            \
                 beta,                                                                                      \
                 {c, type, ldc},                                                                            \
                 *number_of(type),                                                                          \
                 batch,                                                                                     \
                 true});                                                                                    \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##gemmStridedBatched(                                                    \
      void* handle, int ta, int tb, int m, int n, int k, const void* alpha, const void* a, int lda,         \
      long long sa, const void* b, int ldb, long long sb, const void* beta, void* c, int ldc, long long sc, \
      int batch) {                                                                                          \
    return gemm(__func__, handle,                                                                           \
                {ta,                                                                                        \
                 tb,                                                                                        \
                 m,                                                                                         \
                 n,                                                                                         \
                 k,                                                                                         \
                 alpha,                                                                                     \
                 {a, type, lda, sa},                                                                        \
                 {b, type, ldb, sb},                                                                        \
                 beta,                                                                                      \
                 {c, type, ldc, sc},                                                                        \
                 *number_of(type),                                                                          \
                 batch});                                                                                   \
  }

WARPFIT_CUBLAS_GEMMS(cublasHgemm, H, CUDA_R_16F)
WARPFIT_CUBLAS_GEMMS(cublasSgemm_v2, S, CUDA_R_32F)
WARPFIT_CUBLAS_GEMMS(cublasDgemm_v2, D, CUDA_R_64F)

WARPFIT_EXPORT int cublasSgemmEx(void* handle, int ta, int tb, int m, int n, int k, const void* alpha,
                                 const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                                 const void* beta, void* c, int c_type, int ldc) {
  return gemm(
      __func__, handle,
      {ta, tb, m, n, k, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, Number::f32});
}

WARPFIT_EXPORT int cublasGemmEx(void* handle, int ta, int tb, int m, int n, int k, const void* alpha,
                                const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                                const void* beta, void* c, int c_type, int ldc, int compute_type) {
  return gemm(__func__, handle,
              {ta,
               tb,
               m,
               n,
               k,
               alpha,
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               scalar_for(compute_type)});
}

WARPFIT_EXPORT int cublasGemmBatchedEx(void* handle, int ta, int tb, int m, int n, int k, const void* alpha,
                                       const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                                       const void* beta, void* c, int c_type, int ldc, int batch,
                                       int compute_type) {
  return gemm(__func__, handle,
              {ta,
               tb,
               m,
               n,
               k,
               alpha,
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               scalar_for(compute_type),
               batch,
               true});
}

WARPFIT_EXPORT int cublasGemmStridedBatchedEx(void* handle, int ta, int tb, int m, int n, int k,
                                              const void* alpha, const void* a, int a_type, int lda,
                                              long long sa, const void* b, int b_type, int ldb, long long sb,
                                              const void* beta, void* c, int c_type, int ldc, long long sc,
                                              int batch, int compute_type) {
  return gemm(__func__, handle,
              {ta,
               tb,
               m,
               n,
               k,
               alpha,
               {a, a_type, lda, sa},
               {b, b_type, ldb, sb},
               beta,
               {c, c_type, ldc, sc},
               scalar_for(compute_type),
               batch});
}

#define WARPFIT_CUBLAS_MATRIX_CALLS(letter, number)                                                         \
  WARPFIT_EXPORT int cublas##letter##gemv_v2(void* handle, int transposes, int m, int n, const void* alpha, \
                                             const void* a, int lda, const void* x, int x_step,             \
                                             const void* beta, void* y, int y_step) {                       \
    return gemv("cublas" #letter "gemv", number, handle, transposes != 0, m, n, alpha, a, lda, x, x_step,   \
                beta, y, y_step);                                                                           \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##ger_v2(void* handle, int m, int n, const void* alpha, const void* x,   \
                                            int x_step, const void* y, int y_step, void* a, int lda) {      \
    return ger("cublas" #letter "ger", number, handle, m, n, alpha, x, x_step, y, y_step, a, lda);          \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##geam(void* handle, int ta, int tb, int m, int n, const void* alpha,    \
                                          const void* a, int lda, const void* beta, const void* b, int ldb, \
                                          void* c, int ldc) {                                               \
    return geam(__func__, handle,                                                                           \
                {ta, tb, m, n, 0, alpha, {a, 0, lda}, {b, 0, ldb}, beta, {c, 0, ldc}, number});             \
  }

WARPFIT_CUBLAS_MATRIX_CALLS(S, Number::f32)
WARPFIT_CUBLAS_MATRIX_CALLS(D, Number::f64)

}  // namespace warpfit::cudart::cublas
