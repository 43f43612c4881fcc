#pragma once

#include "exec/op.hpp"
#include "ptx/fragments.hpp"

// The arithmetic of tensor cores, with the bits of an H100.
namespace warpfit::exec {

// Where an instruction finds one of its matrices.
struct MatrixOperand {
  ptx::Fragment fragment;
  std::size_t first = 0;               // among the op's inputs: its first register, or its descriptor
  std::vector<std::uint16_t> cells{};  // in the matrix, by element and lane; none for a descriptor
  bool is_transposed = false;          // in shared memory

  bool is_shared() const { return cells.empty(); }
};

// D = A * B + C, for one warp.
struct Multiplication {
  enum class Family : std::uint8_t { mma, wmma, wgmma };

  const ptx::MatrixShape& shape() const { return a.fragment.shape; }

  Family family;
  MatrixOperand a, b, c, d;
  Rounding rounding = Rounding::nearest;  // of f64
  bool saturates = false;
  bool negates = false;
  bool counts_differences = false;  // of single bits, where the other way counts those that both have
};

// What the spelling of a matrix instruction says.
struct MatrixForm {
  Multiplication multiplication{};
  // For wmma.load and wmma.store: where each piece starts, by piece and lane.
  std::vector<ptx::Cell> starts{};
  int element_bits = 0;
  bool loads_rows = false;  // from shared memory, as ldmatrix does
};

// The bits of each element, row by row.
struct Product {
  std::vector<std::uint64_t> a, b, c, d;
  // For a matrix in shared memory, the address of each element.
  std::vector<std::uint32_t> a_addresses, b_addresses;
  bool has_c = true;
  bool has_non_finite = false;  // in D
};

// The lane from which movmatrix takes a half of this lane's result.
constexpr int transposed_from(int lane, int half) { return (lane % 4 * 2 + half) * 4 + lane / 8; }

// Within each `width` bytes, pieces of 16 change places according to the row of 128 bytes that they lie in.
constexpr std::uint32_t swizzled(std::uint32_t address, std::uint32_t width, std::uint32_t base_row = 0) {
  return address ^ (address / 128 - base_row) % (width / 16) * 16;
}

// Fills in D.
void multiply_add(const Multiplication& form, Product& product);

double element_value(std::uint64_t bits, ptx::Element element);

}  // namespace warpfit::exec
