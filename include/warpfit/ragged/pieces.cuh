// Where long arrays hold few elements in all, finding the arrays of a tile and joining its parts take longer
// than the work. So each array gets a block. Only those over `longest_piece` are cut, at fixed places, each
// of which has a block too.
#pragma once

#include "tiling.cuh"

namespace warpfit::detail {

template <class In, class T>
inline constexpr bool can_use_pieces =
    is_plain_memory<In>&& std::is_same_v<typename data_traits<In>::value_type, T> &&
    (sizeof(T) == 4 || sizeof(T) == 8) && alignof(T) == sizeof(T);

template <class Offsets>
bool suits_pieces(const ragged<Offsets>& arrays) {
  const int64_t mean = arrays.total / arrays.count;
  return arrays.total <= tuning::most_elements_in_pieces && mean >= tuning::least_mean_for_pieces &&
         mean <= tuning::longest_piece;
}

struct tile_span {
  unsigned from;
  unsigned to;
};

struct array_piece {
  int array;  // -1 where the block has no work
  int64_t begin;
  int length;
  tile_span span;  // the cuts in its array
};

template <class Offsets>
__device__ array_piece whole_array(const tiling<Offsets>& cuts, int array) {
  const int64_t begin = cuts.offset(array);
  const int64_t length = cuts.offset(array + 1) - begin;
  return {length <= tuning::longest_piece ? array : -1, begin, static_cast<int>(length), {}};
}

// A piece reaches from its cut to the next, and the first also has what precedes its cut.
template <class Offsets>
__device__ array_piece piece_at(const tiling<Offsets>& cuts, unsigned cut) {
  constexpr int size = tuning::longest_piece;
  const int64_t origin = cuts.offset(0);
  require_total(cuts.offset(cuts.count) - origin, cuts.total);
  const int64_t position = origin + int64_t{cut} * size;
  if (position >= cuts.offset(cuts.count)) return {-1};
  const int array = arrays_ended_by<warp_size>(cuts.offsets, position, 0, cuts.count - 1);
  const int64_t begin = cuts.offset(array);
  const int64_t end = cuts.offset(array + 1);
  if (end - begin <= size) return {-1};
  const tile_span span{static_cast<unsigned>(divide_up(begin - origin, size)),
                       static_cast<unsigned>((end - 1 - origin) / size)};
  const int64_t from = cut == span.from ? begin : position;
  return {array, from, static_cast<int>(min(end, position + size) - from), span};
}

// A fold that may have no elements yet, as an operator need not have an identity.
template <class T>
struct running_fold {
  template <class Op>
  __device__ T then(const T& later, Op& op) const {
    return exists ? static_cast<T>(op(value.items[0], later)) : later;
  }
  __device__ void set(const T& fold) { value.set(0, fold), exists = true; }

  pack<T, 1> value{};
  bool exists = false;
};

// Adds a piece's elements to `carry`, which is the same in all threads. For each run of them, some thread
// calls emit(run, the fold of all before it, its own folds so far). Is a barrier.
template <class Block, class T, class Op, class Emit>
__device__ void scan_piece(const array_piece& piece, const T* in, running_fold<T>& carry, Op& op, Emit emit) {
  constexpr int length = vector_bytes / sizeof(T);
  constexpr int warps = Block::threads / warp_size;
  constexpr int batch = Block::items * Block::threads;
  constexpr int together = 2;  // rows with no branch between them
  constexpr bool emits = !std::is_null_pointer_v<Emit>;
  static_assert(Block::items * warps <= warp_size);
  __shared__ slots<T, warp_size> row_folds;
  const auto from_lane = [](const T& value, int lane) {
    return shuffle(value, [=](unsigned word) { return __shfl_sync(all_lanes, word, lane); });
  };
  if (piece.length == 0) return;

  // The few elements before the first whole vector and after the last are loose, and have a lane each.
  const int leading = min(piece.length, static_cast<int>(-reinterpret_cast<std::uintptr_t>(in + piece.begin) %
                                                         vector_bytes / sizeof(T)));
  const int packs = static_cast<unsigned>(piece.length - leading) / length;
  const int loose = piece.length - packs * length;
  const int64_t loose_index =
      piece.begin + min(lane_index() + (lane_index() < leading ? 0 : packs * length), piece.length - 1);
  pack<T, 1> own_loose;
  own_loose.set(0, in[loose_index]);
  running_fold<T> before_loose;
  const auto add_loose = [&](int from, int to) {
#pragma unroll 1
    for (int lane = from; lane < to; ++lane) {
      if (lane == lane_index()) before_loose = carry;
      carry.set(carry.then(from_lane(own_loose.items[0], lane), op));
    }
  };

#pragma unroll 1
  for (int done = 0; done < packs; done += batch) {
    const int last = min(packs - done, batch) - 1;
    const int64_t start = piece.begin + leading + done * length;
    const auto place_of = [](int row) { return static_cast<int>(row * Block::threads + threadIdx.x); };
    const auto has = [&](int row) { return place_of(row) - lane_index() <= last; };
    pack<T, length> own[Block::items];
    pack<T, 1> before[Block::items];
    // Lanes beyond the end repeat a pack, so that the operator never sees a value that is none.
#pragma unroll
    for (int row = 0; row < Block::items; ++row) {
      if (has(row / together * together)) own[row].read(in + start + min(place_of(row), last) * length);
    }
    done == 0 ? add_loose(0, leading) : __syncthreads();
#pragma unroll
    for (int row = 0; row < Block::items; ++row) {
      if (row % together == 0 && !has(row)) break;
      T(&items)[length] = own[row].items;
#pragma unroll
      for (int index = 1; index < length; ++index) items[index] = op(items[index - 1], items[index]);
      const T so_far = warp_scan(items[length - 1], 0, op);
      if (emits) before[row].set(0, from_lane(so_far, lane_index() - 1));
      if (place_of(row) == min(place_of(row) | (warp_size - 1), last))
        row_folds[row * warps + warp_index()] = so_far;
    }
    __syncthreads();

    const int last_row = last / warp_size;
    const T so_far = carry.then(warp_scan(row_folds[min(lane_index(), last_row)], 0, op), op);
    if constexpr (emits) {
#pragma unroll
      for (int row = 0; row < Block::items; ++row) {
        if (!has(row)) break;
        running_fold<T> earlier = carry;
        if (row > 0 || warp_index() > 0) earlier.set(from_lane(so_far, row * warps + warp_index() - 1));
        if (lane_index() > 0) earlier.set(earlier.then(before[row].items[0], op));
        if (place_of(row) <= last) emit(start + place_of(row) * length, earlier, own[row]);
      }
    }
    carry.set(from_lane(so_far, last_row));
  }
  add_loose(packs == 0 ? 0 : leading, loose);
  if constexpr (emits) {
    // The output may be the input.
    __syncthreads();
    if (threadIdx.x < loose) emit(loose_index, before_loose, own_loose);
  }
}

}  // namespace warpfit::detail
