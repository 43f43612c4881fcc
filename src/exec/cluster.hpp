#pragma once

#include <deque>

#include "exec/block.hpp"

namespace warpfit::exec {

// Runs one cluster after another. Its blocks take turns on one core, and keep their shared memory until all
// have ended. In a launch without clusters, each block is one.
class Cluster {
 public:
  Cluster(const Job& job, Attempt& attempt, ObserverFactory& factory);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // `rank` is the cluster's place in the order of running.
  void start(std::uint64_t rank);
  // Until it has finished, which gives true, or some of it waits for other blocks and nothing else can run.
  bool run();

  int size() const { return size_; }
  std::uint64_t rank() const { return rank_; }
  std::deque<Block>& blocks() { return blocks_; }
  const std::deque<Block>& blocks() const { return blocks_; }
  // How often its barrier has opened.
  std::uint32_t phase() const { return phase_; }
  std::uint64_t warp_instructions() const;
  // Whether the last run did anything but repeat itself.
  bool has_progressed() const { return has_progressed_; }
  [[noreturn]] void stop_in_loop(Stop::Reason reason) const { waiting_->stop_in_loop(reason); }

 private:
  friend class Block;

  void open_if_complete();
  void open(bool is_stuck);

  const Job& job_;
  int size_;
  std::deque<Block> blocks_;
  std::uint64_t rank_ = 0;
  std::uint32_t phase_ = 0;
  bool has_arrivals_ = false;
  bool has_progressed_ = false;
  const Block* waiting_ = nullptr;
};

}  // namespace warpfit::exec
