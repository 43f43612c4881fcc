#include <algorithm>

#include "exec/block.hpp"
#include "exec/lanewise.hpp"
#include "exec/tensor_map.hpp"

namespace warpfit::exec {
namespace {

constexpr U32 piece_bytes = 16;
constexpr U32 box_alignment = 128;

// A capture's memory may hold anything.
bool is_well_formed(const TensorMap& map) {
  const auto is_size = [](int size) { return size >= 1 && size <= 256; };
  return map.own_signature == TensorMap::signature && std::ranges::all_of(map.box, is_size) &&
         std::ranges::all_of(map.steps, is_size) && std::has_single_bit(map.type.bits) &&
         map.type.bits >= 8 && map.type.bits <= 64 && std::has_single_bit(map.swizzle) &&
         map.swizzle >= piece_bytes;
}

}  // namespace

// One lane's copy, in pieces of 16 bytes. It is done at once: other threads are ordered after it only by the
// mbarrier that the next op signals, or by a wait for its group.
class Block::BulkCopy {
 public:
  BulkCopy(Block& block, Warp& warp, const Op& op, int lane)
      : block_(block), warp_(warp), op_(op), lane_(lane) {}

  // Gives the bytes that count at the mbarrier.
  U32 run() {
    if (is(tensor_rank)) return copy_box();
    const U64 to = address(0, op_.space);
    const U64 from = address(1, is(reads_shared) ? ptx::Space::shared : ptx::Space::global);
    const auto bytes = static_cast<U32>(warp_.frame.get(op_.in[2], lane_));
    if (bytes % piece_bytes != 0) refuse(AccessKind::write, to, bytes, &Access::misaligned);
    for (U64 done = 0; done < bytes && done <= block_.shared_.size(); done += piece_bytes)
      move(to + done, from + done, piece_bytes);
    return bytes;
  }

 private:
  using Coordinates = std::array<S64, TensorMap::most_axes>;

  bool is(BulkForm form) const { return (op_.mode.variant & form) != 0; }
  U64 address(std::size_t input, ptx::Space space) const {
    return addresses_of(warp_, op_.in[input], space)[lane_];
  }
  const Addresses& only(U64 address) {
    addresses_[lane_] = address;
    return addresses_;
  }

  void refuse(AccessKind kind, U64 address, U32 bytes, Mask Access::*fault) {
    Access access(op_, kind, bytes);
    access.region = block_.region_of(address);
    access.offsets[lane_] = address - access.region.address;
    access.*fault = lane_bit(lane_);
    block_.tell(&Observer::on_access, warp_, access);
  }

  // What is not read is filled in.
  void move(U64 to, U64 from, U32 bytes_read) {
    const Mask ranks = is(multicasts) ? static_cast<U16>(warp_.frame.get(op_.in.back(), lane_)) : 1;
    for (const int rank : Lanes{ranks}) {
      std::byte* const piece = &values_[lane_ * piece_bytes];
      std::memcpy(piece, filling_.data(), piece_bytes);
      if (bytes_read != 0)
        block_.read_memory(warp_, op_, only(from), lane_bit(lane_), bytes_read, values_.data());
      if (type_.kind == ptx::Kind::exotic && !is(reads_shared)) round_to_tf32(piece, bytes_read);
      only(is(multicasts) ? block_.in_peer(to, rank) : to);
      if (is(reduces)) {
        const ptx::Type type = type_.kind == ptx::Kind::exotic ? ptx::Type{ptx::Kind::ieee, 32} : type_;
        block_.reduce(warp_, op_, type, addresses_, lane_, piece);
      } else {
        block_.write_memory(warp_, op_, addresses_, lane_bit(lane_), values_.data());
      }
    }
  }

  static void round_to_tf32(std::byte* piece, U32 bytes) {
    for (U32 byte = 0, word = 0; byte < bytes; byte += sizeof word) {
      std::memcpy(&word, piece + byte, sizeof word);
      word = (word & 0x7fffffff) > 0x7f800000 ? 0x7fffe000 : (word + 0xfff + (word >> 13 & 1)) & ~0x1fffU;
      std::memcpy(piece + byte, &word, sizeof word);
    }
  }

  TensorMap map_at(U64 address) {
    TensorMap map;
    if (block_.region_of(address).space == ptx::Space::local ||
        !block_.peek(warp_, lane_, address, &map, sizeof map)) {
      refuse(AccessKind::read, address, sizeof map, &Access::outside);
      block_.stop(Stop::Reason::fault, warp_, op_);
    }
    if (!is_well_formed(map) || map.rank != (op_.mode.variant & tensor_rank))
      block_.stop(Stop::Reason::unsupported, warp_, op_);
    return map;
  }

  U32 copy_box() {
    const bool stores = is(reads_shared);
    const std::size_t map_input = stores ? 0 : 1;
    const TensorMap map = map_at(address(map_input, ptx::Space::generic));
    const U64 tile = address(stores ? op_.in.size() - 1 : 0, ptx::Space::shared);
    type_ = map.type;
    // The same two bytes make a NaN in every type.
    if (map.fills_with_nan != 0) filling_.fill(0x7ff7);
    U64 rows = 1;
    for (int axis = 1; axis < map.rank; ++axis) rows *= map.places(axis);
    const U32 row_bytes = map.box[0] * type_.bytes();
    if (tile % box_alignment != 0) refuse(AccessKind::write, tile, box_alignment, &Access::misaligned);
    const U32 pitch = std::max<U32>(row_bytes, map.swizzle);
    for (U64 row = 0; row < rows && row * pitch <= block_.shared_.size(); ++row) {
      Coordinates at{};
      for (U64 axis = 0, left = row; axis < map.rank; ++axis) {
        at[axis] = static_cast<S32>(warp_.frame.get(op_.in[map_input + 1 + axis], lane_));
        if (axis == 0) continue;
        at[axis] += static_cast<S64>(left % map.places(static_cast<int>(axis)) * map.steps[axis]);
        left /= map.places(static_cast<int>(axis));
      }
      copy_row(map, at, tile + row * pitch, row_bytes);
    }
    return static_cast<U32>(rows * row_bytes);
  }

  // What lies outside the tensor is filled in by a load, and left out by a store. But a store writes all
  // of a piece that straddles the end of a row.
  void copy_row(const TensorMap& map, const Coordinates& at, U64 in_tile, U32 row_bytes) {
    U64 row = map.address;
    S64 end = (S64{map.last[0]} + 1) * type_.bytes();
    for (int axis = 1; axis < map.rank; ++axis) {
      row += at[axis] * map.strides[axis];
      if (at[axis] < 0 || at[axis] > map.last[axis]) end = 0;
    }
    for (U32 done = 0; done < row_bytes; done += piece_bytes) {
      const S64 byte = at[0] * type_.bytes() + done;
      const auto inside = static_cast<U32>(byte < 0 ? 0 : std::clamp<S64>(end - byte, 0, piece_bytes));
      const U64 shared = (in_tile >> 32 << 32) + swizzled(static_cast<U32>(in_tile) + done, map.swizzle);
      if (!is(reads_shared)) {
        move(shared, row + byte, inside);
      } else if (inside != 0) {
        move(row + byte, shared, piece_bytes);
      }
    }
  }

  Block& block_;
  Warp& warp_;
  const Op& op_;
  int lane_;
  ptx::Type type_ = op_.mode.type;
  Addresses addresses_{};
  std::array<U16, piece_bytes / 2> filling_{};
  std::array<std::byte, std::size_t{piece_bytes} * lane_count> values_{};
};

void Block::copy_in_bulk(Warp& warp, const Op& op) {
  for (const int lane : Lanes{warp.frame.lanes}) {
    const U32 bytes = BulkCopy(*this, warp, op, lane).run();
    if (!op.out.empty()) warp.frame.set(op.out[0], lane, bytes);
  }
}

}  // namespace warpfit::exec
