#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace warpfit::ptx {

// A sum of products of numbered symbols, with coefficients that wrap as registers do.
struct Polynomial {
  using Product = std::vector<std::uint32_t>;  // sorted

  static Polynomial constant(std::int64_t value) {
    return value == 0 ? Polynomial{} : Polynomial{{{Product{}, static_cast<std::uint64_t>(value)}}};
  }
  static Polynomial symbol(std::uint32_t number) { return {{{Product{number}, 1}}}; }

  void add(const Product& product, std::uint64_t coefficient) {
    terms[product] += coefficient;
    if (terms[product] == 0) terms.erase(product);
  }

  Polynomial operator+(Polynomial other) const {
    for (const auto& [product, coefficient] : terms) other.add(product, coefficient);
    return other;
  }

  Polynomial operator*(const Polynomial& other) const {
    Polynomial result;
    for (const auto& [left, left_coefficient] : terms) {
      for (const auto& [right, right_coefficient] : other.terms) {
        Product product;
        std::ranges::merge(left, right, std::back_inserter(product));
        result.add(product, left_coefficient * right_coefficient);
      }
    }
    return result;
  }

  Polynomial operator-(const Polynomial& other) const { return *this + other * constant(-1); }

  bool holds(std::uint32_t number) const {
    return std::ranges::any_of(terms,
                               [&](const auto& term) { return std::ranges::count(term.first, number) != 0; });
  }

  std::map<Product, std::uint64_t> terms;
};

}  // namespace warpfit::ptx
