#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

// The arithmetic behind the calls of GPU libraries. Only the .cpp files here see Eigen, which is slow to
// compile.
namespace warpfit::numerics {

enum class Number : std::uint8_t { f16, bf16, f32, f64, s8, s32 };

std::size_t bytes_of(Number type);

// What is stored of a square matrix. The rest is 0, or the mirror image.
enum class Part : std::uint8_t { whole, lower, upper };

// A vector is a matrix of one column.
struct Matrix {
  double at(std::int64_t row, std::int64_t column = 0) const;
  void set(std::int64_t row, std::int64_t column, double value) const;
  Matrix transposed() const;

  std::byte* data = nullptr;
  Number type = Number::f32;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t row_step = 1;  // in elements
  std::int64_t column_step = 0;
  Part part = Part::whole;
  bool is_symmetric = false;
  bool has_unit_diagonal = false;  // which is not stored
};

// Changes an element of a result before it is rounded. It may be empty.
using Epilogue = std::function<double(std::int64_t row, std::int64_t column, double value)>;

// D = alpha * A * B + beta * C. C may be D, and is not read where beta is 0; nor are A and B where alpha is.
void multiply(double alpha, const Matrix& a, const Matrix& b, double beta, const Matrix& c, const Matrix& d,
              unsigned cores, const Epilogue& epilogue);

// B becomes the solution of A * X = alpha * B, where A is triangular.
void solve(double alpha, const Matrix& a, const Matrix& b);

}  // namespace warpfit::numerics
