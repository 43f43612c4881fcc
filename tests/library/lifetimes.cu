// Who holds the library's memory and for how long: streams that end first, and graphs that are copied.
#include <chrono>
#include <thread>

#include "job.cuh"

std::uint64_t bytes_in_use() {
  std::uint64_t bytes = 0;
  must(cudaDeviceSynchronize());
  must(cudaMemPoolGetAttribute(warpfit::detail::device_memory::current().pool(),
                               cudaMemPoolAttrUsedMemCurrent, &bytes));
  return bytes;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

__global__ void linger(int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
}

// This comes first, so that even the library's start-up happens during the capture.
void a_graph_can_be_copied_and_owns_its_memory() {
  Job job;
  const cudaStream_t stream = new_stream();
  cudaGraph_t graphs[2] = {};
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  job.enqueue(stream);
  must(cudaStreamEndCapture(stream, &graphs[0]));
  must(cudaGraphClone(&graphs[1], graphs[0]));
  cudaGraphExec_t instances[3] = {};
  for (int index = 0; index < 3; ++index) must(cudaGraphInstantiate(&instances[index], graphs[index / 2]));
  for (const cudaGraph_t graph : graphs) must(cudaGraphDestroy(graph));
  const std::uint64_t held = bytes_in_use();

  job.enqueue(stream);
  const std::vector<float> expected = job.take_results();
  const std::uint64_t with_graphs = bytes_in_use();
  expect(held > 0 && with_graphs >= held, "the instances keep the memory");
  for (const cudaGraphExec_t instance : instances) {
    for (int round = 0; round < 2; ++round) {
      must(cudaDeviceSynchronize());
      must(cudaGraphLaunch(instance, stream));
      expect_equal(job.take_results(), expected, "an instance");
    }
    must(cudaGraphExecDestroy(instance));
  }

  // CUDA gives the memory back on a thread of its own, and the next call frees it.
  for (int tries = 0; tries < 500 && bytes_in_use() > with_graphs - held; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    job.enqueue(stream);
  }
  expect(bytes_in_use() == with_graphs - held, "the memory is freed with the last instance");
}

void the_stream_may_end_first() {
  const Arrays<int> arrays({3, 5}, 0);
  const Buffer<int> values({0, 1, 2, 3, 4, 5, 6, 7});
  Buffer<int> sums({0, 0});
  must(cudaDeviceSynchronize());
  const auto round = [&] {
    const cudaStream_t stream = new_stream();
    const warpfit::plan plan(arrays.view(), stream);
    const warpfit::schedule schedule(warpfit::footprints(values.data(), 4, 2, 8), stream);
    warpfit::reduce(plan, values.data(), sums.data(), Add(), 0, stream);
    must(cudaStreamSynchronize(stream));
    must(cudaStreamDestroy(stream));
  };
  round();
  expect(cudaGetLastError() == cudaSuccess, "no error after the destructors");
  expect_equal(sums.read(), {3, 25}, "the sums");

  std::uint64_t before = bytes_in_use();
  int drops = 0;
  for (int index = 0; index < 200; ++index) {
    round();
    drops += bytes_in_use() < before;
    before = bytes_in_use();
  }
  expect(drops > 0, "the memory of ended streams does not pile up");
}

// Enough plans end to make the library free them all, while one is in use and another stream is captured.
void a_plan_lasts_until_its_stream_is_done() {
  const Arrays<int> arrays({3, 5}, 0);
  const cudaStream_t busy = new_stream();
  const cudaStream_t captured = new_stream();
  must(cudaDeviceSynchronize());
  std::vector<warpfit::plan<int*>> plans;
  for (int index = 0; index < 300; ++index) plans.emplace_back(arrays.view(), busy);
  linger<<<1, 1, 0, busy>>>(200'000'000);
  cudaGraph_t graph = nullptr;
  must(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  plans.clear();
  expect(cudaStreamEndCapture(captured, &graph) == cudaSuccess, "the capture is unharmed");
  expect(cudaStreamQuery(busy) == cudaSuccess, "the work was over before the memory was freed");
}

// A failed assertion ends all use of the GPU, so it takes a process of its own.
int fails_with_too_small_a_total(const std::string& call) {
  const Arrays<int> arrays({3, 50'000}, 0);
  const Buffer values(random_values<float>(arrays.end()));
  const Buffer<float> sums({0, 0});
  const warpfit::ragged wrong{arrays.buffer.data(), arrays.count, call == "scan" ? 0 : 9000};
  if (call == "reduce") warpfit::reduce(wrong, values.data(), sums.data(), Add(), 0);
  if (call == "scan") warpfit::inclusive_scan(wrong, values.data(), values.data(), Add());
  if (call == "sort") warpfit::sort(wrong, values.data(), values.data());
  return cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1;
}

int main(int count, char** words) {
  if (count == 3) {
    try {
      return fails_with_too_small_a_total(words[2]);
    } catch (const warpfit::error& error) {
      return error.code() == cudaErrorAssert ? 0 : 1;
    }
  }
  return run_tests(count, words, [&] {
    a_graph_can_be_copied_and_owns_its_memory();
    the_stream_may_end_first();
    a_plan_lasts_until_its_stream_is_done();
    for (const std::string call : {"reduce", "scan", "sort"})
      expect(std::system(("'" + std::string(words[0]) + "' --wrong-total " + call).c_str()) == 0,
             call + " fails with too small a total");
  });
}
