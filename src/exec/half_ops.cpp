#include "exec/arithmetic.hpp"
#include "exec/halves.hpp"

// f16 and bf16, alone and in pairs. Each result is that of exact arithmetic, rounded once.
namespace warpfit::exec {
namespace {

enum Operation : std::uint8_t { add, sub, mul, fma, neg, abs, min, max, ex2, tanh };
constexpr std::array<std::string_view, 10> names{"add", "sub", "mul", "fma", "neg",
                                                 "abs", "min", "max", "ex2", "tanh"};
constexpr std::array<std::size_t, 10> inputs{2, 2, 2, 3, 1, 1, 2, 2, 1, 1};

// Rounds to odd, which a second rounding cannot tell from the exact sum.
template <class T>
T sticky_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  const T lost = (a - (sum - from_b)) + (b - from_b);
  // What is lost is NaN where the sum is not finite.
  const bool is_inexact = lost < 0 || lost > 0;
  const WordOf<T> towards_zero = to_word(sum) - ((lost < 0) != (sum < 0) ? 1 : 0);
  return is_inexact ? std::bit_cast<T>(towards_zero | 1) : sum;
}

double evaluate(Mode mode, const std::array<double, 3>& in) {
  switch (mode.choice) {
    case add: return sticky_sum(in[0], in[1]);
    case sub: return sticky_sum(in[0], -in[1]);
    case mul: return in[0] * in[1];
    case fma: return sticky_sum(in[0] * in[1], in[2]);
    case neg: return -in[0];
    case abs: return std::abs(in[0]);
    case ex2: return std::exp2(in[0]);
    case tanh: return std::tanh(in[0]);
    default: return extreme(mode.variant, in[0], in[1]);
  }
}

void compute_halves(const Op& op, const Frame& frame) {
  for (const int lane : Lanes{frame.lanes}) {
    U32 result = 0;
    for (int shift = 0; shift < 8 * op.mode.type.bytes(); shift += 16) {
      std::array<double, 3> in{};
      for (std::size_t index = 0; index < op.in.size(); ++index)
        in[index] =
            read_float(frame.get(op.in[index], lane) >> shift & 0xffff, op.mode.type, op.mode.flushes);
      result |= write_small_float(evaluate(op.mode, in), op.mode) << shift;
    }
    frame.set(op.out[0], lane, result);
  }
}

// A float has over twice their precision, so rounding a sum or a product twice changes nothing.
template <class Format, bool IsPair>
Compute decode_in_floats(const Op& op) {
  static constexpr auto each = [](const auto& compute, auto... words) {
    const U32 low = Format::write(compute(Format::read(words)...));
    return IsPair ? low | Format::write(compute(Format::read(words >> 16)...)) << 16 : low;
  };
  switch (op.mode.choice) {
    case add: return vectorised(op, [](Mode, U32 a, U32 b) { return each(std::plus(), a, b); });
    case sub: return vectorised(op, [](Mode, U32 a, U32 b) { return each(std::minus(), a, b); });
    case mul: return vectorised(op, [](Mode, U32 a, U32 b) { return each(std::multiplies(), a, b); });
    default: break;
  }
  // A product of bfloats may leave a float's range.
  if constexpr (std::is_same_v<Format, Half>) {
    if (op.mode.choice == fma)
      return vectorised(op, [](Mode, U32 a, U32 b, U32 c) {
        return each([](float x, float y, float z) { return sticky_sum(x * y, z); }, a, b, c);
      });
  }
  return nullptr;
}

template <class Format>
Compute decode_in_floats(const Op& op) {
  return op.mode.type.is_pair ? decode_in_floats<Format, true>(op) : decode_in_floats<Format, false>(op);
}

}  // namespace

Compute decode_half(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const std::size_t operation = std::ranges::find(names, spelling.name()) - names.begin();
  if (!op.mode.type.is_float() || op.mode.type.bits != 16 || operation == names.size() ||
      op.in.size() != inputs[operation] || op.out.size() != 1 ||
      !has_only(spelling, "rn ftz sat relu approx NaN xorsign abs"))
    return nullptr;
  op.mode.choice = operation;
  op.mode.variant = extreme_flags(spelling);
  const Compute quick = !has_no_modifier(op.mode)                ? nullptr
                        : op.mode.type.kind == ptx::Kind::bfloat ? decode_in_floats<Bfloat>(op)
                                                                 : decode_in_floats<Half>(op);
  return quick != nullptr ? quick : compute_halves;
}

}  // namespace warpfit::exec
