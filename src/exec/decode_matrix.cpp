#include <algorithm>
#include <span>

#include "exec/decode_effects.hpp"
#include "exec/tensor_core.hpp"

namespace warpfit::exec {
namespace {

using ptx::Element;
using Family = Multiplication::Family;
using Matrix = ptx::Fragment::Matrix;

bool is_held_in(std::span<const Operand> operands, std::size_t first, const ptx::Fragment& fragment) {
  const int words = fragment.element == Element::f64 ? 2 : 1;
  return first + fragment.registers() <= operands.size() &&
         std::ranges::all_of(operands.subspan(first, fragment.registers()), [&](const Operand& operand) {
           return !operand.is_register() || operand.words == words;
         });
}

bool place_in_registers(MatrixOperand& operand, const Operands& operands, std::size_t first) {
  const ptx::Fragment& fragment = operand.fragment;
  operand.first = first;
  for (int index = 0; index < fragment.elements(); ++index) {
    for (int lane = 0; lane < lane_count; ++lane) {
      const ptx::Cell cell = fragment.cell(lane, index);
      operand.cells.push_back(static_cast<std::uint16_t>(cell.row * fragment.columns() + cell.column));
    }
  }
  return is_held_in({operands.data(), operands.size()}, first, fragment);
}

bool has_known_types(const Multiplication& form) {
  const Element a = form.a.fragment.element;
  const Element c = form.c.fragment.element;
  const Element d = form.d.fragment.element;
  const auto is_single_or_half = [](Element sum) { return sum == Element::f32 || sum == Element::f16; };
  if (ptx::bits_in(a) != ptx::bits_in(form.b.fragment.element)) return false;
  if (a >= Element::f64) return a != Element::s32 && c == d && d == (a == Element::f64 ? a : Element::s32);
  return a != Element::f32 && form.shape().k * ptx::bits_in(a) <= 256 && is_single_or_half(c) &&
         is_single_or_half(d);
}

bool place_for_warp(Multiplication& form, const Op& op) {
  const auto registers = [&](const MatrixOperand& factor) {
    return form.family == Family::wmma && factor.fragment.element == Element::f16
               ? 8
               : factor.fragment.registers();
  };
  return place_in_registers(form.a, op.in, 0) && place_in_registers(form.b, op.in, registers(form.a)) &&
         place_in_registers(form.c, op.in, form.b.first + registers(form.b));
}

// After C come A or its descriptor, B's descriptor, whether C counts, the signs, and the transpositions.
bool place_for_warpgroup(Multiplication& form, const Op& op) {
  const Element factor = form.a.fragment.element;
  const bool has_signs = factor < Element::f64;
  const bool may_transpose = ptx::bits_in(factor) == 16;
  const std::size_t for_shared_a = op.out.size() + 3 + (has_signs ? 2 : 0) + (may_transpose ? 2 : 0);
  const bool is_a_shared = op.in.size() == for_shared_a;
  if (!place_in_registers(form.c, op.in, 0) || form.shape().k * ptx::bits_in(factor) != 256 ||
      ptx::bits_in(factor) < 8)
    return false;
  form.a.first = op.out.size();
  form.b.first = form.a.first + (is_a_shared ? 1 : 4);
  if (!is_a_shared && (op.in.size() != for_shared_a + (may_transpose ? 2 : 3) ||
                       !place_in_registers(form.a, op.in, form.a.first)))
    return false;
  const ptx::Value* const last = &op.source->in[form.b.first + 1];
  form.negates = has_signs && static_cast<int>(last[1].bits) != static_cast<int>(last[2].bits);
  form.a.is_transposed = may_transpose && is_a_shared && last[3].bits != 0;
  form.b.is_transposed = may_transpose && op.source->in.back().bits != 0;
  return true;
}

Action decode_multiplication(Op& op, const ptx::Spelling& spelling) {
  const Family family = spelling.name() == "mma"    ? Family::mma
                        : spelling.name() == "wmma" ? Family::wmma
                                                    : Family::wgmma;
  ptx::MatrixShape shape = ptx::shape_in(spelling);
  std::vector<Element> types = ptx::elements_in(spelling);
  if (types.size() == 2) types = {types[0], Element::f16, Element::f16, types[1]};
  // Each warp of the four has a quarter of the rows.
  if (family == Family::wgmma && types.size() == 3) {
    types.push_back(types[0]);
    shape.m /= 4;
  }
  // Sparse and scaled forms.
  if (types.size() != 4 || spelling.text.find(".sp") != std::string_view::npos ||
      spelling.text.find("::") != std::string_view::npos)
    return Action::unsupported;
  Multiplication form{family,
                      {{Matrix::a, shape, types[1]}},
                      {{Matrix::b, shape, types[2]}},
                      {{Matrix::c, shape, types[3]}},
                      {{Matrix::c, shape, types[0]}},
                      op.mode.rounding,
                      spelling.has("satfinite"),
                      false,
                      spelling.has("xor")};
  if (!form.a.fragment.is_valid() || !has_known_types(form) || !place_in_registers(form.d, op.out, 0) ||
      !(family == Family::wgmma ? place_for_warpgroup(form, op) : place_for_warp(form, op)))
    return Action::unsupported;
  if (family == Family::wgmma) {
    op.agent = Agent::warpgroup;
    op.bytes = 16;
    op.mode.type = {ptx::Kind::bits, static_cast<std::uint8_t>(ptx::bits_in(types[1]))};
  }
  op.gives_float = types[0] != Element::s32;
  op.matrix = std::make_shared<MatrixForm>(MatrixForm{std::move(form)});
  return Action::multiply;
}

MatrixForm form_of(const ptx::FragmentAccess& access) {
  MatrixForm form{.element_bits = ptx::bits_in(access.fragment.element)};
  form.loads_rows = access.fragment.matrix != Matrix::c && access.piece_bytes() == 4 &&
                    access.usual_stride() * form.element_bits >= 128;
  for (int piece = 0; piece < access.pieces(); ++piece) {
    for (int lane = 0; lane < lane_count; ++lane) form.starts.push_back(access.start(lane, piece));
  }
  return form;
}

}  // namespace

Action decode_matrix(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  if (spelling.name() == "movmatrix")
    return op.in.size() == 1 && op.out.size() == 1 ? Action::transpose : Action::unsupported;
  if (spelling.name() == "mma" || spelling.which({"mma", "mma_async"}) >= 0)
    return decode_multiplication(op, spelling);
  op.space = spelling.space();
  op.bytes = 16;
  if (spelling.name() == "wmma")
    op.matrix = std::make_shared<MatrixForm>(form_of(*ptx::FragmentAccess::of(spelling)));
  return Action::locate;
}

}  // namespace warpfit::exec
