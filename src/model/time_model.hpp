#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/speeds.hpp"

// How long a launch takes. docs/model.md gives the same on one page.
namespace warpfit {

inline constexpr int sector_bytes = 32;
inline constexpr int line_bytes = 128;

// Steps of a warp that must follow each other.
struct Chain {
  double cycles = 0;
  double waits = 0;  // for L2 or DRAM

  Chain operator+(const Chain& other) const { return {cycles + other.cycles, waits + other.waits}; }
  Chain operator*(double factor) const { return {cycles * factor, waits * factor}; }
  bool operator<(const Chain& other) const {
    constexpr double usual_wait = 600;
    return cycles + usual_wait * waits < other.cycles + usual_wait * other.waits;
  }
};

// What a whole launch asks of a GPU.
struct Work {
  double issue_slots = 0;
  double double_slots = 0;
  double special_slots = 0;  // for reciprocals, roots, conversions and the like
  double tensor_cycles = 0;  // of an H100's SM
  double l1_cycles = 0;      // shared memory's too
  double l2_sectors = 0;
  double written_lines = 0;
  double dram_bytes = 0;
  double scattered_reads = 0;
  double hottest_atomics = 0;  // on the one slot that gets the most
  double dram_share = 1;       // of the waits
  double lines_a_request = 1;
  double idle_blocks = 0;  // that write nothing and pass nothing on
  Chain chain{};           // of the slowest warp of a mean block
  Chain longest{};         // of any block
  // The work of consecutive runs of blocks, in any unit. Empty where all are alike.
  std::vector<float> shares{};
};

// How its blocks fit.
struct Residency {
  std::uint64_t blocks;
  int warps;  // a block
  int blocks_per_sm;
  int sms;

  std::uint64_t wave() const { return std::uint64_t{1} * blocks_per_sm * sms; }
};

// What one resource alone would take.
struct Term {
  std::string_view name;
  double microseconds;
  bool is_throughput = false;  // of a memory or of the arithmetic
};

struct Prediction {
  double microseconds = 0;
  double block_microseconds = 0;  // how long a mean block holds its slot
  std::vector<Term> terms{};      // the largest first
};

Prediction predict(const Speeds& speeds, const Work& work, const Residency& residency);

// A block, or a run of blocks, in one of the GPU's slots. Slot p is on SM p % sms.
struct BlockInterval {
  std::uint32_t slot;
  double start;  // as fractions of the whole
  double end;
};

// Where there are more waves than this, each interval stands for several blocks.
std::vector<BlockInterval> timeline(const Speeds& speeds, const Work& work, const Residency& residency,
                                    int most_waves);

}  // namespace warpfit
