#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

namespace warpfit {

std::string format_table(const std::vector<Row>& rows, std::string_view alignments, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const bool to_the_left = alignments[std::min(column, alignments.size() - 1)] == '<';
      line += fmt::format(fmt::runtime(to_the_left ? "{:<{}}  " : "{:>{}}  "), row[column], widths[column]);
    }
    text += boost::trim_right_copy(line) + "\n";
  }
  return text;
}

}  // namespace warpfit
