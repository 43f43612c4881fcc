#pragma once

#include "exec/affine.hpp"

// What an instruction makes of the steps of affine inputs. The base of its result is the instruction's own
// to compute.
namespace warpfit::exec {

enum class Rule : std::uint8_t {
  none,  // only inputs that are uniform give an affine result
  sum,   // of all inputs, of which a move or a conversion has one
  difference,
  product,  // of the first two, plus any third
  shift,
  comparison,
  split,  // as `none`, but it often takes a thread's index apart, so its result is worth a look
};

// These give false where the result's steps would be too large.
inline bool add_steps(Affine& result, const Affine& term) {
  result.steps += term.steps;
  result.span += term.span;
  return result.is_regular();
}

inline bool scale_steps(Affine& result, const Affine& scaled, std::uint64_t factor) {
  if (factor >= Affine::irregular || factor * scaled.span >= Affine::irregular) return false;
  result.steps = scaled.steps * static_cast<std::uint32_t>(factor);
  result.span = scaled.span * static_cast<std::uint32_t>(factor);
  return true;
}

// For regular inputs, of which the first is read as a `First`. `result` starts uniform.
template <Rule Kind, class Result, class First, class... Rest>
bool follow_steps(Affine& result, const Affine& a, const Rest&... rest) {
  if constexpr (sizeof(First) < 4 || Kind == Rule::none || Kind == Rule::split) {
    return false;
  } else if constexpr (Kind == Rule::comparison) {
    const Affine& b = (rest, ...);
    return a.rises<First>() && b.rises<First>() &&
           (a.highest<First>() < b.lowest<First>() || b.highest<First>() < a.lowest<First>());
  } else if constexpr (sizeof(Result) >= 4) {
    constexpr bool widens = sizeof(Result) > sizeof(First);
    const std::array<const Affine*, 1 + sizeof...(Rest)> in{&a, &rest...};
    if constexpr (Kind == Rule::sum) {
      return (!widens || a.rises<First>()) && (add_steps(result, a) && ... && add_steps(result, rest));
    } else if constexpr (Kind == Rule::difference) {
      return in[1]->is_uniform() && add_steps(result, a);
    } else if constexpr (Kind == Rule::shift) {
      const auto by = in[1]->template lowest<std::uint32_t>();
      if (!in[1]->is_uniform() || by >= 32 || std::uint64_t{a.span} << by >= Affine::irregular) return false;
      result.steps = a.steps << by;
      result.span = a.span << by;
      return true;
    } else {
      const Affine& scaled = *in[a.is_uniform() ? 1 : 0];
      const Affine& factor = *in[a.is_uniform() ? 0 : 1];
      const bool is_affine = factor.is_uniform() && (!widens || scaled.rises<First>()) &&
                             (scaled.is_uniform() || scale_steps(result, scaled, factor.lowest<First>()));
      return is_affine && (in.size() == 2 || add_steps(result, *in.back()));
    }
  }
  return false;
}

}  // namespace warpfit::exec
