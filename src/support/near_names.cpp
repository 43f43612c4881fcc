#include "support/near_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>
#include <utility>

namespace warpfit {
namespace {

// The fewest edits that turn `part` into some stretch of `text`.
std::size_t edits_to_find(const std::string& part, const std::string& text) {
  std::vector<std::size_t> row(text.size() + 1);
  for (const char letter : part) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = std::exchange(diagonal, row[at]) + (letter != text[at - 1] ? 1 : 0);
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return std::ranges::min(row);
}

}  // namespace

std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& names) {
  constexpr std::size_t most_shown = 4;
  // By the most letters in common, and then by the fewest left over.
  std::set<std::pair<std::pair<std::ptrdiff_t, std::size_t>, std::string>> ranked;
  for (const std::string& name : names) {
    std::string shorter = boost::to_lower_copy(std::string(wanted));
    std::string longer = boost::to_lower_copy(name);
    if (shorter.size() > longer.size()) shorter.swap(longer);
    const std::size_t edits = edits_to_find(shorter, longer);
    if (shorter.empty() || 3 * edits > shorter.size()) continue;
    ranked.emplace(
        std::pair(static_cast<std::ptrdiff_t>(2 * edits - shorter.size()), longer.size() - shorter.size()),
        name);
  }
  std::vector<std::string> near;
  for (const auto& [rank, name] : ranked) {
    if (near.size() < most_shown && rank.first == ranked.begin()->first.first) near.push_back(name);
  }
  return near.empty() ? "" : fmt::format(" Did you mean {}?", fmt::join(near, ", "));
}

}  // namespace warpfit
