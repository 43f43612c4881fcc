#include "numerics/factors.hpp"

#include <algorithm>
#include <cmath>

#include "support/interrupt.hpp"

namespace warpfit::numerics {
namespace {

void swap_rows(const Matrix& matrix, std::int64_t one, std::int64_t other) {
  for (std::int64_t column = 0; column < matrix.columns; ++column) {
    const double kept = matrix.at(one, column);
    matrix.set(one, column, matrix.at(other, column));
    matrix.set(other, column, kept);
  }
}

}  // namespace

// Eigen's own always pivots, and does not keep the order of its swaps.
int factor_lu(const Matrix& a, std::span<int> pivots) {
  int singular = 0;
  for (int step = 0; step < a.rows; ++step) {
    stop_if_overdue();
    if (!pivots.empty()) {
      int largest = step;
      for (int row = step + 1; row < a.rows; ++row)
        largest = std::abs(a.at(row, step)) > std::abs(a.at(largest, step)) ? row : largest;
      pivots[step] = largest + 1;
      swap_rows(a, step, largest);
    }
    const double pivot = a.at(step, step);
    if (pivot == 0 && singular == 0) singular = step + 1;
    for (int row = step + 1; pivot != 0 && row < a.rows; ++row) a.set(row, step, a.at(row, step) / pivot);
    for (int column = step + 1; column < a.rows; ++column) {
      const double upper = a.at(step, column);
      for (int row = step + 1; row < a.rows; ++row)
        a.set(row, column, a.at(row, column) - a.at(row, step) * upper);
    }
  }
  return singular;
}

bool solve_lu(const Matrix& factors, std::span<const int> pivots, bool is_transposed, const Matrix& b) {
  if (std::ranges::any_of(pivots, [&](int row) { return row < 1 || row > b.rows; })) return false;
  Matrix lower = factors;
  Matrix upper = factors;
  lower.part = Part::lower;
  lower.has_unit_diagonal = true;
  upper.part = Part::upper;
  if (is_transposed) {
    solve(1, upper.transposed(), b);
    solve(1, lower.transposed(), b);
    for (std::int64_t step = std::ssize(pivots) - 1; step >= 0; --step) swap_rows(b, step, pivots[step] - 1);
  } else {
    for (std::int64_t step = 0; step < std::ssize(pivots); ++step) swap_rows(b, step, pivots[step] - 1);
    solve(1, lower, b);
    solve(1, upper, b);
  }
  return true;
}

}  // namespace warpfit::numerics
