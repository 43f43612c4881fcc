#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpfit {

using Row = std::vector<std::string>;

// `alignments` has < or > for each column; its last stands for all further ones.
std::string format_table(const std::vector<Row>& rows, std::string_view alignments,
                         std::string_view indent = "  ");

}  // namespace warpfit
