#include "numerics/sparse.hpp"

#include <algorithm>

#include "support/interrupt.hpp"

namespace warpfit::numerics {
namespace {

using Entry = SparseMatrix::Entry;

// The entries must be sorted.
auto row_of(const SparseMatrix& matrix, std::int64_t row) {
  return std::ranges::equal_range(matrix.entries, row, {}, &Entry::row);
}

const Entry* entry_at(const SparseMatrix& matrix, std::int64_t row, std::int64_t column) {
  const auto found = std::ranges::lower_bound(matrix.entries, Entry{row, column, 0});
  return found != matrix.entries.end() && found->row == row && found->column == column ? &*found : nullptr;
}

void sort_entries(SparseMatrix& matrix) {
  if (!std::ranges::is_sorted(matrix.entries)) std::ranges::sort(matrix.entries);
}

}  // namespace

SparseMatrix SparseMatrix::transposed() const {
  SparseMatrix turned = *this;
  for (Entry& entry : turned.entries) std::swap(entry.row, entry.column);
  turned.part = part == Part::lower ? Part::upper : Part::lower;
  return turned;
}

void multiply(double alpha, const SparseMatrix& a, const Matrix& b, double beta, const Matrix& c) {
  for (std::int64_t column = 0; column < c.columns; ++column) {
    stop_if_overdue();
    std::vector<double> sums(c.rows);
    for (const Entry& entry : a.entries)
      sums[entry.row] += a.values.at(entry.index) * b.at(entry.column, column);
    for (std::int64_t row = 0; row < c.rows; ++row)
      c.set(row, column, alpha * sums[row] + (beta == 0 ? 0 : beta * c.at(row, column)));
  }
}

void solve(double alpha, SparseMatrix a, const Matrix& x, const Matrix& y) {
  sort_entries(a);
  for (std::int64_t step = 0; step < y.rows; ++step) {
    const std::int64_t row = a.part == Part::lower ? step : y.rows - 1 - step;
    double rest = alpha * x.at(row);
    double diagonal = 0;
    for (const Entry& entry : row_of(a, row)) {
      if (entry.column == row) {
        diagonal = a.values.at(entry.index);
      } else if ((entry.column < row) == (a.part == Part::lower)) {
        rest -= a.values.at(entry.index) * y.at(entry.column);
      }
    }
    y.set(row, 0, a.has_unit_diagonal ? rest : rest / diagonal);
  }
}

std::int64_t factor_ilu0(SparseMatrix a, std::int64_t side) {
  sort_entries(a);
  const auto value_of = [&](const Entry* entry) { return entry != nullptr ? a.values.at(entry->index) : 0; };
  std::int64_t singular = -1;
  for (std::int64_t row = 0; row < side; ++row) {
    stop_if_overdue();
    for (const Entry& lower : row_of(a, row)) {
      if (lower.column >= row) break;
      a.values.set(lower.index, 0, value_of(&lower) / value_of(entry_at(a, lower.column, lower.column)));
      for (const Entry& upper : row_of(a, lower.column)) {
        if (const Entry* const own = upper.column > lower.column ? entry_at(a, row, upper.column) : nullptr)
          a.values.set(own->index, 0, value_of(own) - value_of(&lower) * value_of(&upper));
      }
    }
    if (singular < 0 && value_of(entry_at(a, row, row)) == 0) singular = row;
  }
  return singular;
}

}  // namespace warpfit::numerics
