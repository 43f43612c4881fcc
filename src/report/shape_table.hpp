#pragma once

#include "report/report.hpp"

namespace warpfit {

// The fastest shapes that passed, by block and by waves. A kernel whose grid is not free has one column.
struct ShapeGrid {
  std::vector<std::string> titles;
  std::vector<std::pair<Dim3, std::vector<std::optional<Trial>>>> rows;  // none where too few passed
};

ShapeGrid shape_grid(const Device& device, const Launch& launch, const Tuning& tuning, std::size_t most_rows,
                     std::size_t most_columns);

// The same, small enough for a terminal.
std::string shape_table(const Device& device, const Launch& launch, const Tuning& tuning);

}  // namespace warpfit
