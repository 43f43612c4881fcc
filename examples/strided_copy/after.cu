// The same copy with no launch to choose: many short blocks, whose threads move 16 bytes at a time.
//   warpfit check examples/strided_copy/after.cu -I include --extended-lambda [-- ELEMENTS]
#include <warpfit/transform.cuh>

#include <numeric>

#include "../common.cuh"

int main(int argc, char** argv) {
  std::vector<double> values(argument(argc, argv, 1, 5'638'440, 2'000'000'000));
  std::iota(values.begin(), values.end(), 1.0);
  const DeviceArray<double> in(values), out(values.size());

  warpfit::transform(in.data(), out.data(), values.size(), [] __device__(double x) { return x; });

  require_equal("copy", out.read(), values);
}
