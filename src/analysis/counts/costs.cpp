#include "analysis/counts/costs.hpp"

#include <algorithm>

#include "exec/tensor_core.hpp"

namespace warpfit::counts {
namespace {

using exec::Action;

constexpr Cost free_of_charge{0, 0, 0, 0};

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

Cost of_floats(const ptx::Spelling& spelling, bool is_double) {
  const std::string_view name = spelling.name();
  if (!is_among(name, {"div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"})) {
    // These become modifiers of the instruction that uses them.
    if (is_among(name, {"neg", "abs"})) return free_of_charge;
    return is_double ? Cost{1, 1, 0, 8} : Cost{};
  }
  if (is_double) return {16, 8, 1, 100};
  // Exact results take Newton steps, and subnormal operands are scaled.
  if (!spelling.has("approx") && !spelling.has("full")) return {10, 0, 1, 55};
  return spelling.has("ftz") ? Cost{1, 0, 1, 20} : Cost{4, 0, 1, 32};
}

Cost of_integers(const exec::Op& op) {
  const std::string_view name = op.source->spelling.name();
  const bool is_wide = op.mode.type.bits == 64;
  if (is_among(name, {"div", "rem"})) return {is_wide ? 30.F : 20.F, 0, 3, 130};
  if (is_among(name, {"popc", "clz", "bfind", "brev"})) return {1, 0, 1, 20};
  // An address takes one wide multiply-add, for which the addition pays.
  if (op.source->spelling.has("wide") && name == "mul") return free_of_charge;
  if (!is_wide) return {};
  return is_among(name, {"mul", "mad"}) ? Cost{4, 0, 0, 12} : name == "shl" ? Cost{0.5} : Cost{1.5, 0, 0, 6};
}

Cost of_computation(const exec::Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const exec::Mode& mode = op.mode;
  if (is_among(spelling.name(), {"mov", "cvta"}) || mode.type.kind == ptx::Kind::predicate)
    return free_of_charge;
  if (spelling.name() == "cvt") {
    if (!mode.type.is_float() && !mode.source.is_float()) return {0.5, 0, 0, 2};
    return mode.type.bits == 16 || mode.source.bits == 16 ? Cost{} : Cost{1, 0, 1, 16};
  }
  return mode.type.is_float() && spelling.name() != "selp" ? of_floats(spelling, mode.type.bits == 64)
                                                           : of_integers(op);
}

Cost of_multiplication(const exec::Multiplication& form) {
  const auto [m, n, k] = form.shape();
  const bool is_warpgroups = form.family == exec::Multiplication::Family::wgmma;
  const ptx::Element factor = form.a.fragment.element;
  const int bits = !is_warpgroups && (factor == ptx::Element::e4m3 || factor == ptx::Element::e5m2)
                       ? 16
                       : ptx::bits_in(factor);
  // The unit is m16n8k16 of f16, which takes wgmma one cycle.
  const float units = static_cast<float>(m * n * k * bits) / (16 * 8 * 16 * 16);
  if (is_warpgroups) return {1, 0, 0, 4 * units, units};
  const float cycles = units * (bits != 64 ? 1.5F : m == 8 ? 8.F : 4.F);
  return {std::max(units, 1.F), 0, 0, 27 + 4 * cycles, cycles};
}

Cost cost_of(const exec::Op& op) {
  switch (op.action) {
    case Action::compute:
    case Action::index:
    case Action::column:
    case Action::divide: return of_computation(op);
    case Action::special:
      return exec::choice_of<exec::Special>(op) == exec::Special::block_size ||
                     exec::choice_of<exec::Special>(op) == exec::Special::grid_size
                 ? free_of_charge
                 : Cost{1, 0, 0, 20};
    case Action::load:
      // Instructions take their operands straight from the constant bank.
      if (!op.in[0].is_register() && (op.space == ptx::Space::param || op.space == ptx::Space::constant))
        return free_of_charge;
      return {1, 0, 0, 30};
    case Action::atomic: return {1, 0, 0, 60};
    case Action::exchange: return op.mode.variant != 0 ? free_of_charge : Cost{1, 0, 0, 25};
    case Action::multiply: return of_multiplication(op.matrix->multiplication);
    case Action::fetch: return {1, 0, 0, 90};
    case Action::locate:
    case Action::transpose: return free_of_charge;
    case Action::branch: return op.source->is_guard ? free_of_charge : Cost{};
    case Action::frame_address: return free_of_charge;
    default: return {};
  }
}

}  // namespace

std::vector<Cost> costs_of(const exec::Program& program) {
  std::vector<Cost> costs;
  for (const exec::Op& op : program.ops) {
    // What lowering put before an instruction, such as an address's offset, is part of it.
    // The pieces of a matrix are each an access.
    if (!costs.empty() && (&op - 1)->source->ordinal == op.source->ordinal &&
        (&op - 1)->action != Action::load && (&op - 1)->action != Action::store)
      costs.back() = free_of_charge;
    costs.push_back(cost_of(op));
  }
  return costs;
}

}  // namespace warpfit::counts
