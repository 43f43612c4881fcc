#include <cmath>

#include "analysis/checks/values.hpp"

// How taints pass through the tensor cores.
namespace warpfit::checks {

// A register that is written in part is trusted, as a value in memory is.
Taint Values::of_halves(Taint low, Taint high) const {
  const Taint taint = worse(low, high);
  return is_mild(taint) || (low != 0 && high != 0) ? taint : 0;
}

void Values::follow_transposition(const exec::Warp& warp, const exec::Op& op) {
  exec::PerLane<Taint> results{};
  for (const int lane : exec::Lanes{tainted_lanes(warp, op.in[0]) != 0 ? warp.frame.lanes : 0})
    results[lane] = of_halves(taint_of(warp, op.in[0], exec::transposed_from(lane, 0)),
                              taint_of(warp, op.in[0], exec::transposed_from(lane, 1)));
  for (const int lane : exec::Lanes{warp.frame.lanes})
    warps_[warp.index].set(warp.first_row + op.out[0].row, lane, results[lane]);
}

// By cell, or none if all are trusted.
std::vector<Taint> Values::taints_in(const exec::Warp& warp, const exec::Op& op,
                                     const exec::MatrixOperand& operand,
                                     const std::vector<std::uint32_t>& addresses) {
  const ptx::Fragment& fragment = operand.fragment;
  std::vector<Taint> taints;
  const auto set = [&](std::size_t cell, Taint taint) {
    taints.resize(fragment.rows() * fragment.columns());
    taints[cell] = after(op, taint);
  };
  if (operand.is_shared()) {
    for (std::size_t cell = 0; cell < addresses.size() && !in_factors_.empty(); ++cell) {
      if (const auto found = in_factors_.find(addresses[cell]); found != in_factors_.end())
        set(cell, found->second);
    }
    return taints;
  }
  const int in_register = fragment.elements_a_register();
  for (int index = 0; index < fragment.elements(); ++index) {
    const exec::Operand& source = op.in[operand.first + index / in_register];
    for (const int lane : exec::Lanes{tainted_lanes(warp, source)})
      set(operand.cells[index * exec::lane_count + lane], taint_of(warp, source, lane));
  }
  return taints;
}

// As for any other arithmetic, an infinity that the program put there only counts once it gives a NaN.
Taint Values::if_not_finite(const exec::Warp& warp, const exec::Op& op, const exec::Product& product,
                            int lane, int cell, Taint given) {
  const exec::Multiplication& form = op.matrix->multiplication;
  const double result = exec::element_value(product.d[cell], form.d.fragment.element);
  if (std::isfinite(result)) return 0;
  if (given != 0) return given;
  const auto explains = [&](std::uint64_t bits, const exec::MatrixOperand& operand) {
    const double value = exec::element_value(bits, operand.fragment.element);
    return std::isnan(value) || (std::isinf(value) && std::isinf(result));
  };
  const auto [m, n, k] = form.shape();
  bool is_given = explains(product.c[cell], form.c);
  for (int term = 0; term < k && !is_given; ++term)
    is_given =
        explains(product.a[cell / n * k + term], form.a) || explains(product.b[term * n + cell % n], form.b);
  return is_given
             ? 0
             : taint_for({Reason::Kind::not_finite, &op, warp.thread(lane), std::isnan(result) ? 1U : 0U});
}

void Values::on_product(const exec::Warp& warp, const exec::Op& op, const exec::Product& product) {
  const exec::Multiplication& form = op.matrix->multiplication;
  const auto [m, n, k] = form.shape();
  const std::vector<Taint> a = taints_in(warp, op, form.a, product.a_addresses);
  const std::vector<Taint> b = taints_in(warp, op, form.b, product.b_addresses);
  std::vector<Taint> sums = product.has_c ? taints_in(warp, op, form.c, {}) : std::vector<Taint>();
  in_factors_.clear();
  WarpTaints& taints = warps_[warp.index];
  if (a.empty() && b.empty() && sums.empty() && !product.has_non_finite) {
    for (const exec::Operand& output : op.out) taints.untaint(warp.first_row + output.row, warp.frame.lanes);
    return;
  }
  sums.resize(m * n);
  // An integer 0 makes the other factor irrelevant. A float does not, since the other may be a NaN.
  const auto add = [&](int cell, Taint taint, std::uint64_t other, bool is_other_tainted) {
    if (op.gives_float || form.counts_differences || other != 0 || is_other_tainted)
      sums[cell] = worse(sums[cell], taint);
  };
  for (int index = 0; index < std::ssize(a); ++index) {
    for (int column = 0, other = index % k * n; column < n && a[index] != 0; ++column, ++other)
      add(index / k * n + column, a[index], product.b[other], !b.empty() && b[other] != 0);
  }
  for (int index = 0; index < std::ssize(b); ++index) {
    for (int row = 0; row < m && b[index] != 0; ++row)
      add(row * n + index % n, b[index], product.a[row * k + index / n], false);
  }
  const int in_register = form.d.fragment.elements_a_register();
  for (int index = 0; index < form.d.fragment.registers(); ++index) {
    for (const int lane : exec::Lanes{warp.frame.lanes}) {
      const auto taint_at = [&](int part) {
        const int cell = form.d.cells[(index * in_register + part) * exec::lane_count + lane];
        const bool may_be_nan =
            op.gives_float && (sums[cell] == 0 || reasons_[sums[cell]].kind == Reason::Kind::not_finite);
        return !may_be_nan              ? sums[cell]
               : product.has_non_finite ? if_not_finite(warp, op, product, lane, cell, sums[cell])
                                        : Taint{0};
      };
      taints.set(warp.first_row + op.out[index].row, lane,
                 in_register == 1 ? taint_at(0) : of_halves(taint_at(0), taint_at(1)));
    }
  }
}

}  // namespace warpfit::checks
