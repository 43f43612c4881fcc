#include "exec/tensor_core.hpp"

#include <span>

#include "exec/floats.hpp"
#include "exec/non_finite.hpp"

namespace warpfit::exec {
namespace {

using ptx::Element;

// Columns are summed this many at a time, so that it becomes vector code.
constexpr int strip = 8;
constexpr int longest_sum = 32;
constexpr int widest_matrix = 256;
// No sum is aligned to less.
constexpr int least_exponent = -133;
constexpr int exponent_of_zero = -1000;

FloatFormat format_for(Element element) {
  switch (element) {
    case Element::f16: return half_format;
    case Element::bf16: return bfloat_format;
    case Element::e4m3: return {4, 3, false};
    case Element::e5m2: return {5, 2};
    default: return single_format;
  }
}

// tf32 loses its low bits.
U32 used_bits(Element element) { return element == Element::tf32 ? ~0x1fffU : ~0U; }

// Each is significand * 2^exponent. A subnormal keeps its format's least exponent, as in the hardware.
template <int Count>
struct Unpacked {
  // Says whether any is not finite.
  bool assign(std::span<const U64> elements, Element element, FloatFormat format) {
    const U32 used = used_bits(element);
    const U32 implicit = 1U << format.fraction_bits;
    const U32 first_special = format.has_infinity ? format.nan() + 1 - implicit : format.nan();
    const int bias = (1 << (format.exponent_bits - 1)) - 1;
    const float unit = 1 / static_cast<float>(implicit);
    const U32 sign = format.sign();
    U32 largest = 0;
    for (std::size_t index = 0; index < elements.size(); ++index) {
      const U32 bits = static_cast<U32>(elements[index]) & used;
      const U32 size = bits & (sign - 1);
      const auto field = static_cast<int>(size >> format.fraction_bits);
      const float magnitude =
          static_cast<float>(static_cast<int>((size & (implicit - 1)) | (field != 0 ? implicit : 0))) * unit;
      significands[index] = (bits & sign) != 0 ? -magnitude : magnitude;
      exponents[index] = size == 0 ? exponent_of_zero : std::max(field, 1) - bias;
      largest = std::max(largest, size);
    }
    return largest >= first_special;
  }

  std::array<float, Count> significands;
  std::array<int, Count> exponents;
};

// Of a value in [-4, 4), shifted left by up to 25 places or right by any number.
int truncated(float significand, int shift) {
  return static_cast<int>(significand * std::bit_cast<float>(std::max(127 + shift, 0) << 23));
}

// One pass through the hardware's adder, for some of the k terms of each sum. The exact products and C are
// aligned to the largest exponent among them, cut to so many fraction bits, and summed exactly.
struct FusedSum {
  Element a;
  Element b;
  Element sum;
  int fraction_bits = 25;
  // It takes the terms whose number, under this mask, is `phase`.
  int term_mask = 0;
  int phase = 0;
};

U64 round_sum(double sum, const FusedSum& pass) {
  if (pass.sum == Element::f16) {
    const U32 bits = narrow(sum, half_format, Rounding::nearest);
    return bits == half_format.sign() ? 0 : bits;
  }
  // Towards zero, but what is too large becomes infinite.
  const int dropped = 23 - std::min(23, pass.fraction_bits);
  const double cut = std::abs(sum) < 0x1p-126 ? std::trunc(sum * 0x1p149) * 0x1p-149
                                              : std::bit_cast<double>(std::bit_cast<U64>(sum) >> 29 << 29);
  return to_word(canonical(static_cast<float>(cut) + 0.F)) >> (std::isnan(sum) ? 0 : dropped)
                                                                  << (std::isnan(sum) ? 0 : dropped);
}

double plain_sum(const Multiplication& form, const FusedSum& pass, const Product& product, int row,
                 int column) {
  const auto [m, n, k] = form.shape();
  double sum = 0;
  for (int term = 0; term < k; ++term) {
    if ((term & pass.term_mask) == pass.phase)
      sum += element_value(product.a[row * k + term], pass.a) *
             element_value(product.b[term * n + column], pass.b);
  }
  return (form.negates ? -sum : sum) + element_value(product.d[row * n + column], pass.sum);
}

// D holds what is added, and then the result.
void add_fused(const Multiplication& form, const FusedSum& pass, Product& product) {
  const auto [m, n, k] = form.shape();
  Unpacked<longest_sum * 32> a;
  Unpacked<longest_sum * widest_matrix> b;
  Unpacked<16 * widest_matrix> c;
  bool has_special = a.assign(product.a, pass.a, format_for(pass.a));
  has_special |= b.assign(product.b, pass.b, format_for(pass.b));
  has_special |= c.assign(product.d, pass.sum, format_for(pass.sum));
  for (int index = 0; index < m * k; ++index) {
    if (form.negates) a.significands[index] = -a.significands[index];
    if ((index & pass.term_mask) != pass.phase) a.exponents[index] = exponent_of_zero;
  }
  for (int cell = 0; cell < m * n; cell += strip) {
    const int row = cell / n;
    const int column = cell % n;
    std::array<int, strip> largest;
    for (int each = 0; each < strip; ++each)
      largest[each] = std::max(c.exponents[cell + each], least_exponent);
    for (int term = 0; term < k; ++term) {
      const int* const exponents = &b.exponents[term * n + column];
      for (int each = 0; each < strip; ++each)
        largest[each] = std::max(largest[each], a.exponents[row * k + term] + exponents[each]);
    }
    // Sixteen products fit in 32 bits, and C does not fit beside them.
    std::array<int, strip> products{};
    for (int term = 0; term < k; ++term) {
      const float factor = a.significands[row * k + term];
      const int shift = a.exponents[row * k + term] + pass.fraction_bits;
      for (int each = 0; each < strip; ++each)
        products[each] += truncated(factor * b.significands[term * n + column + each],
                                    shift + b.exponents[term * n + column + each] - largest[each]);
    }
    for (int each = 0; each < strip; ++each) {
      const int added = truncated(c.significands[cell + each],
                                  c.exponents[cell + each] + pass.fraction_bits - largest[each]);
      const auto unit =
          std::bit_cast<double>(static_cast<U64>(1023 + largest[each] - pass.fraction_bits) << 52);
      const double special = has_special ? plain_sum(form, pass, product, row, column + each) : 0;
      product.d[cell + each] = round_sum(
          std::isfinite(special) ? (static_cast<double>(products[each]) + added) * unit : special, pass);
    }
  }
}

void convert(std::vector<U64>& elements, Element from, Element to) {
  for (U64& bits : elements) bits = narrow(element_value(bits, from), format_for(to), Rounding::nearest);
}

// mma.sync has no fp8 in hardware. It takes two passes in f16, and then adds C as any other float.
void multiply_by_halves(const Multiplication& form, Product& product) {
  const Element sum = form.d.fragment.element;
  Product halves{product.a, product.b, {}, std::vector<U64>(product.c.size()), {}, {}};
  convert(halves.a, form.a.fragment.element, Element::f16);
  convert(halves.b, form.b.fragment.element, Element::f16);
  for (const int phase : {0, 2}) add_fused(form, {Element::f16, Element::f16, sum, 25, 2, phase}, halves);
  for (std::size_t cell = 0; cell < halves.d.size(); ++cell)
    product.d[cell] =
        narrow(element_value(halves.d[cell], sum) + element_value(product.c[cell], form.c.fragment.element),
               format_for(sum), Rounding::nearest);
}

void multiply_floats(const Multiplication& form, Product& product) {
  const Element given = form.c.fragment.element;
  const Element wanted = form.d.fragment.element;
  FusedSum pass{form.a.fragment.element, form.b.fragment.element, given == wanted ? given : Element::f32};
  if (ptx::bits_in(pass.a) == 8) {
    if (form.family != Multiplication::Family::wgmma) return multiply_by_halves(form, product);
    pass.fraction_bits = 13;
  }
  if (given != pass.sum) convert(product.d, given, pass.sum);
  if (form.family == Multiplication::Family::wmma && pass.a == Element::tf32) {
    pass.term_mask = 4;
    add_fused(form, pass, product);
    pass.phase = 4;
  }
  add_fused(form, pass, product);
  if (wanted != pass.sum) convert(product.d, pass.sum, wanted);
}

// A chain of fused multiply-adds.
void multiply_doubles(const Multiplication& form, Product& product) {
  const auto [m, n, k] = form.shape();
  const HostRounding rounding(form.rounding);
  for (int cell = 0; cell < m * n; ++cell) {
    auto sum = from_word<double>(product.d[cell]);
    for (int term = 0; term < k; ++term) {
      const auto a = from_word<double>(product.a[cell / n * k + term]);
      const auto b = from_word<double>(product.b[term * n + cell % n]);
      sum = canonical(std::fma(a, b, sum), a, sum, b);
    }
    product.d[cell] = to_word(sum);
  }
}

// The bit that counts as negative, or 0.
int sign_bit_of(Element element) {
  return element == Element::s8 || element == Element::s4 ? 1 << (ptx::bits_in(element) - 1) : 0;
}

void multiply_integers(const Multiplication& form, Product& product) {
  const auto [m, n, k] = form.shape();
  const int a_sign = sign_bit_of(form.a.fragment.element);
  const int b_sign = sign_bit_of(form.b.fragment.element);
  for (int row = 0; row < m; ++row) {
    std::array<int, widest_matrix> sums;
    std::fill_n(sums.begin(), n, 0);
    for (int term = 0; term < k; ++term) {
      const int a = (static_cast<int>(product.a[row * k + term]) ^ a_sign) - a_sign;
      for (int column = 0; column < n; ++column) {
        const int b = (static_cast<int>(product.b[term * n + column]) ^ b_sign) - b_sign;
        sums[column] += form.counts_differences ? a ^ b : a * b;
      }
    }
    for (int column = 0; column < n; ++column) {
      U64& cell = product.d[row * n + column];
      const S64 sum = S64{static_cast<S32>(cell)} + sums[column];
      cell = static_cast<U32>(form.saturates ? std::clamp<S64>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

}  // namespace

double element_value(U64 bits, Element element) {
  if (element == Element::f64) return from_word<double>(bits);
  return widen(static_cast<U32>(bits) & used_bits(element), format_for(element));
}

void multiply_add(const Multiplication& form, Product& product) {
  const Element sum = form.d.fragment.element;
  product.d = product.c;
  product.has_non_finite = false;
  if (sum == Element::s32) return multiply_integers(form, product);
  sum == Element::f64 ? multiply_doubles(form, product) : multiply_floats(form, product);
  const U64 infinity = infinity_of(ptx::Type{ptx::Kind::ieee, static_cast<std::uint8_t>(ptx::bits_in(sum))});
  product.has_non_finite =
      std::ranges::count_if(product.d, [&](U64 bits) { return (bits & infinity) == infinity; }) != 0;
}

}  // namespace warpfit::exec
