#include "analysis/checks/copy_back.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace warpfit::checks {
namespace {

struct Gaps {
  std::uint64_t bytes = 0;
  std::uint64_t longest = 0;
  std::uint64_t first = 0;
  std::set<std::uint64_t> lengths{};  // the first few

  // A grid that falls short leaves gaps of one length for each axis. A triangle, say, leaves many.
  bool is_regular() const { return lengths.size() <= 3; }
};

Gaps find_gaps(const exec::WrittenBytes& written, const Area& area) {
  Gaps gaps;
  for (std::uint64_t row = 0; row < area.rows; ++row) {
    const std::uint64_t end = area.offset + row * area.pitch + area.width;
    for (std::uint64_t at = end - area.width; (at = written.find(false, at, end)) != end;) {
      if (gaps.bytes == 0) gaps.first = at;
      const std::uint64_t length = written.find(true, at, end) - at;
      gaps.bytes += length;
      gaps.longest = std::max(gaps.longest, length);
      if (gaps.is_regular()) gaps.lengths.insert(length);
      at += length;
    }
  }
  return gaps;
}

// Whether the kernel was told of this many elements, by one argument or as the product of two.
bool is_among(const std::vector<std::uint32_t>& arguments, std::uint64_t elements) {
  return std::ranges::any_of(arguments, [&](std::uint64_t one) {
    return one != 0 && elements % one == 0 &&
           (one == elements || std::ranges::count(arguments, elements / one) != 0);
  });
}

// Why the grid fell short, or nothing where the evidence is not there: a program may well fill part of a
// buffer, and copy all of it.
std::string fix_for_short_grid(const Output& output, std::uint64_t written, std::uint64_t missing) {
  const Shape& shape = output.shape;
  const std::uint32_t element = std::max(output.name.source.element_bytes, 1U);
  // A kernel that chooses what to write, as one that filters does, leaves uneven amounts.
  if (written == 0 || written % (shape.threads() * element) != 0 ||
      is_among(output.arguments, written / element))
    return "";
  // Rounding down loses less than one block's share, or whole rows of blocks in a grid that has rows.
  const bool is_rounded =
      missing < written / shape.blocks() || (shape.blocks() != shape.grid[0] && missing < written);
  if (!is_rounded && !is_among(output.arguments, (written + missing) / element)) return "";
  return fmt::format("the grid has only {}: {}", count_of(shape.threads(), "thread"),
                     is_rounded ? "round it up with (n + block - 1) / block, and guard the index"
                                : "size it by the data, or loop over the rest");
}

}  // namespace

std::optional<Finding> check_copy_back(const exec::Allocation& allocation, const Area& area,
                                       const Output* output) {
  const Gaps gaps = allocation.written.is_whole() ? Gaps{} : find_gaps(allocation.written, area);
  const std::uint64_t copied = area.width * area.rows;
  if (gaps.bytes == 0) return std::nullopt;
  if (output == nullptr) {
    Finding finding{FindingId::unwritten_output, Severity::warning,
                    fmt::format("{} of the {} copied to the host were never written", gaps.bytes,
                                count_of(copied, "byte")),
                    "copy only what was written, or fill the buffer first"};
    finding.offset = static_cast<std::int64_t>(gaps.first);
    return finding;
  }
  const std::uint32_t element = output->name.source.element_bytes;
  // Gaps within an element are a struct's padding.
  if (gaps.longest < element) return std::nullopt;

  const std::uint64_t written = copied - gaps.bytes;
  const std::string grid_fix = gaps.is_regular() ? fix_for_short_grid(*output, written, gaps.bytes) : "";
  const bool counts_elements = element != 0 && gaps.bytes % element == 0;
  Finding finding = output->place;
  finding.id = FindingId::unwritten_output;
  finding.severity = grid_fix.empty() ? Severity::warning : Severity::error;
  finding.message =
      fmt::format("{} of {}, from {} on, are copied to the host but were never written",
                  counts_elements ? count_of(gaps.bytes / element, "element") : count_of(gaps.bytes, "byte"),
                  output->name.title(), output->name.element_at(gaps.first));
  const bool is_of_wider_type =
      element != 0 && gaps.bytes == written && is_among(output->arguments, written / element);
  finding.fix = !grid_fix.empty() ? grid_fix
                : is_of_wider_type
                    ? fmt::format(
                          "the kernel wrote all the {} it was asked for, at {} bytes each, and the copy is "
                          "twice that: check that both sides use the same type",
                          count_of(written / element, "element"), element)
                    : "if the host reads them, write them too; if not, copy only what was written";
  if (grid_fix.find("round it up") != std::string::npos) finding.remedy = Remedy::round_up;
  finding.buffer = output->name.label();
  finding.offset = static_cast<std::int64_t>(gaps.first);
  return finding;
}

}  // namespace warpfit::checks
