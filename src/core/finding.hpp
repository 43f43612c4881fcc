#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.hpp"
#include "core/source_line.hpp"

namespace warpfit {

// In the order of the names in finding.cpp.
enum class FindingId : std::uint8_t {
  invalid_launch,
  out_of_bounds,
  misaligned,
  index_overflow,
  race,
  uninitialized_read,
  unwritten_output,
  barrier_divergence,
  absent_lane,
  hang,
  division_by_zero,
  stack_overflow,
  stream_race,
  api_error,
  leak,
  first_nan,
  restrict_overlap,
  // From here on they are lost time, and no faults.
  partial_warp,
  idle_warps,
  underfilled,
  tail_wave,
  imbalance,
  low_occupancy,
  few_bytes_in_flight,
  block_start_bound,
  launch_bound,
  uncoalesced,
  bank_conflict,
  divergence,
  spills,
  launch_bounds_ignored,
  atomic_contention,
  double_precision,
  transfer_bound,
};

// "out-of-bounds".
std::string_view to_string(FindingId id);
std::optional<FindingId> finding_id_named(std::string_view name);
std::span<const std::string_view> fault_names();

enum class Severity : std::uint8_t { warning, error };

std::string_view to_string(Severity severity);

// A fix that is mechanical enough for a patch.
enum class Remedy : std::uint8_t { none, guard, round_up, barrier, wait_for_copy, wait_for_stream };

struct Finding {
  FindingId id{};
  Severity severity = Severity::error;
  std::string message{};
  std::string fix{};
  SourceLine place{};

  std::vector<SourceLine> callers{};  // of its place, the nearest first
  SourceLine library{};               // where it happened, if that is inside a toolkit header
  SourceLine other{};                 // the second access of a race, for example
  std::string other_role{};

  // The first thread that showed it, and where in memory.
  bool has_thread = false;
  Dim3 block{};
  Dim3 thread{};
  std::string buffer{};  // empty where there is none, and then no offset either
  std::int64_t offset = 0;

  Remedy remedy = Remedy::none;
  int length_parameter = -1;  // the kernel's that holds the buffer's length, for a guard

  bool is_error() const { return severity == Severity::error; }
};

bool has_error(const std::vector<Finding>& findings);

bool is_same_cause(const Finding& one, const Finding& other);

// Adds the finding unless its cause is known. True if that changed anything.
bool merge_finding(std::vector<Finding>& findings, Finding finding);

// What messages of one kind have in common.
std::string without_numbers(std::string message);

// For what a GPU reports, with no line or thread.
Finding illegal_address();
Finding misaligned_address();

}  // namespace warpfit
