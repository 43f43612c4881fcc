#include "report/shape_table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "report/table.hpp"

namespace warpfit {
namespace {

constexpr std::size_t most_rows = 7;
constexpr std::size_t most_columns = 7;

std::vector<Trial> fastest_first(const Tuning& tuning) {
  std::vector<Trial> passed;
  std::ranges::copy_if(tuning.trials, std::back_inserter(passed),
                       [](const Trial& trial) { return trial.verdict.passed(); });
  // The winner stands for its cell, even where another shape's single timing was luckier.
  std::ranges::stable_sort(
      passed, {}, [&](const Trial& trial) { return trial.shape == tuning.best ? 0 : trial.microseconds; });
  return passed;
}

// The best and the original, then the fastest powers of two.
std::vector<Dim3> blocks_to_show(const std::vector<Trial>& trials, const Shape& original) {
  std::set<Dim3> blocks;
  for (const Trial& trial : trials) {
    if (blocks.empty() || trial.shape == original) blocks.insert(trial.shape.block);
  }
  for (const Trial& trial : trials) {
    if (blocks.size() < most_rows && std::has_single_bit(volume(trial.shape.block)))
      blocks.insert(trial.shape.block);
  }
  std::vector<Dim3> sorted(blocks.begin(), blocks.end());
  std::ranges::stable_sort(sorted, {}, volume);
  return sorted;
}

std::string cell(const Trial& trial, const Tuning& tuning) {
  return fmt::format("{}{:.1f}", trial.shape == tuning.best ? "*" : "", trial.microseconds);
}

}  // namespace

std::string shape_table(const Device& device, const Launch& launch, const Tuning& tuning) {
  const std::vector<Trial> trials = fastest_first(tuning);
  if (trials.size() < 2) return "";
  const std::vector<Dim3> blocks = blocks_to_show(trials, launch.shape);
  if (!tuning.has_free_grid) {
    std::vector<Row> rows{{"block"}, {"grid"}, {"us"}};
    for (const Dim3& block : blocks) {
      const Trial& trial =
          *std::ranges::find(trials, block, [](const Trial& other) { return other.shape.block; });
      rows[0].push_back(to_string(block));
      rows[1].push_back(to_string(trial.shape.grid));
      rows[2].push_back(cell(trial, tuning));
    }
    return format_table(rows, "<>");
  }

  // A column holds the grids nearest to a power of four in waves, and shows the fastest of them.
  std::map<int, std::map<Dim3, const Trial*>> columns;
  for (const Trial& trial : trials) {
    const int column =
        static_cast<int>(std::lround(std::log2(fit_of(device, tuning.resources, trial.shape).waves) / 2));
    if (columns.size() < most_columns || columns.contains(column) || trial.shape == launch.shape)
      columns[column].try_emplace(trial.shape.block, &trial);
  }
  std::vector<Row> rows{{"us, block \\ waves"}};
  for (const auto& [column, cells] : columns)
    rows[0].push_back(fmt::format("~{}{}", column < 0 ? "1/" : "", 1ULL << 2 * std::abs(column)));
  for (const Dim3& block : blocks) {
    Row& row = rows.emplace_back(Row{to_string(block)});
    for (const auto& [column, cells] : columns)
      row.push_back(cells.contains(block) ? cell(*cells.at(block), tuning) : "");
    if (std::all_of(row.begin() + 1, row.end(), std::mem_fn(&std::string::empty))) rows.pop_back();
  }
  return format_table(rows, ">");
}

}  // namespace warpfit
