#pragma once

#include <span>

#include "numerics/matrix.hpp"

namespace warpfit::numerics {

// A square matrix becomes its factors L and U. Step i swaps row i with row pivots[i], counted from 1, unless
// there are no pivots. Gives the first step whose pivot is 0, likewise, or else 0.
int factor_lu(const Matrix& a, std::span<int> pivots);

// B becomes the solution of A * X = B, or that with A transposed, from the factors of A. False, with B as it
// was, where a pivot names no row.
bool solve_lu(const Matrix& factors, std::span<const int> pivots, bool is_transposed, const Matrix& b);

}  // namespace warpfit::numerics
