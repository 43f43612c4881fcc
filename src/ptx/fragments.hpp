#pragma once

#include "ptx/spelling.hpp"

// How the matrices of tensor cores lie in the registers of a warp. For wmma that is undocumented, and is as
// on an H100.
namespace warpfit::ptx {

enum class Element : std::uint8_t { f16, bf16, tf32, f32, e4m3, e5m2, f64, s32, s8, s4, u8, u4, b1 };

int bits_in(Element element);
// In the order of the spelling.
std::vector<Element> elements_in(const Spelling& spelling);

// A has m rows and k columns, and B has k rows and n columns.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
};

// All 0 where there is none.
MatrixShape shape_in(const Spelling& spelling);

struct Cell {
  int row;
  int column;
};

// The part of a matrix that each lane holds.
struct Fragment {
  enum class Matrix : std::uint8_t { a, b, c };

  Matrix matrix;
  MatrixShape shape;
  Element element;

  bool is_valid() const;
  int rows() const { return matrix == Matrix::b ? shape.k : shape.m; }
  int columns() const { return matrix == Matrix::a ? shape.k : shape.n; }
  int elements() const { return rows() * columns() / 32; }
  int elements_a_register() const { return element == Element::f64 ? 1 : 32 / bits_in(element); }
  int registers() const { return elements() / elements_a_register(); }
  Cell cell(int lane, int index) const;
};

// wmma.load or wmma.store, as the plain accesses that it becomes.
struct FragmentAccess {
  static std::optional<FragmentAccess> of(const Spelling& spelling);

  int pieces() const { return fragment.elements() / piece_elements; }
  int piece_bytes() const { return piece_elements * bits_in(fragment.element) / 8; }
  int usual_stride() const { return is_row_major ? fragment.columns() : fragment.rows(); }
  // As memory has it: the rows of the result are a stride apart.
  Cell start(int lane, int piece) const;

  Fragment fragment;
  bool is_row_major;
  int piece_elements = 1;
  bool transposes = false;  // each register, as movmatrix does
};

}  // namespace warpfit::ptx
