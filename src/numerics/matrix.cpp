#include "numerics/matrix.hpp"

#include <Eigen/Core>

#include "exec/floats.hpp"
#include "support/arithmetic.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace warpfit::numerics {
namespace {

template <class T>
T read(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class T>
void write(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

bool is_outside(Part part, std::int64_t row, std::int64_t column) {
  return part == Part::lower ? row < column : part == Part::upper && row > column;
}

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
Dense<T> dense(const Matrix& matrix) {
  return Dense<T>::NullaryExpr(matrix.rows, matrix.columns, [&](Eigen::Index row, Eigen::Index column) {
    return static_cast<T>(matrix.at(row, column));
  });
}

// The panels have one width for any number of cores, so that the sums do too.
template <class T, class Finish>
void multiply_as(const Matrix& a, const Matrix& b, unsigned cores, const Finish& finish) {
  constexpr std::int64_t width = 256;
  const Dense<T> left = dense<T>(a);
  const Dense<T> right = dense<T>(b);
  const auto panel = [&](std::size_t number, std::size_t /*core*/) {
    stop_if_overdue();
    const std::int64_t first = static_cast<std::int64_t>(number) * width;
    Dense<T> sums(a.rows, std::min(width, b.columns - first));
    sums.noalias() = left * right.middleCols(first, sums.cols());
    for (Eigen::Index column = 0; column < sums.cols(); ++column) {
      for (Eigen::Index row = 0; row < sums.rows(); ++row) finish(row, first + column, sums(row, column));
    }
  };
  b.columns <= width ? panel(0, 0) : parallel_for(divide_up(b.columns, width), cores, panel);
}

}  // namespace

std::size_t bytes_of(Number type) { return std::array{2U, 2U, 4U, 8U, 1U, 4U}[static_cast<int>(type)]; }

Matrix Matrix::transposed() const {
  Matrix turned = *this;
  std::swap(turned.rows, turned.columns);
  std::swap(turned.row_step, turned.column_step);
  if (part != Part::whole) turned.part = part == Part::lower ? Part::upper : Part::lower;
  return turned;
}

double Matrix::at(std::int64_t row, std::int64_t column) const {
  if (has_unit_diagonal && row == column) return 1;
  if (is_outside(part, row, column)) {
    if (!is_symmetric) return 0;
    std::swap(row, column);
  }
  const std::byte* const place =
      data + (row * row_step + column * column_step) * static_cast<std::int64_t>(bytes_of(type));
  switch (type) {
    case Number::f16: return exec::widen(read<std::uint16_t>(place), exec::half_format);
    case Number::bf16: return exec::widen(read<std::uint16_t>(place), exec::bfloat_format);
    case Number::f32: return read<float>(place);
    case Number::f64: return read<double>(place);
    case Number::s8: return read<std::int8_t>(place);
    default: return read<std::int32_t>(place);
  }
}

void Matrix::set(std::int64_t row, std::int64_t column, double value) const {
  if (is_outside(part, row, column)) return;
  std::byte* const place =
      data + (row * row_step + column * column_step) * static_cast<std::int64_t>(bytes_of(type));
  switch (type) {
    case Number::f16:
      return write<std::uint16_t>(place, exec::narrow(value, exec::half_format, exec::Rounding::nearest));
    case Number::bf16:
      return write<std::uint16_t>(place, exec::narrow(value, exec::bfloat_format, exec::Rounding::nearest));
    case Number::f32: return write(place, static_cast<float>(value));
    case Number::f64: return write(place, value);
    case Number::s8: return write(place, static_cast<std::int8_t>(std::llrint(value)));
    default: return write(place, static_cast<std::int32_t>(std::llrint(value)));
  }
}

void multiply(double alpha, const Matrix& a, const Matrix& b, double beta, const Matrix& c, const Matrix& d,
              unsigned cores, const Epilogue& epilogue) {
  const auto finish = [&](std::int64_t row, std::int64_t column, double sum) {
    const double value = beta == 0 ? alpha * sum : alpha * sum + beta * c.at(row, column);
    d.set(row, column, epilogue ? epilogue(row, column, value) : value);
  };
  Matrix left = a;
  Matrix right = b;
  if (alpha == 0) left.columns = right.rows = 0;
  const bool is_wide = d.type == Number::f64 || d.type == Number::s32;
  is_wide ? multiply_as<double>(left, right, cores, finish) : multiply_as<float>(left, right, cores, finish);
}

// Column by column, since Eigen's solver for whole matrices is slow to compile.
void solve(double alpha, const Matrix& a, const Matrix& b) {
  const Dense<double> triangle = dense<double>(a);
  const Dense<double> sides = dense<double>(b);
  for (Eigen::Index column = 0; column < sides.cols(); ++column) {
    stop_if_overdue();
    Eigen::VectorXd side = alpha * sides.col(column);
    a.part == Part::lower ? triangle.triangularView<Eigen::Lower>().solveInPlace(side)
                          : triangle.triangularView<Eigen::Upper>().solveInPlace(side);
    for (Eigen::Index row = 0; row < side.size(); ++row) b.set(row, column, side[row]);
  }
}

}  // namespace warpfit::numerics
