// Two usual ways to give threads to uneven arrays: 8 bins by length on 8 streams, and a thread-to-array map.
//   warpfit check examples/ragged/before.cu [-- ARRAYS [LONGEST]]
#include "arrays.cuh"

constexpr int bins = 8;
constexpr int threads = 256;

// A row of the grid for each array of the bin, as long as the bin allows. Threads past an array's end idle.
__global__ void scale_bin(const int* members, const int* offsets, const float* scales, const float* in,
                          float* out) {
  const int array = members[blockIdx.y];
  const int i = offsets[array] + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < offsets[array + 1]) out[i] = in[i] * scales[array];
}

// No thread idles, but the map is as large as the data.
__global__ void scale_by_map(const int* array_of, const float* scales, const float* in, float* out,
                             int total) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < total) out[i] = in[i] * scales[array_of[i]];
}

std::vector<float> with_bins(const Arrays& arrays, const float* scales, const float* in) {
  const int step = divide_up(arrays.longest, bins);
  std::vector<int> members;
  int starts[bins + 1] = {};
  for (int bin = 0; bin < bins; ++bin) {
    for (int array = 0; array < arrays.count; ++array) {
      if ((arrays.length(array) - 1) / step == bin) members.push_back(array);
    }
    starts[bin + 1] = static_cast<int>(members.size());
  }
  const DeviceArray<int> by_bin(members), offsets(arrays.offsets);
  const DeviceArray<float> out(arrays.total());

  cudaStream_t streams[bins];
  for (cudaStream_t& stream : streams) must(cudaStreamCreate(&stream));
  for (int bin = 0; bin < bins; ++bin) {
    const dim3 grid(divide_up((bin + 1) * step, threads), starts[bin + 1] - starts[bin]);
    if (grid.y == 0) continue;
    scale_bin<<<grid, threads, 0, streams[bin]>>>(by_bin.data() + starts[bin], offsets.data(), scales, in,
                                                  out.data());
  }
  must(cudaDeviceSynchronize());
  for (cudaStream_t stream : streams) must(cudaStreamDestroy(stream));
  return out.read();
}

std::vector<float> with_map(const Arrays& arrays, const float* scales, const float* in) {
  std::vector<int> map;
  for (int array = 0; array < arrays.count; ++array) map.insert(map.end(), arrays.length(array), array);
  const DeviceArray<int> array_of(map);
  std::printf("the map copies %zu bytes to the GPU\n", map.size() * sizeof(int));
  const DeviceArray<float> out(arrays.total());
  scale_by_map<<<divide_up(arrays.total(), threads), threads>>>(array_of.data(), scales, in, out.data(),
                                                                arrays.total());
  return out.read();
}

int main(int argc, char** argv) {
  const Arrays arrays(argc, argv);
  const DeviceArray<float> scales(arrays.scales), in(arrays.values);
  require_equal("bins", with_bins(arrays, scales.data(), in.data()), arrays.expected);
  require_equal("map", with_map(arrays, scales.data(), in.data()), arrays.expected);
}
