#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace warpfit {

// Calls work(item, lane) for each item on up to `lanes` threads, and passes exceptions on.
template <class Work>
void parallel_for(std::size_t items, std::size_t lanes, const Work& work) {
  std::atomic<std::size_t> next{0};
  std::vector<std::future<void>> running;
  for (std::size_t lane = 0; lane < std::min(items, std::max<std::size_t>(lanes, 1)); ++lane) {
    running.push_back(std::async(std::launch::async, [&, lane] {
      for (std::size_t item = next++; item < items; item = next++) work(item, lane);
    }));
  }
  for (auto& lane : running) lane.get();
}

}  // namespace warpfit
