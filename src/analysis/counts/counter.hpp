#pragma once

#include <map>

#include "analysis/counts/requests.hpp"
#include "analysis/counts/scoreboard.hpp"
#include "core/profile.hpp"
#include "exec/block.hpp"

namespace warpfit::counts {

// The addresses that one instruction reached in global memory.
struct Reach {
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t last = 0;
};

// Where the accesses of one instruction go.
struct Aim {
  void add(const Aim& other);

  std::uint64_t address = ~std::uint64_t{0};  // the lowest of a first lane
  // From its first lane to the next.
  std::int64_t least_stride = INT64_MAX;
  std::int64_t most_stride = INT64_MIN;
  const ptx::Object* shared = nullptr;
};

struct HotSpot {
  double atomics = 0;
  double blocks = 0;
  std::uint64_t last_block = ~std::uint64_t{0};
};

// What some blocks did together.
struct Tally {
  explicit Tally(std::size_t op_count) : ops(op_count), reaches(op_count), aims(op_count) {}

  void add(const Tally& other);

  std::vector<Counts> ops;
  std::vector<Reach> reaches;
  std::vector<Aim> aims;
  std::map<std::uint64_t, HotSpot> hot_spots;
  double blocks = 0;
  double idle_blocks = 0;
  double idle_warps = 0;
  double working_warps = 0;
  double instructions = 0;
  double thread_instructions = 0;
  double squared_instructions = 0;  // summed by block
  Chain block_chains;
  Chain warp_chains;  // of those that work
  Chain longest;
};

// Counts every instruction and access of the blocks that it sees. Nothing carries over between blocks, so the
// sums do not depend on which core ran which.
class Counter final : public exec::Observer {
 public:
  Counter(exec::Block& block, const std::vector<Cost>& costs, double l2_bytes, Tally& tally);

  void on_block_start() override;
  void on_block_end() override;
  void on_instruction(const exec::Warp& warp, const exec::Op& op) override;
  void on_access(const exec::Warp& warp, const exec::Access& access) override;
  void on_opening(int barrier, bool is_stuck) override;
  void on_cluster_opening(bool is_stuck) override { on_opening(0, is_stuck); }

 private:
  struct WarpState {
    Scoreboard scoreboard;
    const exec::Op* last_split = nullptr;
    bool works = false;
    std::uint32_t lines_fetched = 0;
  };

  struct CachedLine {
    LineUse use;
    std::uint64_t block;
    std::uint32_t warp = 0;
    std::uint32_t used_at = 0;  // in that warp's fetches
    Chain arrival{};
  };

  void count_global(const exec::Warp& warp, const exec::Access& access, Counts& counts);
  void count_bulk(const exec::Access& access, Counts& counts);
  int fetch(const exec::Warp& warp, const exec::Op& op, const LineUse& use);

  exec::Block& block_;
  const std::vector<Cost>& costs_;
  double l2_bytes_;
  std::uint32_t lines_a_warp_;  // its part of L1
  Tally& tally_;
  std::vector<WarpState> warps_;
  std::vector<bool> follows_stores_;  // by op
  std::vector<CachedLine> l1_;
};

}  // namespace warpfit::counts
