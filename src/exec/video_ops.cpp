#include "exec/arithmetic.hpp"
#include "exec/lanewise.hpp"
#include "ptx/lower_video.hpp"

// The video instructions, on whole registers or on their bytes and halves.
namespace warpfit::exec {
namespace {

using ptx::VideoSelector;

// The `choice`. The comparisons of vset come last.
enum class Video : std::uint8_t { add, sub, avrg, absdiff, min, max, shl, shr, mad, eq, ne, lt, le, gt, ge };

// All that the spelling and the selectors say.
struct VideoForm {
  explicit VideoForm(const Op& op)
      : operation(static_cast<Video>(op.mode.choice)), saturates(op.mode.saturates) {
    const ptx::Spelling& spelling = op.source->spelling;
    const bool compares = operation >= Video::eq;
    is_signed = {!compares && spelling.type(0).is_signed(), spelling.type(compares ? 0 : 1).is_signed(),
                 spelling.type(compares ? 1 : 2).is_signed()};
    for (int index = 0; index < 4; ++index)
      selectors[index] = std::bit_cast<VideoSelector>(op.source->in[3 + index].bits);
    parts = spelling.name().ends_with('4') ? 4 : spelling.name().ends_with('2') ? 2 : 1;
    second = spelling.which({"add", "min", "max"});
    scale = spelling.has("shr7") ? 7 : spelling.has("shr15") ? 15 : 0;
    adds_one = spelling.has("po");
    wraps = spelling.has("wrap");
  }

  Video operation;
  bool saturates;
  std::array<bool, 3> is_signed{};           // d, a and b
  std::array<VideoSelector, 4> selectors{};  // and c
  int parts = 1;
  int second = -1;  // which operation takes in c
  int scale = 0;
  bool adds_one = false;
  bool wraps = false;
};

S64 part_in(U64 word, int part, int bits, bool is_signed) {
  return static_cast<S64>(extended(
      word >> part * bits % 64,
      {is_signed ? ptx::Kind::signed_int : ptx::Kind::unsigned_int, static_cast<std::uint8_t>(bits)}));
}

S64 clamped_to(S64 value, int bits, bool is_signed) {
  const S64 least = is_signed ? -(S64{1} << (bits - 1)) : 0;
  return std::clamp(value, least, least + (S64{1} << bits) - 1);
}

U32 merged(U32 into, S64 value, int part, int bits) {
  const U64 mask = ((U64{1} << bits) - 1) << part * bits;
  return static_cast<U32>((into & ~mask) | (static_cast<U64>(value) << part * bits & mask));
}

S64 video_result(const VideoForm& form, S64 a, S64 b) {
  const S64 shift = form.wraps ? b & 31 : std::clamp<S64>(b, 0, 32);
  switch (form.operation) {
    case Video::add: return a + b;
    case Video::sub: return a - b;
    case Video::avrg: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Video::absdiff: return std::abs(a - b);
    case Video::min: return std::min(a, b);
    case Video::max: return std::max(a, b);
    // The result has 34 bits.
    case Video::shl: return a << shift << 30 >> 30;
    case Video::shr: return a >> shift;
    case Video::eq: return a == b ? 1 : 0;
    case Video::ne: return a != b ? 1 : 0;
    case Video::lt: return a < b ? 1 : 0;
    case Video::le: return a <= b ? 1 : 0;
    case Video::gt: return a > b ? 1 : 0;
    default: return a >= b ? 1 : 0;
  }
}

// Unlike the manual says, an H100 takes all whole words as signed here.
U32 video_multiply_add(const VideoForm& form, S32 a, S32 b, S32 c) {
  const bool negates_product = form.selectors[1].is_negated != form.selectors[2].is_negated;
  const bool negates_c = form.selectors[3].is_negated != 0;
  const bool is_signed = form.is_signed[1] || form.is_signed[2] || negates_product || negates_c;
  const S64 added = (negates_c ? -S64{c} : c) + (form.adds_one ? 1 : 0);
  S64 sum = (negates_product ? -S64{a} : a) * b + added;
  sum = is_signed ? sum >> form.scale : static_cast<S64>(static_cast<U64>(sum) >> form.scale);
  return static_cast<U32>(form.saturates ? clamped_to(sum, 32, is_signed) : sum);
}

U32 video_of_words(const VideoForm& form, U32 first, U32 second, U32 c) {
  const auto& [to, from_a, from_b, from_c] = form.selectors;
  const S64 a = part_in(first, from_a.part(0), from_a.bits, form.is_signed[1]);
  const S64 b = part_in(second, from_b.part(0), from_b.bits, form.is_signed[2]);
  if (form.operation == Video::mad)
    return video_multiply_add(form, static_cast<S32>(a), static_cast<S32>(b), static_cast<S32>(c));
  S64 result = video_result(form, a, b);
  // On an H100, an unsigned sum saturates only at 0.
  const bool has_top = form.is_signed[0] || form.operation > Video::absdiff;
  if (form.saturates) result = has_top ? clamped_to(result, 32, form.is_signed[0]) : std::max<S64>(result, 0);
  const S64 other = part_in(c, 0, 32, form.is_signed[0]);
  if (form.second < 0) return merged(c, result, to.part(0) % (32 / to.bits), to.bits);
  return static_cast<U32>(form.second == 0   ? result + other
                          : form.second == 1 ? std::min(result, other)
                                             : std::max(result, other));
}

// Both inputs choose among the parts of a and b together.
U32 video_of_parts(const VideoForm& form, U32 a, U32 b, U32 c) {
  const int bits = 32 / form.parts;
  const VideoSelector& mask = form.selectors[0];
  for (int index = 0; index < (mask.count != 0 ? mask.count : form.parts); ++index) {
    const int part = mask.count != 0 ? mask.part(index) % form.parts : index;
    const auto input = [&](int side) {
      const VideoSelector& from = form.selectors[1 + side];
      return part_in(U64{b} << 32 | a, from.count != 0 ? from.part(part) : side * form.parts + part, bits,
                     form.is_signed[1 + side]);
    };
    S64 result = video_result(form, input(0), input(1));
    if (form.saturates) result = clamped_to(result, bits, form.is_signed[0]);
    c = form.second == 0 ? c + static_cast<U32>(result) : merged(c, result, part, bits);
  }
  return c;
}

void compute_video(const Op& op, const Frame& frame) {
  const VideoForm form(op);
  for (const int lane : Lanes{frame.lanes}) {
    const auto input = [&](int index) { return frame.read<U32>(op.in[index])[lane]; };
    frame.set(op.out[0], lane,
              (form.parts == 1 ? video_of_words : video_of_parts)(form, input(0), input(1), input(2)));
  }
}

}  // namespace

Compute decode_video(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  if (!ptx::is_video_instruction(spelling) ||
      !has_only(spelling, "sat add min max clamp wrap po shr7 shr15 eq ne lt le gt ge"))
    return nullptr;
  constexpr std::array stems{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad"};
  op.mode.choice =
      std::ranges::find_if(stems, [&](const char* stem) { return spelling.text.starts_with(stem); }) -
      stems.begin();
  if (op.mode.choice == stems.size())
    op.mode.choice += std::max(0, spelling.which({"eq", "ne", "lt", "le", "gt", "ge"}));
  // For these, an H100 gives neither what the manual says nor anything that a program could want.
  const VideoForm form(op);
  const VideoSelector& to = form.selectors[0];
  const bool merges_oddly = to.count != 0 && (form.saturates || (to.bits == 16 && to.parts != 0));
  if (form.parts == 1 && (merges_oddly || (form.operation <= Video::sub && form.second > 0))) return nullptr;
  return compute_video;
}

}  // namespace warpfit::exec
