// The calls of cuSPARSE that multiply, solve and factor.
#include <fmt/format.h>

#include "shims/cudart/cusparse.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::cudart::cusparse {
namespace {

// None is needed, but programs expect to allocate some.
constexpr int workspace_bytes = 256;

struct SolvePlan {
  bool is_analysed = false;
};

struct FactorInfo {
  std::shared_ptr<int> zero_pivot = std::make_shared<int>(-1);
};

// C = alpha * A * B + beta * C, or with no beta the solution of A * C = alpha * B.
struct SparseEquation {
  int transposes_a;
  int transposes_b;
  const void* alpha;
  const void* a;
  const void* b;
  std::optional<const void*> beta;
  const void* c;
  int type;
};

void require_fitting(const SparseEquation& is) {
  const Sparse& a = object_at<Sparse>(is.a);
  const Dense& b = object_at<Dense>(is.b);
  const Dense& c = object_at<Dense>(is.c);
  const auto sides = [](const auto& matrix, int transposes) {
    return transposes != 0 ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  };
  const auto [rows, inner] = sides(a, is.transposes_a);
  const auto [b_rows, columns] = sides(b, is.transposes_b);
  if (inner != b_rows || sides(c, 0) != std::pair(rows, columns) || (!is.beta && rows != inner))
    throw Rejection{invalid_value,
                    fmt::format("its operands of {} by {}, {} by {} and {} by {} do not fit together", rows,
                                inner, b_rows, columns, c.rows, c.columns),
                    "check the sizes in the descriptors, and which operands are transposed"};
}

// For the calls that only prepare.
int prepare(const char* name, const void* handle, const SparseEquation& is, std::size_t* bytes = nullptr) {
  return call(name, [&] {
    object_at<Handle>(handle);
    require_fitting(is);
    if (bytes != nullptr) *bytes = workspace_bytes;
  });
}

void submit_equation(const char* name, const void* handle, const SparseEquation& is, const char* b_name,
                     const char* c_name) {
  const Handle& with = object_at<Handle>(handle);
  require_fitting(is);
  const Sparse a = object_at<Sparse>(is.a);
  const Dense b = object_at<Dense>(is.b);
  const Dense c = object_at<Dense>(is.c);
  if (!number_of(a.type) || !number_of(b.type) || !number_of(c.type) || !number_of(is.type))
    return skip_call(std::string(name) + " of complex numbers", std::array{address_of(c.values)}, true);
  const Scalar alpha("alpha", is.alpha, *number_of(is.type), with.pointer_mode != 0);
  const Scalar beta =
      is.beta ? Scalar("beta", *is.beta, *number_of(is.type), with.pointer_mode != 0) : Scalar(0);
  submit(with.stream,
         LibraryCall{name, [=](CallMemory& memory) {
                       const double factor = alpha.value(memory);
                       const double kept = beta.value(memory);
                       numerics::SparseMatrix left = a.take(memory, Use::read);
                       if (is.transposes_a != 0) left = left.transposed();
                       const Matrix right = b.take(memory, b_name, Use::read);
                       const Matrix result = c.take(memory, c_name, kept != 0 ? Use::update : Use::write);
                       if (memory.has_failed()) return;
                       is.beta ? numerics::multiply(factor, left,
                                                    is.transposes_b != 0 ? right.transposed() : right, kept,
                                                    result)
                               : numerics::solve(factor, std::move(left), right, result);
                     }});
}

int factor(const char* name, const void* handle, const void* kind, const void* info, Sparse matrix) {
  return call(name, [&] {
    require(matrix.rows >= 0 && matrix.count >= 0);
    matrix.base = object_at<MatrixKind>(kind).base;
    submit(object_at<Handle>(handle).stream,
           LibraryCall{name, [matrix, pivot = object_at<FactorInfo>(info).zero_pivot](CallMemory& memory) {
                         numerics::SparseMatrix taken = matrix.take(memory, Use::update);
                         if (memory.has_failed()) return;
                         const auto row =
                             static_cast<int>(numerics::factor_ilu0(std::move(taken), matrix.rows));
                         *pivot = row < 0 ? row : row + matrix.base;
                       }});
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are lists of parameters.
#define WARPFIT_CUSPARSE_PRODUCT(name, b_name, c_name, transposes_b, ...)                              \
  WARPFIT_EXPORT int name##_bufferSize(__VA_ARGS__, std::size_t* bytes) {                              \
    return prepare(__func__, handle, {transposes_a, transposes_b, alpha, a, b, beta, c, type}, bytes); \
  }                                                                                                    \
  WARPFIT_EXPORT int name##_preprocess(__VA_ARGS__, void* /*workspace*/) {                             \
    return prepare(__func__, handle, {transposes_a, transposes_b, alpha, a, b, beta, c, type});        \
  }                                                                                                    \
  WARPFIT_EXPORT int name(__VA_ARGS__, void* /*workspace*/) {                                          \
    return call(#name, [&] {                                                                           \
      submit_equation(#name, handle, {transposes_a, transposes_b, alpha, a, b, beta, c, type}, b_name, \
                      c_name);                                                                         \
    });                                                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

WARPFIT_CUSPARSE_PRODUCT(cusparseSpMV, "vecX", "vecY", 0, void* handle, int transposes_a, const void* alpha,
                         void* a, void* b, const void* beta, void* c, int type, int /*algorithm*/)
WARPFIT_CUSPARSE_PRODUCT(cusparseSpMM, "matB", "matC", transposes_b, void* handle, int transposes_a,
                         int transposes_b, const void* alpha, void* a, void* b, const void* beta, void* c,
                         int type, int /*algorithm*/)

WARPFIT_EXPORT int cusparseSpSV_createDescr(void** plan) {
  return call(__func__, [&] { Handles<SolvePlan>::create(plan, {}); });
}

WARPFIT_EXPORT int cusparseSpSV_destroyDescr(void* plan) { return destroy<SolvePlan>(__func__, plan); }

// The two calls before the solve may be given no vectors.
WARPFIT_EXPORT int cusparseSpSV_bufferSize(void* handle, int /*transposes*/, const void* /*alpha*/, void* a,
                                           void* /*x*/, void* /*y*/, int /*type*/, int /*algorithm*/,
                                           void* /*plan*/, std::size_t* bytes) {
  return call(__func__, [&] {
    object_at<Handle>(handle);
    object_at<Sparse>(a);
    out(bytes) = workspace_bytes;
  });
}

WARPFIT_EXPORT int cusparseSpSV_analysis(void* handle, int /*transposes*/, const void* /*alpha*/, void* a,
                                         void* /*x*/, void* /*y*/, int /*type*/, int /*algorithm*/,
                                         void* plan, void* /*workspace*/) {
  return call(__func__, [&] {
    const Sparse matrix = object_at<Sparse>(a);
    object_at<SolvePlan>(plan).is_analysed = true;
    if (number_of(matrix.type))
      submit(object_at<Handle>(handle).stream, LibraryCall{"cusparseSpSV_analysis", [=](CallMemory& memory) {
                                                             matrix.take(memory, Use::read);
                                                           }});
  });
}

WARPFIT_EXPORT int cusparseSpSV_solve(void* handle, int transposes, const void* alpha, void* a, void* x,
                                      void* y, int type, int /*algorithm*/, void* plan) {
  return call(__func__, [&] {
    if (!object_at<SolvePlan>(plan).is_analysed)
      throw Rejection{invalid_value, "its descriptor holds no analysis", "call cusparseSpSV_analysis first"};
    submit_equation("cusparseSpSV_solve", handle, {transposes, 0, alpha, a, x, std::nullopt, y, type}, "vecX",
                    "vecY");
  });
}

WARPFIT_EXPORT int cusparseCreateCsrilu02Info(void** info) {
  return call(__func__, [&] { Handles<FactorInfo>::create(info, {}); });
}

WARPFIT_EXPORT int cusparseDestroyCsrilu02Info(void* info) { return destroy<FactorInfo>(__func__, info); }

WARPFIT_EXPORT int cusparseXcsrilu02_zeroPivot(void* handle, void* info, int* position) {
  return call(__func__, [&] {
    const Handle with = object_at<Handle>(handle);
    if (with.pointer_mode != 0)
      return skip_call("cusparseXcsrilu02_zeroPivot into the device's memory",
                       std::array{address_of(position)}, true);
    synchronize(stream_at(with.stream));
    out(position) = *object_at<FactorInfo>(info).zero_pivot;
    if (*position >= 0) throw Rejection{zero_pivot};
  });
}

#define WARPFIT_CUSPARSE_ILU(name, type)                                                                   \
  WARPFIT_EXPORT int name##_bufferSize(void* /*handle*/, int /*side*/, int /*count*/, void* /*kind*/,      \
                                       void* /*values*/, const int* /*offsets*/, const int* /*columns*/,   \
                                       void* /*info*/, int* bytes) {                                       \
    return call(__func__, [&] { out(bytes) = workspace_bytes; });                                          \
  }                                                                                                        \
  WARPFIT_EXPORT int name##_analysis(void* /*handle*/, int /*side*/, int /*count*/, void* /*kind*/,        \
                                     void* /*values*/, const int* /*offsets*/, const int* /*columns*/,     \
                                     void* info, int /*policy*/, void* /*workspace*/) {                    \
    return call(__func__, [&] { object_at<FactorInfo>(info) = {}; });                                      \
  }                                                                                                        \
  WARPFIT_EXPORT int name(void* handle, int side, int count, void* kind, void* values, const int* offsets, \
                          const int* columns, void* info, int /*policy*/, void* /*workspace*/) {           \
    return factor(__func__, handle, kind, info,                                                            \
                  {Sparse::Format::csr, side, side, count, {offsets, 2}, {columns, 2}, values, type, 0});  \
  }

WARPFIT_CUSPARSE_ILU(cusparseScsrilu02, CUDA_R_32F)
WARPFIT_CUSPARSE_ILU(cusparseDcsrilu02, CUDA_R_64F)

}  // namespace warpfit::cudart::cusparse
