#include "core/finding.hpp"

#include <algorithm>
#include <array>

namespace warpfit {

namespace {

constexpr auto id_names = std::to_array<std::string_view>({"invalid-launch",
                                                           "out-of-bounds",
                                                           "misaligned",
                                                           "index-overflow",
                                                           "race",
                                                           "uninitialized-read",
                                                           "unwritten-output",
                                                           "barrier-divergence",
                                                           "absent-lane",
                                                           "hang",
                                                           "division-by-zero",
                                                           "stack-overflow",
                                                           "stream-race",
                                                           "api-error",
                                                           "leak",
                                                           "first-nan",
                                                           "restrict-overlap",
                                                           "partial-warp",
                                                           "idle-warps",
                                                           "underfilled",
                                                           "tail-wave",
                                                           "imbalance",
                                                           "low-occupancy",
                                                           "few-bytes-in-flight",
                                                           "block-start-bound",
                                                           "launch-bound",
                                                           "uncoalesced",
                                                           "bank-conflict",
                                                           "divergence",
                                                           "spills",
                                                           "launch-bounds-ignored",
                                                           "atomic-contention",
                                                           "double-precision",
                                                           "transfer-bound"});

static_assert(id_names.size() == static_cast<std::size_t>(FindingId::transfer_bound) + 1);

}  // namespace

std::string_view to_string(FindingId id) { return id_names.at(static_cast<std::size_t>(id)); }

std::optional<FindingId> finding_id_named(std::string_view name) {
  const auto* const found = std::ranges::find(id_names, name);
  if (found == id_names.end()) return std::nullopt;
  return static_cast<FindingId>(found - id_names.begin());
}

std::span<const std::string_view> fault_names() {
  return std::span(id_names).first(static_cast<std::size_t>(FindingId::partial_warp));
}

std::string_view to_string(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

bool has_error(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, &Finding::is_error);
}

bool is_same_cause(const Finding& one, const Finding& other) {
  const auto lines = [](const Finding& finding) {
    const bool has_two = finding.id == FindingId::race || finding.id == FindingId::stream_race;
    const SourceLine& second = has_two ? finding.other : finding.place;
    return std::minmax(finding.place, second);
  };
  // One line may be refused for several reasons.
  return one.id == other.id && lines(one) == lines(other) &&
         ((one.id != FindingId::invalid_launch && one.id != FindingId::api_error) ||
          without_numbers(one.fix) == without_numbers(other.fix));
}

bool merge_finding(std::vector<Finding>& findings, Finding finding) {
  const auto known =
      std::ranges::find_if(findings, [&](const Finding& other) { return is_same_cause(finding, other); });
  if (known != findings.end() && known->severity >= finding.severity) return false;
  (known == findings.end() ? findings.emplace_back() : *known) = std::move(finding);
  return true;
}

std::string without_numbers(std::string message) {
  std::erase_if(message, [](char letter) { return letter >= '0' && letter <= '9'; });
  return message;
}

Finding illegal_address() {
  return {FindingId::out_of_bounds, Severity::error, "the kernel made an illegal memory access",
          "guard each index by its buffer's length, and size shared memory in bytes"};
}

Finding misaligned_address() {
  return {FindingId::misaligned, Severity::error,
          "the kernel accessed an address that is not a multiple of the access size",
          "align the pointer before casting it to a wider type"};
}

}  // namespace warpfit
