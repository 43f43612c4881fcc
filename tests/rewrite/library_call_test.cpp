#include "rewrite/library_call.hpp"

#include "rewrite/rewriting.hpp"

namespace warpfit::rewrite {
namespace {

std::string call_for(const std::string& statements) {
  const Codebase codebase({{"app.cu",
                            "__global__ void k(const float* x, float* y, const int* ends, float a, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
                                statements + "\n}\n"}});
  const Kernel kernel(codebase, "k");
  return library_call_for(kernel, evidence_for_all(kernel));
}

std::string over_array(const std::string& statement) {
  return "for (int j = ends[i]; j < ends[i + 1]; ++j) " + statement;
}

TEST(LibraryCall, OfAMapIsATransform) {
  EXPECT_EQ(call_for("if (i < n) y[i] *= a + x[i];"),
            "warpfit::transform(warpfit::inputs(x, y), y, n, [=] __device__(float x, float y) "
            "{ return y * (a + x); })");
  EXPECT_EQ(call_for("if (i >= n - 1) return;\ny[i] = sqrtf(x[i]);"),
            "warpfit::transform(warpfit::inputs(x), y, n - 1, [=] __device__(float x) { return sqrtf(x); })");
}

TEST(LibraryCall, OfARaggedLoopIsAReduceOrAForEach) {
  EXPECT_EQ(call_for("if (i < n) { float sum = 0; " + over_array("sum += x[j];") + " y[i] = sum; }"),
            "warpfit::reduce(warpfit::ragged{ends, n, total}, x, y, cuda::std::plus<>(), 0)");
  EXPECT_EQ(call_for("if (i < n) " + over_array("y[j] *= x[i];")),
            "warpfit::for_each(warpfit::ragged{ends, n, total}, [=] __device__(int i, int, int j) "
            "{ y[j] *= x[i]; })");
}

TEST(LibraryCall, IsNoneForOtherWork) {
  for (const std::string& statements : std::vector<std::string>{
           "y[i] = x[i];", "if (i < n) y[i] = x[i + 1];", "if (i < n) y[i] = x[i] + i;",
           "if (i <= n) y[i] = x[i];", "if (i < n) y[i] = x[i] + threadIdx.y;",
           "if (i < n) y[i] = x[i]; y[0] = 1;", "if (i < n) " + over_array("y[j] += y[j - 1];"),
           "if (i < n) { float sum = x[i]; " + over_array("sum += x[j];") + " y[i] = sum; }",
           "if (i < n) { int sum = 0; " + over_array("sum += x[j];") + " y[i] = sum; }"})
    EXPECT_EQ(call_for(statements), "") << statements;
}

}  // namespace
}  // namespace warpfit::rewrite
