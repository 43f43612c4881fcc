#include "replay/gpu/worker/span_job.hpp"

using namespace warpfit;

namespace {

__device__ int job_of_block(const SpanJob* jobs, int count) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (jobs[middle].first_tile <= blockIdx.x ? low : high) = middle;
  }
  return low;
}

template <class Visit>
__device__ void for_each_word_of_tile(const SpanJob& job, const Visit& visit) {
  const std::uint64_t first = (blockIdx.x - job.first_tile) * tile_words;
  const std::uint64_t end = min(first + tile_words, job.live.words());
  for (std::uint64_t index = first + threadIdx.x; index < end; index += tile_threads) visit(index);
}

// Doubles that are not negative order like their bits.
template <class T, class Combine, class Commit>
__device__ void merge_warp(T& total, T part, unsigned long long neutral, Combine combine, Commit commit) {
  unsigned long long bits = 0;
  memcpy(&bits, &part, sizeof(bits));
  if (__all_sync(~0U, bits == neutral)) return;
  for (int distance = 16; distance > 0; distance /= 2)
    bits = combine(bits, __shfl_xor_sync(~0U, bits, distance));
  if (threadIdx.x % 32 == 0) commit(reinterpret_cast<unsigned long long*>(&total), bits);
}

template <class Sum>
__device__ void merge_into(Sum& sum, const Sum& mine) {
  sum.merge(
      mine,
      [](auto& total, auto part) {
        merge_warp(
            total, part, 0, [](auto a, auto b) { return a + b; },
            [](auto* at, auto by) { atomicAdd(at, by); });
      },
      [](auto& total, auto part) {
        merge_warp(
            total, part, ~0ULL, [](auto a, auto b) { return min(a, b); },
            [](auto* at, auto by) { atomicMin(at, by); });
      },
      [](auto& total, auto part) {
        merge_warp(
            total, part, 0, [](auto a, auto b) { return max(a, b); },
            [](auto* at, auto by) { atomicMax(at, by); });
      });
}

}  // namespace

extern "C" __global__ void fill(const SpanJob* jobs, int count) {
  const SpanJob job = jobs[job_of_block(jobs, count)];
  for_each_word_of_tile(job, [&](std::uint64_t index) {
    store_word(job.live, index, start_word({job.captured, job.live.bytes}, job.start, index));
  });
}

extern "C" __global__ void compare(const SpanJob* jobs, int count, Difference* sums) {
  const int span = job_of_block(jobs, count);
  const SpanJob job = jobs[span];
  const Range captured{job.captured, job.live.bytes};
  const bool same_start = job.start.fill == job.expected_start.fill &&
                          job.start.seed == job.expected_start.seed &&
                          job.start.rotation == job.expected_start.rotation;
  Difference mine;
  for_each_word_of_tile(job, [&](std::uint64_t index) {
    const std::uint64_t actual = load_word(job.live, index);
    const std::uint64_t start = start_word(captured, job.start, index);
    const std::uint64_t expected = job.expected != 0 ? load_word({job.expected, job.live.bytes}, index)
                                   : same_start      ? start
                                                     : start_word(captured, job.expected_start, index);
    compare_word(job.start.element, job.tolerance, index, start, expected, actual, mine);
  });
  merge_into(sums[span], mine);
}

extern "C" __global__ void count(const SpanJob* jobs, int count, Census* sums, const Range* buffers,
                                 int buffer_count) {
  const int span = job_of_block(jobs, count);
  const SpanJob job = jobs[span];
  Census mine;
  for_each_word_of_tile(
      job, [&](std::uint64_t index) { count_word(job.live, index, buffers, buffer_count, mine); });
  merge_into(sums[span], mine);
}

// Reading leaves the cache clean. After writes, the timed kernel would pay for writing them back.
extern "C" __global__ void read_through(uint4* memory) {
  const uint4 value = memory[std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x];
  if ((value.x & value.y & value.z & value.w) == 0x5eed5eed) memory->x = 0;
}

extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}
