#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace warpfit::exec {

// Thrown by a block that runs beside others, once the order of blocks turns out to matter.
struct OrderMatters {};

// Lets blocks that run side by side finish one after another, by rank, as in OpenMP's `ordered`.
class Turns {
 public:
  explicit Turns(std::uint64_t first_rank) : rank_(first_rank) {}

  void await(std::uint64_t rank) const {
    constexpr int spins_before_yield = 256;
    for (int spins = 0; rank_.load(std::memory_order_acquire) != rank; ++spins) {
      if (is_abandoned_.load(std::memory_order_relaxed)) throw OrderMatters{};
      if (spins > spins_before_yield) std::this_thread::yield();
    }
  }
  void pass_on() { rank_.fetch_add(1, std::memory_order_release); }
  void abandon() { is_abandoned_ = true; }
  bool is_abandoned() const { return is_abandoned_; }

 private:
  std::atomic<std::uint64_t> rank_;
  std::atomic<bool> is_abandoned_ = false;
};

}  // namespace warpfit::exec
