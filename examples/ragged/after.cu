// The same arrays in one call. Blocks take equal shares of the elements, and find their arrays in the
// offsets.
//   warpfit check examples/ragged/after.cu -I include --extended-lambda [-- ARRAYS [LONGEST]]
#include <warpfit/ragged/transform.cuh>

#include "arrays.cuh"

int main(int argc, char** argv) {
  const Arrays arrays(argc, argv);
  const DeviceArray<int> offsets(arrays.offsets);
  std::printf("the offsets copy %zu bytes to the GPU\n", arrays.offsets.size() * sizeof(int));
  const DeviceArray<float> scales(arrays.scales), in(arrays.values), out(arrays.total());

  warpfit::transform(
      warpfit::ragged{offsets.data(), arrays.count, arrays.total()}, in.data(), out.data(),
      [scale = scales.data()] __device__(int array, int, float x) { return x * scale[array]; });

  require_equal("transform", out.read(), arrays.expected);
}
