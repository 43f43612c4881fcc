#pragma once

#include <vector>

#include "numerics/matrix.hpp"

// Eigen's sparse types are not used, since these work in place on values of any type and in any order.
namespace warpfit::numerics {

struct SparseMatrix {
  struct Entry {
    std::int64_t row;
    std::int64_t column;
    std::int64_t index;  // of its value

    auto operator<=>(const Entry&) const = default;
  };

  SparseMatrix transposed() const;

  std::vector<Entry> entries;
  Matrix values;
  // These two are for solving, which passes over what lies outside the part.
  Part part = Part::lower;
  bool has_unit_diagonal = false;
};

// C = alpha * A * B + beta * C. C is not read where beta is 0.
void multiply(double alpha, const SparseMatrix& a, const Matrix& b, double beta, const Matrix& c);

// The vector y becomes the solution of A * y = alpha * x. It may be x.
void solve(double alpha, SparseMatrix a, const Matrix& x, const Matrix& y);

// The values become those of the incomplete factors L and U, with no fill-in. Gives the first row whose pivot
// is 0 or missing, or else -1.
std::int64_t factor_ilu0(SparseMatrix a, std::int64_t side);

}  // namespace warpfit::numerics
