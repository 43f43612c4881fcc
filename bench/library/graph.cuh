#pragma once

#include <warpfit/error.cuh>

#include <functional>
#include <memory>

// Captures what enqueue(stream) does, and returns a call that launches it.
template <class Enqueue>
std::function<void()> as_graph(Enqueue enqueue) {
  const auto check = [](cudaError_t code) { warpfit::detail::check(code, "use a graph"); };
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&runnable, graph));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  return [check, owned = std::shared_ptr<CUgraphExec_st>(runnable, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(owned.get(), nullptr));
  };
}
