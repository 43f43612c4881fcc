#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/source_line.hpp"
#include "model/time_model.hpp"

namespace warpfit {

// What the warps of a whole launch did, at one instruction or on one line. An `ideal` is the least that the
// same bytes could take.
struct Counts {
  double instructions = 0;
  double lanes = 0;
  double issue_slots = 0;
  double double_slots = 0;
  double atomics = 0;  // requests, to global memory
  double divergent_branches = 0;
  double diverged_slots = 0;  // that lanes sat out after a branch here

  double requests = 0;  // to global memory
  double wasteful_requests = 0;
  double bytes = 0;
  double lines = 0;
  double sectors = 0;
  double ideal_sectors = 0;
  double request_cycles = 0;
  double ideal_request_cycles = 0;
  double l2_sectors = 0;
  double written_lines = 0;
  double scattered_reads = 0;  // sectors, among l2_sectors, of requests that span more than L2 holds

  double shared_requests = 0;
  double wavefronts = 0;
  double ideal_wavefronts = 0;
  double local_cycles = 0;

  void add(const Counts& other, double weight = 1);
};

// Half of the spills are stores, of a word a lane, which go through to L2.
inline constexpr double spilled_sectors_a_request = 2;

struct LineCounts {
  SourceLine place;
  Counts counts;
};

// The instructions at one place that use one array in one way, and either all do so well or all badly.
struct AccessCounts {
  std::vector<SourceLine> places;        // its line, then the calls that lead there
  std::string_view kind;                 // "load", "store" or "atomic"
  std::string array;                     // empty where unknown
  int argument = -1;                     // that points to the array, if any does
  std::optional<std::int64_t> stride{};  // the bytes from one lane to the next, where they are always as many
  std::uint32_t bytes = 0;               // of one lane
  Counts counts{};
};

// A launch as the CPU counted it.
struct Profile {
  Work work{};
  Counts total{};
  std::vector<LineCounts> lines{};
  std::vector<AccessCounts> accesses{};
  std::uint64_t blocks_counted = 0;  // the others are taken to be like these; 0 where only the time is known
  double thread_instructions = 0;
  bool is_surveyed = false;  // every block's work is known

  double idle_warps = 0;       // in the blocks that are not idle
  Chain mean_chain{};          // of the warps that work
  double bytes_in_flight = 0;  // that a warp asks for between two waits
  double heaviest_share = 1;   // of any block, over the mean
  SourceLine heaviest_line{};  // where that block spends the most
  double effort = 0;           // of running all of it on the CPU, in plain warp instructions
  bool is_uneven = false;      // where it was not surveyed: the sampled blocks differ in their work
  bool reads_grid_size = false;
  bool loads_a_length = false;  // and holds an index against it, as code for arrays of uneven length does

  double spill_requests = 0;  // estimated, since the spills of registers are not in PTX
};

}  // namespace warpfit
