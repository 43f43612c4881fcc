// The calls of cuBLAS on vectors.
#include <cmath>

#include "shims/cudart/cublas.hpp"

namespace warpfit::cudart::cublas {
namespace {

// From alpha and an element of each vector, it changes the elements.
using Change = void (*)(double alpha, double& x, double& y);

// `alpha` and `y` may be absent.
int change_elements(const std::string& name, const void* handle, const void* given_alpha, const Operand& x,
                    Use x_use, const std::optional<Operand>& y, Use y_use, Change change) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    std::optional<Scalar> alpha;
    if (!y || (x_use == Use::read && y_use == Use::update))
      alpha.emplace("alpha", given_alpha, x.layout.type, with.pointer_mode != 0);
    if (!y && x.layout.row_step <= 0) return;
    submit(with.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      const double factor = alpha ? alpha->value(memory) : 0;
                                      const Matrix xs = x.take(memory, x_use);
                                      const Matrix ys = y ? y->take(memory, y_use) : xs;
                                      for (std::int64_t index = 0; index < xs.rows && !memory.has_failed();
                                           ++index) {
                                        double one = xs.at(index);
                                        double other = ys.at(index);
                                        change(factor, one, other);
                                        if (x_use != Use::read) xs.set(index, 0, one);
                                        if (y) ys.set(index, 0, other);
                                      }
                                    }});
  });
}

using Fold = double (*)(const Matrix& x, const Matrix& y);

// A result for the host is waited for.
int fold_elements(const std::string& name, const void* handle, Operand x, const std::optional<Operand>& y,
                  void* result, Number result_type, Fold fold) {
  return call(name, [&] {
    const Handle& with = handle_at(handle);
    const bool is_for_host = with.pointer_mode == 0;
    const Scalar checked("result", result, result_type, !is_for_host);
    if (!y && x.layout.row_step <= 0) x.layout.rows = 0;
    submit(
        with.stream,
        LibraryCall{name, [=](CallMemory& memory) {
                      const Matrix xs = x.take(memory, Use::read);
                      const Matrix ys = y ? y->take(memory, Use::read) : xs;
                      const Matrix place =
                          is_for_host
                              ? Matrix{static_cast<std::byte*>(result), result_type}
                              : Operand::vector("result", result, result_type, 1, 1).take(memory, Use::write);
                      if (!memory.has_failed()) place.set(0, 0, fold(xs, ys));
                      if (is_for_host) memory.note_host_result();
                    }});
    if (is_for_host) synchronize(stream_at(with.stream), false);
  });
}

double dot(const Matrix& x, const Matrix& y) {
  double sum = 0;
  for (std::int64_t index = 0; index < x.rows; ++index) sum += x.at(index) * y.at(index);
  return sum;
}

double norm(const Matrix& x, const Matrix& /*y*/) {
  long double sum = 0;
  for (std::int64_t index = 0; index < x.rows; ++index)
    sum += static_cast<long double>(x.at(index)) * x.at(index);
  return static_cast<double>(std::sqrt(sum));
}

double absolute_sum(const Matrix& x, const Matrix& /*y*/) {
  double sum = 0;
  for (std::int64_t index = 0; index < x.rows; ++index) sum += std::abs(x.at(index));
  return sum;
}

// It counts from 1.
template <class IsBetter>
double first_extreme(const Matrix& x, const Matrix& /*y*/) {
  std::int64_t best = 0;
  for (std::int64_t index = 1; index < x.rows; ++index) {
    if (IsBetter()(std::abs(x.at(index)), std::abs(x.at(best)))) best = index;
  }
  return x.rows == 0 ? 0 : static_cast<double>(best + 1);
}

}  // namespace

#define WARPFIT_X(number) Operand::vector("x", x, number, n, x_step)
#define WARPFIT_Y(number) Operand::vector("y", y, number, n, y_step)
#define WARPFIT_CUBLAS_FOLD(name, number, result_type, fold)                                   \
  WARPFIT_EXPORT int name##_v2(void* handle, int n, const void* x, int x_step, void* result) { \
    return fold_elements(#name, handle, WARPFIT_X(number), {}, result, result_type, fold);     \
  }
#define WARPFIT_CUBLAS_VECTOR_CALLS(letter, small, number)                                                  \
  WARPFIT_EXPORT int cublas##letter##axpy_v2(void* handle, int n, const void* alpha, const void* x,         \
                                             int x_step, void* y, int y_step) {                             \
    return change_elements("cublas" #letter "axpy", handle, alpha, WARPFIT_X(number), Use::read,            \
                           WARPFIT_Y(number), Use::update,                                                  \
                           [](double factor, double& one, double& other) { other += factor * one; });       \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##scal_v2(void* handle, int n, const void* alpha, void* x, int x_step) { \
    return change_elements("cublas" #letter "scal", handle, alpha, WARPFIT_X(number), Use::update, {},      \
                           Use::read, [](double factor, double& one, double&) { one *= factor; });          \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##copy_v2(void* handle, int n, const void* x, int x_step, void* y,       \
                                             int y_step) {                                                  \
    return change_elements("cublas" #letter "copy", handle, nullptr, WARPFIT_X(number), Use::read,          \
                           WARPFIT_Y(number), Use::write,                                                   \
                           [](double, double& one, double& other) { other = one; });                        \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##swap_v2(void* handle, int n, void* x, int x_step, void* y,             \
                                             int y_step) {                                                  \
    return change_elements("cublas" #letter "swap", handle, nullptr, WARPFIT_X(number), Use::update,        \
                           WARPFIT_Y(number), Use::update,                                                  \
                           [](double, double& one, double& other) { std::swap(one, other); });              \
  }                                                                                                         \
  WARPFIT_EXPORT int cublas##letter##dot_v2(void* handle, int n, const void* x, int x_step, const void* y,  \
                                            int y_step, void* result) {                                     \
    return fold_elements("cublas" #letter "dot", handle, WARPFIT_X(number), WARPFIT_Y(number), result,      \
                         number, dot);                                                                      \
  }                                                                                                         \
  WARPFIT_CUBLAS_FOLD(cublas##letter##nrm2, number, number, norm)                                           \
  WARPFIT_CUBLAS_FOLD(cublas##letter##asum, number, number, absolute_sum)                                   \
  WARPFIT_CUBLAS_FOLD(cublasI##small##amax, number, Number::s32, first_extreme<std::greater<>>)             \
  WARPFIT_CUBLAS_FOLD(cublasI##small##amin, number, Number::s32, first_extreme<std::less<>>)

WARPFIT_CUBLAS_VECTOR_CALLS(S, s, Number::f32)
WARPFIT_CUBLAS_VECTOR_CALLS(D, d, Number::f64)

}  // namespace warpfit::cudart::cublas
