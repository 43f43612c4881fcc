#include <cub/block/block_reduce.cuh>

#include "driver/survey_kernel.hpp"
#include "support/range.hpp"

using warpfit::mix;
using warpfit::Range;

// Chunk blockIdx.x is shared by gridDim.y blocks. The fingerprint is a sum, so their order does not matter.
extern "C" __global__ void warpfit_survey(const Range* chunks, unsigned long long* fingerprints,
                                          const Range* targets, int target_count, unsigned char* pointed_at) {
  const Range chunk = chunks[blockIdx.x];
  unsigned long long halves[2] = {0, 0};
  for (std::uint64_t index = blockIdx.y * blockDim.x + threadIdx.x; 8 * index < chunk.bytes;
       index += gridDim.y * blockDim.x) {
    const std::uint64_t word = warpfit::load_word(chunk, index);
    const std::uint64_t place = mix(index + (chunk.bytes << 32));
    halves[0] += mix(word ^ place);
    halves[1] += mix(mix(word) + place);
    const int target = warpfit::find_range(targets, target_count, word);
    if (target >= 0) pointed_at[target] = 1;
  }
  for (int half = 0; half < 2; ++half) {
    const auto sum =
        cub::BlockReduce<unsigned long long, warpfit::driver::survey_threads>().Sum(halves[half]);
    if (threadIdx.x == 0) atomicAdd(&fingerprints[2 * blockIdx.x + half], sum);
    __syncthreads();
  }
}
