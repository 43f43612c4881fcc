// What all calls promise: graphs, supplied memory, the same bits on every run, and clear errors.
#include "lengths.cuh"

// Sums of these floats depend on their order.
struct Job {
  void enqueue(const warpfit::execution& where) const {
    warpfit::transform(
        arrays.view(), in.data() + lead, scanned.data(),
        [] __device__(int, int rank, float value) { return value / (3 + rank % 7); }, where);
    warpfit::reduce(arrays.view(), scanned.data(), totals.data(), Add(), 0, where);
    warpfit::inclusive_scan(arrays.view(), scanned.data(), scanned.data(), Add(), where);
  }

  // Leaves nothing behind that a later run could pass off as its own.
  std::vector<float> take_results() {
    must(cudaDeviceSynchronize());
    std::vector<float> all = totals.read();
    const std::vector<float>& rest = scanned.read();
    all.insert(all.end(), rest.begin(), rest.end());
    must(cudaMemset(totals.data(), 0x7f, arrays.count * sizeof(float)));
    must(cudaMemset(scanned.data(), 0x7f, arrays.end() * sizeof(float)));
    return all;
  }

  Arrays<int> arrays{
      lengths_up_to(largest, [] { return random_below(9) + (random_below(200'000) == 0) * largest / 9; }), 0};
  int lead = 1;
  Buffer<float> in{random_values<float>(arrays.end() + lead)};
  Buffer<float> scanned{std::vector<float>(arrays.end())};
  Buffer<float> totals{std::vector<float>(arrays.count)};
};

void every_way_gives_the_same_bits() {
  Job job;
  cudaStream_t stream = nullptr;
  must(cudaStreamCreate(&stream));

  // This is the process's first call, so even the library's start-up happens during the capture.
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  job.enqueue(stream);
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiate(&runnable, graph));

  job.enqueue({});
  const std::vector<float> first = job.take_results();
  for (int round = 0; round < 3; ++round) {
    must(cudaGraphLaunch(runnable, stream));
    expect_equal(job.take_results(), first, "a graph");
  }

  const size_t bytes = warpfit::scratch_bytes<float>(job.arrays.view());
  const Buffer memory(random_values<char>(bytes + 1));
  for (int round = 0; round < 3; ++round) {
    job.enqueue({stream, memory.data() + 1, bytes});
    expect_equal(job.take_results(), first, "supplied memory");
  }
  expect_error("see scratch_bytes", [&] { job.enqueue({stream, memory.data(), 8}); });
}

void offsets_are_validated() {
  const Buffer<int> offsets({4, 9, 9, 20, 15, 3});
  warpfit::validate(warpfit::ragged{offsets.data(), 3, 16});
  warpfit::validate(warpfit::ragged{offsets.data(), 0, 0});
  expect_error("span 16 elements, but the total is given as 20", [&] {
    warpfit::validate(warpfit::ragged{offsets.data(), 3, 20});
  });
  expect_error("offsets[4] is less than offsets[3]", [&] {
    warpfit::validate(warpfit::ragged{offsets.data(), 5, 11});
  });
  expect_error("the count of arrays is -1", [&] { warpfit::ragged{offsets.data(), -1, 0}; });
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    every_way_gives_the_same_bits();
    offsets_are_validated();
  });
}
