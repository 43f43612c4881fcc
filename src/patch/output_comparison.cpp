#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <regex>

#include "patch/comparison.hpp"
#include "replay/element.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

using Lines = std::vector<std::string_view>;

Lines sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

// Numbers, and the text between them with no spaces, since timings are padded to a width. Text comes first
// and last.
std::vector<std::string> split_at_numbers(std::string_view line) {
  static const std::regex number(R"(0x[0-9a-f]{1,16}|-?[0-9]{1,400}(\.[0-9]{1,400})?([eE][-+]?[0-9]{1,4})?)");
  std::vector<std::string> parts(std::cregex_token_iterator(line.begin(), line.end(), number, {-1, 0}), {});
  for (std::string& part : parts)
    std::erase_if(part, [](char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; });
  if (parts.size() % 2 == 0) parts.emplace_back();
  return parts;
}

// A coarse timing may be the same in two runs of the original, and a patch is meant to change it.
bool is_timing(const std::string& before, const std::string& after, bool trusts_words) {
  static const std::regex unit(
      R"(^[(\[]?((m|u|n|milli|micro|nano)?s(ec(ond)?s?)?\b|[kmgt]i?(b|flop|op)s?(/s|ps)|[kmgt]flop))");
  static const std::regex word(
      "time|took|elapsed|seconds|duration|latency|speedup|bandwidth|throughput|flops|flop/s|b/s");
  constexpr std::size_t reach = 48;
  return std::regex_search(boost::to_lower_copy(after.substr(0, reach)), unit) ||
         (trusts_words &&
          std::regex_search(
              boost::to_lower_copy(before.substr(before.size() - std::min(reach, before.size()))), word));
}

bool is_within_rounding(const std::string& expected, const std::string& actual, double tolerance,
                        bool may_be_from_kernel) {
  const double value = std::strtod(expected.c_str(), nullptr);
  const double gap = std::abs(std::strtod(actual.c_str(), nullptr) - value) - tolerance * std::abs(value);
  const std::size_t point = expected.find('.');
  // %g prints many floats as integers. True ones that the host read back have been compared bit for bit.
  if (point == std::string::npos) return gap <= 0 && !may_be_from_kernel;
  const std::size_t exponent = std::min(expected.find_first_of("eE"), expected.size());
  const double last_digit =
      std::pow(10.0, (exponent < expected.size() ? std::stod(expected.substr(exponent + 1)) : 0) -
                         static_cast<double>(exponent - point - 1));
  return gap <= 1.01 * last_digit;
}

bool agrees(std::string_view original, std::string_view repeat, std::string_view changed,
            const Allowance& allowance) {
  if (changed == original || changed == repeat) return true;
  const auto [expected, again, actual] =
      std::array{split_at_numbers(original), split_at_numbers(repeat), split_at_numbers(changed)};
  if (again.size() != expected.size()) return true;
  if (actual.size() != expected.size()) return false;
  const double tolerance = allowance.tolerance >= 0 ? allowance.tolerance : default_tolerance(Element::f32);
  for (std::size_t part = 0; part < expected.size(); ++part) {
    if (actual[part] == expected[part] || again[part] != expected[part]) continue;
    if (part % 2 == 0) return false;
    const bool is_rounding = allowance.reorders && tolerance > 0 &&
                             is_within_rounding(expected[part], actual[part], tolerance, allowance.prints);
    // A row of a table of timings names no unit, and a coarse one stands beside one that varies.
    const bool is_in_row = !allowance.prints && again != expected &&
                           expected[part].find('.') != std::string::npos && expected[part + 1].empty() &&
                           (part > 1 ? expected[part - 1].empty() : expected.size() > 3);
    if (!is_rounding && !is_in_row && !is_timing(expected[part - 1], expected[part + 1], !allowance.prints))
      return false;
  }
  return true;
}

std::string difference_in(const Lines& original, const Lines& repeat, const Lines& changed,
                          const Allowance& allowance) {
  if (original.size() != repeat.size()) {
    Lines steady;
    std::ranges::set_intersection(sorted(original), sorted(repeat), std::back_inserter(steady));
    return std::ranges::includes(sorted(changed), steady) ? "" : "its output lacks lines";
  }
  if (original.size() != changed.size())
    return fmt::format("it prints {} lines in place of {}", changed.size(), original.size());
  for (std::size_t line = 0; line < original.size(); ++line) {
    if (!agrees(original[line], repeat[line], changed[line], allowance))
      return fmt::format(R"(it prints "{:.60}" in place of "{:.60}")", changed[line], original[line]);
  }
  return "";
}

std::size_t count_differing(const Lines& one, const Lines& other) {
  std::size_t count = 0;
  for (std::size_t line = 0; line < std::min(one.size(), other.size()); ++line)
    count += one[line] != other[line] ? 1 : 0;
  return count;
}

}  // namespace

Comparison compare_outputs(const Runs& runs, const Allowance& allowance) {
  for (const auto stream : {&Trace::output, &Trace::errors}) {
    if (runs.changed.*stream == runs.original.*stream) continue;
    Lines original = lines_in(runs.original.*stream);
    Lines repeat = lines_in(runs.repeat.*stream);
    Lines changed = lines_in(runs.changed.*stream);
    // Threads print in any order. Line by line, all of that would pass for noise.
    if (count_differing(sorted(original), sorted(repeat)) < count_differing(original, repeat)) {
      for (Lines* lines : {&original, &repeat, &changed}) std::ranges::sort(*lines);
    }
    if (std::string difference = difference_in(original, repeat, changed, allowance); !difference.empty())
      return {std::move(difference)};
  }
  return {};
}

}  // namespace warpfit
