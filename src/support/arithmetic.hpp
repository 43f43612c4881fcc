#pragma once

#include <type_traits>

namespace warpfit {

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> unit) {
  return divide_up(value, unit) * unit;
}

template <class T>
constexpr T round_down(T value, std::type_identity_t<T> unit) {
  return value / unit * unit;
}

}  // namespace warpfit
