#include "ptx/fragments.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace warpfit::ptx {
namespace {

constexpr std::array<std::string_view, 13> element_names{"f16", "bf16", "tf32", "f32", "e4m3", "e5m2", "f64",
                                                         "s32", "s8",   "s4",   "u8",  "u4",   "b1"};

// Takes the lowest digit off a number.
int take_digit(int& number, int base) {
  const int digit = number % base;
  number /= base;
  return digit;
}

Cell turned(Cell cell, bool turns) { return turns ? Cell{cell.column, cell.row} : cell; }

}  // namespace

int bits_in(Element element) {
  constexpr std::array<int, element_names.size()> bits{16, 16, 32, 32, 8, 8, 64, 32, 8, 4, 8, 4, 1};
  return bits[static_cast<int>(element)];
}

std::vector<Element> elements_in(const Spelling& spelling) {
  std::vector<Element> elements;
  for (const std::string_view word : spelling.modifiers()) {
    if (const auto* const found = std::ranges::find(element_names, word); found != element_names.end())
      elements.push_back(static_cast<Element>(found - element_names.begin()));
  }
  return elements;
}

MatrixShape shape_in(const Spelling& spelling) {
  for (std::string_view word : spelling.modifiers()) {
    const auto take = [&](char letter, int& size) {
      if (!word.starts_with(letter)) return false;
      word.remove_prefix(std::from_chars(word.begin() + 1, word.end(), size).ptr - word.begin());
      return size > 0 && size <= 256;
    };
    if (MatrixShape shape; take('m', shape.m) && take('n', shape.n) && take('k', shape.k)) return shape;
  }
  return {};
}

bool Fragment::is_valid() const {
  const bool has_shape = shape.m == 16  ? shape.n % 8 == 0
                         : shape.m == 8 ? shape.n == 8 || shape.n == 32
                                        : shape.m == 32 && shape.n == 8;
  if (!has_shape || !std::has_single_bit(static_cast<unsigned>(shape.k))) return false;
  return matrix == Matrix::c ? bits_in(element) >= 16
                             : shape.k >= 4 * elements_a_register() && shape.k <= 16 * elements_a_register();
}

// Four lanes share a row of A or C, or a column of B. The shape m8n32 is the transpose of m32n8.
Cell Fragment::cell(int lane, int index) const {
  const bool is_turned = shape.m == 8 && shape.n == 32;
  const bool has_long_side = (is_turned ? matrix != Matrix::a : matrix != Matrix::b && shape.m > 8);
  const int run = matrix == Matrix::c ? 2 : elements_a_register();
  Cell cell{lane / 4, lane % 4 * run + take_digit(index, run)};
  if (has_long_side) cell.row += 8 * take_digit(index, 2);
  cell.column += 4 * run *
                 take_digit(index, (matrix != Matrix::c ? shape.k
                                    : is_turned         ? shape.m
                                                        : shape.n) /
                                       (4 * run));
  cell.row += (has_long_side ? 16 : 8) * index;
  return turned(cell, matrix == Matrix::b || (matrix == Matrix::c && is_turned));
}

std::optional<FragmentAccess> FragmentAccess::of(const Spelling& spelling) {
  const std::vector<Element> elements = elements_in(spelling);
  const int matrix = spelling.which({"a", "b", "c", "d"});
  if (elements.size() != 1 || matrix < 0) return std::nullopt;
  FragmentAccess access{{static_cast<Fragment::Matrix>(std::min(matrix, 2)), shape_in(spelling), elements[0]},
                        spelling.has("row")};
  const Fragment& fragment = access.fragment;
  if (!fragment.is_valid()) return std::nullopt;
  const int bits = bits_in(fragment.element);
  const int run = fragment.matrix == Fragment::Matrix::c ? 2 : fragment.elements_a_register();
  const bool is_along_memory = (fragment.cell(1, 0).row == 0) == access.is_row_major;
  if (bits < 8 && !is_along_memory) return std::nullopt;
  access.transposes = bits == 16 && !is_along_memory;
  if (is_along_memory || access.transposes) access.piece_elements = run;
  return access;
}

Cell FragmentAccess::start(int lane, int piece) const {
  const Cell cell = turned(fragment.cell(transposes ? 0 : lane, piece * piece_elements), !is_row_major);
  return transposes ? Cell{cell.row + lane / 4, cell.column + lane % 4 * 2} : cell;
}

}  // namespace warpfit::ptx
