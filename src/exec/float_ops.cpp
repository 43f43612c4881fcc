#include <cfenv>
#include <cfloat>

#include "exec/arithmetic.hpp"
#include "exec/floats.hpp"

namespace warpfit::exec {
namespace {

constexpr ptx::Type f32{ptx::Kind::ieee, 32};

struct Scratch {
  std::array<Row, 8> rows;
  std::array<Affine, 8> forms;
};

// Runs the plain form for these lanes, in registers of its own.
Frame run_plain(const Op& op, const Frame& frame, Mask lanes, Scratch& own) {
  const Op& inner = *op.inner;
  const bool flushes =
      op.mode.flushes && (op.mode.source.kind == ptx::Kind::none ? op.mode.type : op.mode.source) == f32;
  Frame scratch = frame;
  scratch.registers = {own.rows.data(), own.forms.data()};
  for (std::size_t index = 0; index < op.in.size(); ++index) {
    for (const int lane : Lanes{lanes}) {
      U64 bits = frame.get(op.in[index], lane);
      if (flushes)
        bits = flush_subnormal(to_word(canonical(from_word<float>(static_cast<U32>(bits)))), single_format);
      scratch.set(inner.in[index], lane, bits);
    }
  }
  const HostRounding rounding(op.mode.rounding);
  inner.compute(inner, scratch);
  return scratch;
}

// A result that only rounds up to the smallest normal number is flushed too.
U32 flushed(const Op& op, const Frame& frame, int lane, U32 bits) {
  if (std::abs(from_word<float>(bits)) != FLT_MIN) return flush_subnormal(bits, single_format);
  Scratch own;
  std::feclearexcept(FE_UNDERFLOW);
  run_plain(op, frame, lane_bit(lane), own);
  return std::fetestexcept(FE_UNDERFLOW) != 0 ? bits & single_format.sign() : bits;
}

void apply_modifiers(const Op& op, const Frame& frame) {
  const Op& inner = *op.inner;
  Scratch own;
  const Frame scratch = run_plain(op, frame, frame.lanes, own);
  for (const int lane : Lanes{frame.lanes}) {
    U64 bits = scratch.get(inner.out[0], lane);
    if (op.mode.type == f32) {
      if (op.mode.flushes) bits = flushed(op, frame, lane, static_cast<U32>(bits));
      if (op.mode.saturates) bits = to_word(clamp_to_unit(from_word<float>(static_cast<U32>(bits))));
    } else if (op.mode.saturates) {
      bits = to_word(clamp_to_unit(from_word<double>(bits)));
    }
    frame.set(op.out[0], lane, bits);
  }
}

// These are exact to within rounding, which is closer than the hardware comes.
Compute decode_approximate(const Op& op, std::string_view name) {
  if (name == "sin") return one_by_one(op, [](Mode, float a) { return canonical(std::sin(a)); });
  if (name == "cos") return one_by_one(op, [](Mode, float a) { return canonical(std::cos(a)); });
  if (name == "lg2") return one_by_one(op, [](Mode, float a) { return canonical(std::log2(a)); });
  if (name == "ex2") return one_by_one(op, [](Mode, float a) { return canonical(std::exp2(a)); });
  if (name == "tanh") return one_by_one(op, [](Mode, float a) { return canonical(std::tanh(a)); });
  return nullptr;
}

// The coarse f64 forms see and set only the upper word.
double upper_word(double value) {
  value = std::bit_cast<double>(std::bit_cast<U64>(value) >> 32 << 32);
  if (std::isnan(value)) return std::bit_cast<double>(U64{0x7fffffff} << 32);
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0, value) : value;
}

template <class T>
Compute decode_float_of(Op& op, const ptx::Spelling& spelling) {
  const std::string_view name = spelling.name();
  if (name == "add") return vectorised(op, [](Mode, T a, T b) { return canonical(a + b, a, b); });
  if (name == "sub") return vectorised(op, [](Mode, T a, T b) { return canonical(a - b, a, b); });
  if (name == "mul") return vectorised(op, [](Mode, T a, T b) { return canonical(a * b, a, b); });
  // The quick division multiplies by a reciprocal, which is 0 where it would be subnormal.
  if (name == "div" && spelling.has("approx"))
    return vectorised(op, [](Mode, T a, T b) {
      return canonical(std::abs(b) > 0x1p126F ? a * std::copysign(T{0}, b) : a / b);
    });
  if (name == "div") return vectorised(op, [](Mode, T a, T b) { return canonical(a / b, b, a); });
  if (name == "fma" || name == "mad")
    return vectorised(op, [](Mode, T a, T b, T c) { return canonical(std::fma(a, b, c), a, c, b); });
  if (name == "rcp") return vectorised(op, [](Mode, T a) { return canonical(1 / a); });
  if (name == "sqrt") return vectorised(op, [](Mode, T a) { return canonical(std::sqrt(a)); });
  if (name == "rsqrt")
    return vectorised(op, [](Mode, T a) { return canonical(static_cast<T>(1 / std::sqrt(double{a}))); });
  if (name == "abs")
    return vectorised(op, [](Mode, T a) { return canonical(std::isnan(a) ? a + a : std::abs(a)); });
  if (name == "neg") return vectorised(op, [](Mode, T a) { return canonical(std::isnan(a) ? a + a : -a); });
  if (name == "copysign") return vectorised(op, [](Mode, T a, T b) { return std::copysign(b, a); });
  if (name != "min" && name != "max") return nullptr;
  op.mode.choice = extreme_flags(spelling);
  return one_by_one(op, [](Mode mode, T a, T b) { return canonical(extreme(mode.choice, a, b)); });
}

template <class T>
Compute decode_test(Op& op, const ptx::Spelling& spelling) {
  op.mode.choice = spelling.which({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (op.mode.choice > 5) return nullptr;
  return one_by_one(op, [](Mode mode, T a) {
    const bool is_subnormal = std::fpclassify(a) == FP_SUBNORMAL;
    return std::array<bool, 6>{
        std::isfinite(a), std::isinf(a), !std::isnan(a), std::isnan(a), std::isfinite(a) && !is_subnormal,
        is_subnormal}[mode.choice];
  });
}

}  // namespace

Compute with_float_modifiers(Op& op, Compute plain) {
  if (plain == nullptr || (op.mode.rounding == Rounding::nearest && !op.mode.flushes && !op.mode.saturates))
    return plain;
  const ptx::Type source = op.mode.source.kind == ptx::Kind::none ? op.mode.type : op.mode.source;
  auto inner = std::make_shared<Op>(op);
  inner->compute = plain;
  inner->out[0].row = 0;
  inner->out[0].wide_row = 0;
  for (U32 index = 0; index < op.in.size(); ++index)
    inner->in[index] = {2 * index + 2, 2 * index + 2, static_cast<std::uint8_t>(source.bits == 64 ? 2 : 1)};
  op.inner = std::move(inner);
  return apply_modifiers;
}

Compute decode_float(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const ptx::Type type = op.mode.type;
  if (type.kind != ptx::Kind::ieee || type.bits < 32 || type.is_pair) return nullptr;
  if (spelling.name() == "testp")
    return type == f32 ? decode_test<float>(op, spelling) : decode_test<double>(op, spelling);
  if (!has_only(spelling, "rn rz rm rp ftz sat approx full NaN xorsign abs")) return nullptr;
  if (type == f32) {
    const Compute plain = decode_float_of<float>(op, spelling);
    return with_float_modifiers(op, plain != nullptr ? plain : decode_approximate(op, spelling.name()));
  }
  if (op.mode.flushes && spelling.name() == "rcp")
    return one_by_one(op, [](Mode, double a) { return upper_word(1 / upper_word(a)); });
  if (op.mode.flushes && spelling.name() == "rsqrt")
    return one_by_one(op, [](Mode, double a) { return upper_word(1 / std::sqrt(upper_word(a))); });
  return with_float_modifiers(op, decode_float_of<double>(op, spelling));
}

}  // namespace warpfit::exec
