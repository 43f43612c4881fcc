#include "ptx/lower_matrix.hpp"

#include <array>

#include "ptx/fragments.hpp"

namespace warpfit::ptx {
namespace {

// The warp accesses memory as one, so that is ordered with whatever its lanes do before and after.
void converge(Builder& builder, bool orders_memory) {
  builder.emit({Role::effect, {orders_memory ? "converge.sync" : "converge"}, {}, {Value::constant(~0U)}});
}

struct Pieces {
  int count;
  int bytes;
  bool transposes;
};

std::string_view plain_access(bool is_load, int bytes, int registers) {
  if (bytes == 1) return "ld.u8";
  if (bytes == 4) return is_load ? "ld.b32" : "st.b32";
  if (registers == 1) return is_load ? "ld.b64" : "st.b64";
  if (bytes == 8) return is_load ? "ld.v2.b32" : "st.v2.b32";
  return is_load ? "ld.v2.b64" : "st.v2.b64";
}

// The inputs of `locate` are what the addresses follow from.
void move_pieces(Builder& builder, Instruction locate, const Values& registers, Pieces pieces, bool is_load) {
  locate.out.clear();
  for (int piece = 0; piece < pieces.count; ++piece) locate.out.push_back(builder.new_register(2));
  const Values addresses = locate.out;
  converge(builder, true);
  builder.emit(std::move(locate));
  const auto each = std::max<int>(1, static_cast<int>(registers.size()) / pieces.count);
  const Spelling access{plain_access(is_load, pieces.bytes, each)};
  std::array<Value, 4> bytes;
  for (int piece = 0; piece < pieces.count; ++piece) {
    const Value address = addresses[piece];
    if (pieces.bytes == 1) {
      bytes[piece % 4] = builder.emit_value(Role::load, access.text, 1, {address});
      if (piece % 4 == 3)
        builder.emit(
            {Role::compute, {"mov.b32"}, {registers[piece / 4]}, {bytes[0], bytes[1], bytes[2], bytes[3]}});
      continue;
    }
    Values values(registers.begin() + piece * each, registers.begin() + (piece + 1) * each);
    if (is_load) {
      builder.emit({Role::load, access, values, {address}});
      if (pieces.transposes) builder.emit({Role::compute, {"movmatrix"}, values, values});
    } else {
      if (pieces.transposes) values = {builder.emit_value(Role::compute, "movmatrix", 1, values)};
      values.insert(values.begin(), address);
      builder.emit({Role::store, access, {}, values});
    }
  }
  converge(builder, true);
}

bool lower_rows(Builder& builder, Instruction instruction) {
  const Spelling spelling = instruction.spelling;
  const bool is_load = spelling.name() == "ldmatrix";
  const int size = spelling.which({"x1", "x2", "x4"});
  if (size < 0 || !spelling.has("m8n8") || !spelling.has("b16") || instruction.in.empty()) return false;
  const Values registers =
      is_load ? instruction.out : Values(instruction.in.begin() + 1, instruction.in.end());
  if (registers.size() != 1U << size) return false;
  instruction.in.resize(1);
  move_pieces(builder, std::move(instruction), registers, {1 << size, 4, spelling.has("trans")}, is_load);
  return true;
}

bool lower_fragment(Builder& builder, Instruction instruction) {
  const auto access = FragmentAccess::of(instruction.spelling);
  if (!access) return false;
  const bool is_load = instruction.spelling.has("load");
  const std::size_t count = access->fragment.registers();
  const std::size_t before_stride = is_load ? 1 : 1 + count;
  const Values in = instruction.in;
  const Values out = instruction.out;
  if (in.size() < before_stride || (is_load ? out.size() < count : access->piece_bytes() == 1)) return false;
  instruction.in = {in[0], in.size() > before_stride ? in.back() : Value::constant(access->usual_stride())};
  const Value* const first = is_load ? out.data() : in.data() + 1;
  move_pieces(builder, std::move(instruction), Values(first, first + count),
              {access->pieces(), access->piece_bytes(), access->transposes}, is_load);
  // A fragment of f16 factors has eight registers, whatever its size.
  for (std::size_t index = count; index < out.size(); ++index)
    builder.emit_move(out[index], out[index % count]);
  return true;
}

}  // namespace

bool is_matrix_instruction(const Spelling& spelling) {
  const std::string_view name = spelling.name();
  return name == "mma" || name == "wmma" || name == "ldmatrix" || name == "stmatrix" || name == "movmatrix" ||
         spelling.has("mma_async");
}

bool lower_matrix(Builder& builder, Instruction instruction) {
  const Spelling spelling = instruction.spelling;
  if (spelling.which({"load", "store"}) >= 0) return lower_fragment(builder, std::move(instruction));
  if (spelling.name() == "ldmatrix" || spelling.name() == "stmatrix")
    return lower_rows(builder, std::move(instruction));
  const bool is_warpgroups = spelling.name() == "wgmma";
  // It adds to its own outputs.
  if (is_warpgroups)
    instruction.in.insert(instruction.in.begin(), instruction.out.begin(), instruction.out.end());
  converge(builder, is_warpgroups);
  builder.emit(std::move(instruction));
  return true;
}

}  // namespace warpfit::ptx
