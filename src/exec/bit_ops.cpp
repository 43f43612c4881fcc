#include "exec/arithmetic.hpp"
#include "exec/lanewise.hpp"
#include "ptx/addresses.hpp"

namespace warpfit::exec {
namespace {

constexpr U64 low_bits(U32 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

template <class T>
Compute decode_logic(const Op& op, std::string_view name) {
  if (name == "and") return vectorised<Rule::split>(op, [](Mode, T a, T b) { return a & b; });
  if (name == "or") return vectorised<Rule::split>(op, [](Mode, T a, T b) { return a | b; });
  if (name == "xor") return vectorised(op, [](Mode, T a, T b) { return a ^ b; });
  if (name == "not") return vectorised(op, [](Mode, T a) { return ~a; });
  if (name == "selp") return vectorised(op, [](Mode, T a, T b, U32 choice) { return choice != 0 ? a : b; });
  return nullptr;
}

template <class T>
WordOf<T> extract_field(T value, U32 start, U32 length) {
  constexpr U32 width = 8 * sizeof(T);
  if (length == 0) return 0;
  const bool is_negative = std::is_signed_v<T> && (value >> std::min(start + length - 1, width - 1) & 1) != 0;
  const U64 kept = low_bits(start >= width ? 0 : std::min(length, width - start));
  return static_cast<WordOf<T>>((static_cast<U64>(value) >> start % width & kept) |
                                (is_negative ? ~kept : 0));
}

template <class T>
Compute decode_bits_of(const Op& op, std::string_view name) {
  using Word = WordOf<T>;
  using Bits = std::make_unsigned_t<T>;
  constexpr U32 width = 8 * sizeof(T);
  if (name == "shl")
    return vectorised<Rule::shift>(op, [](Mode, Word a, U32 by) -> Word { return by < width ? a << by : 0; });
  if (name == "shr")
    return vectorised<Rule::split>(op, [](Mode, T a, U32 by) -> Word {
      return std::is_signed_v<T> || by < width ? a >> (by < width ? by : width - 1) : 0;
    });
  if (name == "cnot") return one_by_one(op, [](Mode, T a) -> Word { return a == 0; });
  if (name == "popc") return one_by_one(op, [](Mode, Bits a) { return std::popcount(a); });
  if (name == "clz") return one_by_one(op, [](Mode, Bits a) { return std::countl_zero(a); });
  if (name == "brev")
    return one_by_one(op, [](Mode, Bits a) {
      Bits reversed = 0;
      for (U32 bit = 0; bit < width; ++bit)
        reversed |= static_cast<Bits>((a >> bit & 1) << (width - 1 - bit));
      return reversed;
    });
  if (name == "bfind")
    return one_by_one(op, [](Mode mode, T a) -> U32 {
      const U32 length = std::bit_width(static_cast<Bits>(std::cmp_less(a, 0) ? ~a : a));
      return length == 0 ? ~0U : mode.choice != 0 ? width - length : length - 1;
    });
  // Unlike the manual, the hardware takes all of a position that is into 64 bits.
  static constexpr auto position = [](U32 given) {
    return width == 64 ? std::min(given, 255U) : given & 0xff;
  };
  if (name == "bfe")
    return one_by_one(op, [](Mode, T a, U32 start, U32 length) {
      return extract_field(a, position(start), position(length));
    });
  if (name == "bfi")
    return one_by_one(op, [](Mode, Word field, Word into, U32 start, U32 length) -> Word {
      if (position(start) >= width) return into;
      const auto place = static_cast<Word>(low_bits(position(length)) << position(start));
      return (into & ~place) | (field << position(start) & place);
    });
  return nullptr;
}

// `choice` is 0, or one more than the index of a named mode.
U32 permute_bytes(Mode mode, U32 a, U32 b, U32 selector) {
  constexpr std::array<std::array<U16, 4>, 6> named{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                     {0x5670, 0x6701, 0x7012, 0x0123},
                                                     {0x0000, 0x1111, 0x2222, 0x3333},
                                                     {0x3210, 0x3211, 0x3222, 0x3333},
                                                     {0x0000, 0x1110, 0x2210, 0x3210},
                                                     {0x1010, 0x3232, 0x1010, 0x3232}}};
  if (mode.choice != 0) selector = named[mode.choice - 1][selector & 3];
  U32 result = 0;
  for (int byte = 0; byte < 4; ++byte, selector >>= 4) {
    const auto picked = static_cast<std::int8_t>((U64{b} << 32 | a) >> 8 * (selector & 7));
    result |= static_cast<U32>(((selector & 8) != 0 ? picked >> 7 : picked) & 0xff) << 8 * byte;
  }
  return result;
}

U32 find_nth_set(U32 bits, U32 base, S32 offset) {
  if (offset == 0) return base < 32 && has_lane(bits, static_cast<int>(base)) ? base : ~0U;
  S64 left = std::abs(S64{offset});
  for (U32 at = base; at<32; at += offset> 0 ? 1 : -1) {
    if (has_lane(bits, static_cast<int>(at)) && --left == 0) return at;
  }
  return ~0U;
}

Compute decode_word_only(Op& op, const ptx::Spelling& spelling) {
  const std::string_view name = spelling.name();
  op.mode.variant = spelling.has("clamp") ? 1 : 0;
  static constexpr auto amount = [](Mode mode, U32 given) {
    return mode.variant != 0 ? std::min(given, 32U) : given % 32;
  };
  if (name == "shf" && spelling.has("l"))
    return vectorised(op, [](Mode mode, U32 a, U32 b, U32 by) -> U32 {
      return (U64{b} << 32 | a) << amount(mode, by) >> 32;
    });
  if (name == "shf")
    return vectorised(
        op, [](Mode mode, U32 a, U32 b, U32 by) -> U32 { return (U64{b} << 32 | a) >> amount(mode, by); });
  if (name == "bmsk")
    return one_by_one(op, [](Mode mode, U32 start, U32 length) -> U32 {
      return low_bits(amount(mode, length)) << amount(mode, start);
    });
  if (name == "szext")
    return one_by_one(op, [](Mode mode, U32 a, U32 length) -> U32 {
      return mode.type.is_signed() ? extract_field(static_cast<S32>(a), 0, amount(mode, length))
                                   : extract_field(a, 0, amount(mode, length));
    });
  if (name == "fns")
    return one_by_one(op, [](Mode, U32 a, U32 base, S32 offset) { return find_nth_set(a, base, offset); });
  if (name == "lop3")
    return vectorised(op, [](Mode, U32 a, U32 b, U32 c, U32 table) {
      U32 result = 0;
      for (int row = 0; row < 8; ++row)
        result |= -(table >> row & 1) & ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) &
                  ((row & 1) != 0 ? c : ~c);
      return result;
    });
  if (name != "prmt") return nullptr;
  op.mode.choice = 1 + spelling.which({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return one_by_one(
      op, [](Mode mode, U32 a, U32 b, U32 selector) { return permute_bytes(mode, a, b, selector); });
}

void join_parts(const Op& op, const Frame& frame) {
  const auto bits = static_cast<U32>(op.mode.type.bits / op.in.size());
  for (const int lane : Lanes{frame.lanes}) {
    U64 whole = 0;
    for (U32 part = 0; part < op.in.size(); ++part)
      whole |= (frame.get(op.in[part], lane) & low_bits(bits)) << bits * part;
    frame.set(op.out[0], lane, whole);
  }
}

void split_parts(const Op& op, const Frame& frame) {
  const auto bits = static_cast<U32>(op.mode.type.bits / op.out.size());
  for (const int lane : Lanes{frame.lanes}) {
    const U64 whole = frame.get(op.in[0], lane);
    for (U32 part = 0; part < op.out.size(); ++part)
      frame.set(op.out[part], lane, whole >> bits * part & low_bits(bits));
  }
}

Compute decode_move(const Op& op) {
  if (op.in.empty() || op.mode.type.bits > 64 || !has_only(op.source->spelling, "")) return nullptr;
  if (op.in.size() > 1) return op.out.size() == 1 ? join_parts : nullptr;
  if (op.out.size() > 1) return split_parts;
  if (op.out[0].words == 2) return vectorised<Rule::sum>(op, [](Mode, U64 a) { return a; });
  if (op.in[0].words == 2) return vectorised<Rule::sum>(op, [](Mode, U64 a) { return static_cast<U32>(a); });
  return vectorised<Rule::sum>(op, [](Mode, U32 a) { return a; });
}

Compute decode_address(const Op& op, const ptx::Spelling& spelling) {
  constexpr U64 shared_base = ptx::slot_start(ptx::shared_slot);
  if (!has_only(spelling, "to shared shared::cta shared::cluster local global const param")) return nullptr;
  if (spelling.name() == "cvta") {
    if (spelling.space() != ptx::Space::shared) return nullptr;
    if (spelling.has("to")) return vectorised<Rule::sum>(op, [](Mode, U64 a) { return a - shared_base; });
    return vectorised<Rule::sum>(op, [](Mode, U64 a) { return a + shared_base; });
  }
  switch (spelling.space()) {
    case ptx::Space::shared:
      return vectorised(op, [](Mode, U64 a) { return ptx::slot_of(a) == ptx::shared_slot; });
    case ptx::Space::local: return vectorised(op, [](Mode, U64 a) { return ptx::is_local(a); });
    case ptx::Space::global:
      return vectorised(op,
                        [](Mode, U64 a) { return !ptx::is_local(a) && ptx::slot_of(a) != ptx::shared_slot; });
    default: return nullptr;
  }
}

}  // namespace

Compute decode_bits(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const std::string_view name = spelling.name();
  if (name == "mov") return decode_move(op);
  if (name == "cvta" || name == "isspacep") return decode_address(op, spelling);
  if (!has_only(spelling, "shiftamt l r clamp wrap f4e b4e rc8 ecl ecr rc16")) return nullptr;
  if (const Compute logic =
          op.mode.type.bits == 64 ? decode_logic<U64>(op, name) : decode_logic<U32>(op, name))
    return logic;
  if (const Compute on_word = decode_word_only(op, spelling)) return on_word;
  op.mode.choice = spelling.has("shiftamt") ? 1 : 0;
  return with_integer(op.mode.type, [&](auto zero) { return decode_bits_of<decltype(zero)>(op, name); });
}

}  // namespace warpfit::exec
