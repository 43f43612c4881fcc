// Why is a copy by one wave of blocks slower than one by a thousand: do blocks progress unevenly, or do their
// accesses drift apart in DRAM? Each way below has one of these faults, both or neither.
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/sequence.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <vector>

namespace {

constexpr unsigned threads = 256;
constexpr unsigned pieces = 1 << 21;  // of one double a thread
constexpr unsigned pieces_a_chunk = 4;
constexpr unsigned chunks = pieces / pieces_a_chunk;

struct Copy {
  // Multiplying by an odd number permutes the pieces.
  __device__ void piece(unsigned number) const {
    const size_t index = size_t{number * scatter % pieces} * threads + threadIdx.x;
    out[index] = in[index];
  }

  __device__ void chunk(unsigned number) const {
#pragma unroll 1
    for (unsigned part = 0; part < pieces_a_chunk; ++part) piece(number * pieces_a_chunk + part);
  }

  const double* in;
  double* out;
  unsigned scatter;
};

__global__ void fixed_shares(Copy copy) {
#pragma unroll 1
  for (unsigned piece = blockIdx.x; piece < pieces; piece += gridDim.x) copy.piece(piece);
}

__global__ void chunk_a_block(Copy copy) { copy.chunk(blockIdx.x); }

__global__ void chunks_from_a_counter(Copy copy, unsigned* counter) {
  __shared__ unsigned tickets[2];
  unsigned chunk = blockIdx.x;
  for (int turn = 0; chunk < chunks; turn ^= 1) {
    // Asked for before the copy, so that its latency is hidden.
    const unsigned next = threadIdx.x == 0 ? gridDim.x + atomicAdd(counter, 1) : 0;
    copy.chunk(chunk);
    if (threadIdx.x == 0) tickets[turn] = next;
    __syncthreads();
    chunk = tickets[turn];
  }
}

float median_milliseconds(const std::function<void()>& run, unsigned* counter) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  std::vector<float> times(21);
  for (float& time : times) {
    cudaMemsetAsync(counter, 0, sizeof(*counter));
    cudaEventRecord(start);
    run();
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&time, start, stop);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

int main() {
  thrust::device_vector<double> in(size_t{pieces} * threads);
  thrust::device_vector<double> out(in.size());
  thrust::device_vector<unsigned> counter(1);
  thrust::sequence(in.begin(), in.end(), 1.0);
  int sms = 0;
  int resident = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, chunks_from_a_counter, threads, 0);
  const int wave = sms * resident;

  Copy copy{in.data().get(), out.data().get(), 1};
  const std::pair<const char*, std::function<void()>> ways[] = {
      {"One wave, fixed shares", [&] { fixed_shares<<<wave, threads>>>(copy); }},
      {"One wave, chunks from a counter",
       [&] { chunks_from_a_counter<<<wave, threads>>>(copy, counter.data().get()); }},
      {"A block for each chunk", [&] { chunk_a_block<<<chunks, threads>>>(copy); }}};
  std::puts("| GB/s | In order | Scattered |\n|---|--:|--:|");
  for (const auto& [name, run] : ways) {
    std::printf("| %s |", name);
    for (const unsigned scatter : {1U, 2654435761U}) {
      copy.scatter = scatter;
      thrust::fill(out.begin(), out.end(), 0);
      const float milliseconds = median_milliseconds(run, counter.data().get());
      if (!thrust::equal(in.begin(), in.end(), out.begin())) return std::puts("wrong result"), 1;
      std::printf(" %.0f |", 2e-6 * sizeof(double) * in.size() / milliseconds);
    }
    std::puts("");
  }
}
