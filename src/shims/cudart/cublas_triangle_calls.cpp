// The calls of cuBLAS on symmetric and triangular matrices, of which only one half is stored.
#include "shims/cudart/cublas.hpp"

namespace warpfit::cudart::cublas {
namespace {

struct GivenHalf {
  const char* name;
  const void* data;
  int leading;
  int is_upper;
};

Operand half_of(const GivenHalf& given, Number type, int side) {
  Operand operand = Operand::matrix(given.name, given.data, type, side, side, given.leading);
  operand.layout.part = given.is_upper != 0 ? numerics::Part::upper : numerics::Part::lower;
  return operand;
}

Operand symmetric(const GivenHalf& given, Number type, int side) {
  Operand operand = half_of(given, type, side);
  operand.layout.is_symmetric = true;
  return operand;
}

Operand triangular(const GivenHalf& given, Number type, int side, int transposes, int has_unit_diagonal) {
  Operand operand = half_of(given, type, side);
  operand.layout.has_unit_diagonal = has_unit_diagonal != 0;
  return transposes != 0 ? operand.transposed() : operand;
}

// A factor that the call is given, or a constant.
using Factor = std::variant<const void*, double>;

// C = alpha * A * B + beta * C, or else the solution of A * C = alpha * B. With A on the right, all three are
// transposed.
struct Equation {
  Operand a, b, c;
  int is_a_on_right = 0;
  bool is_solved = false;
};

int compute(const char* name, const void* handle, Factor given_alpha, Factor given_beta,
            const std::function<Equation()>& describe) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    Equation is = describe();
    if (is.is_a_on_right != 0) {
      for (Operand* const operand : {&is.a, &is.b, &is.c}) *operand = operand->transposed();
    }
    const auto scalar = [&](const char* own, const Factor& given) {
      const auto* const place = std::get_if<const void*>(&given);
      return place != nullptr ? Scalar(own, *place, is.a.layout.type, with.pointer_mode != 0)
                              : Scalar(std::get<double>(given));
    };
    const Scalar alpha = scalar("alpha", given_alpha);
    const Scalar beta = scalar("beta", given_beta);
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      if (!is.is_solved)
                                        return multiply(memory, alpha.value(memory), is.a, is.b,
                                                        beta.value(memory), is.c, is.c);
                                      const double factor = alpha.value(memory);
                                      const Matrix triangle = is.a.take(memory, Use::read);
                                      const Matrix sides = is.b.take(memory, Use::update);
                                      if (!memory.has_failed()) numerics::solve(factor, triangle, sides);
                                    }});
  });
}

}  // namespace

#define WARPFIT_CUBLAS_TRIANGLE_VECTOR(name, number, solves)                                               \
  WARPFIT_EXPORT int name##_v2(void* handle, int upper, int transposes, int unit, int n, const void* a,    \
                               int lda, void* x, int x_step) {                                             \
    return compute(#name, handle, 1.0, 0.0, [&] {                                                          \
      const Operand own = Operand::vector("x", x, number, n, x_step);                                      \
      return Equation{triangular({"A", a, lda, upper}, number, n, transposes, unit), own, own, 0, solves}; \
    });                                                                                                    \
  }

#define WARPFIT_CUBLAS_TRIANGLE_CALLS(letter, number)                                                      \
  WARPFIT_CUBLAS_TRIANGLE_VECTOR(cublas##letter##trmv, number, false)                                      \
  WARPFIT_CUBLAS_TRIANGLE_VECTOR(cublas##letter##trsv, number, true)                                       \
  WARPFIT_EXPORT int cublas##letter##symv_v2(void* handle, int upper, int n, const void* alpha,            \
                                             const void* a, int lda, const void* x, int x_step,            \
                                             const void* beta, void* y, int y_step) {                      \
    return compute("cublas" #letter "symv", handle, alpha, beta, [&] {                                     \
      return Equation{symmetric({"A", a, lda, upper}, number, n),                                          \
                      Operand::vector("x", x, number, n, x_step),                                          \
                      Operand::vector("y", y, number, n, y_step)};                                         \
    });                                                                                                    \
  }                                                                                                        \
  WARPFIT_EXPORT int cublas##letter##syr_v2(void* handle, int upper, int n, const void* alpha,             \
                                            const void* x, int x_step, void* a, int lda) {                 \
    return compute("cublas" #letter "syr", handle, alpha, 1.0, [&] {                                       \
      const Operand own = Operand::vector("x", x, number, n, x_step);                                      \
      return Equation{own, own.transposed(), half_of({"A", a, lda, upper}, number, n)};                    \
    });                                                                                                    \
  }                                                                                                        \
  WARPFIT_EXPORT int cublas##letter##syrk_v2(void* handle, int upper, int transposes, int n, int k,        \
                                             const void* alpha, const void* a, int lda, const void* beta,  \
                                             void* c, int ldc) {                                           \
    return compute("cublas" #letter "syrk", handle, alpha, beta, [&] {                                     \
      const Operand own = Operand::matrix("A", a, number, n, k, lda, transposes != 0);                     \
      return Equation{own, own.transposed(), half_of({"C", c, ldc, upper}, number, n)};                    \
    });                                                                                                    \
  }                                                                                                        \
  WARPFIT_EXPORT int cublas##letter##symm_v2(void* handle, int right, int upper, int m, int n,             \
                                             const void* alpha, const void* a, int lda, const void* b,     \
                                             int ldb, const void* beta, void* c, int ldc) {                \
    return compute("cublas" #letter "symm", handle, alpha, beta, [&] {                                     \
      return Equation{symmetric({"A", a, lda, upper}, number, right != 0 ? n : m),                         \
                      Operand::matrix("B", b, number, m, n, ldb),                                          \
                      Operand::matrix("C", c, number, m, n, ldc), right};                                  \
    });                                                                                                    \
  }                                                                                                        \
  WARPFIT_EXPORT int cublas##letter##trmm_v2(void* handle, int right, int upper, int transposes, int unit, \
                                             int m, int n, const void* alpha, const void* a, int lda,      \
                                             const void* b, int ldb, void* c, int ldc) {                   \
    return compute("cublas" #letter "trmm", handle, alpha, 0.0, [&] {                                      \
      return Equation{triangular({"A", a, lda, upper}, number, right != 0 ? n : m, transposes, unit),      \
                      Operand::matrix("B", b, number, m, n, ldb),                                          \
                      Operand::matrix("C", c, number, m, n, ldc), right};                                  \
    });                                                                                                    \
  }                                                                                                        \
  WARPFIT_EXPORT int cublas##letter##trsm_v2(void* handle, int right, int upper, int transposes, int unit, \
                                             int m, int n, const void* alpha, const void* a, int lda,      \
                                             void* b, int ldb) {                                           \
    return compute("cublas" #letter "trsm", handle, alpha, 0.0, [&] {                                      \
      const Operand own = Operand::matrix("B", b, number, m, n, ldb);                                      \
      return Equation{triangular({"A", a, lda, upper}, number, right != 0 ? n : m, transposes, unit), own, \
                      own, right, true};                                                                   \
    });                                                                                                    \
  }

WARPFIT_CUBLAS_TRIANGLE_CALLS(S, Number::f32)
WARPFIT_CUBLAS_TRIANGLE_CALLS(D, Number::f64)

}  // namespace warpfit::cudart::cublas
