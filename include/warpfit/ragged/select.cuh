#pragma once

#include "../detail/thread_scan.cuh"
#include "crowds.cuh"
#include "look_back.cuh"
#include "staged_tile.cuh"

namespace warpfit {
namespace detail {

// A bit for each of this thread's elements that is kept.
template <class Staged, class Tile, class Keep>
__device__ unsigned keep_flags(const Tile& tile, Staged& staged, Keep& keep) {
  using index_type = typename Tile::index_type;
  const int start = threadIdx.x * Staged::items;
  const run<Staged::items> real(start, tile.begin, tile.end);
  unsigned flags = 0;
  if constexpr (std::is_invocable_v<Keep&, int, index_type, decltype(staged.values[0])>) {
    int array = tile.first;
#pragma unroll 1
    for (int item = real.begin; item < real.end; ++item) {
      const int64_t index = tile.start + start + item;
      if (index >= tile.cuts.offset(array + 1))
        array = index < tile.cuts.offset(array + 2) ? array + 1 : tile.array_at(start + item, array);
      const auto rank = static_cast<index_type>(index - tile.cuts.offset(array));
      if (keep(array, rank, staged.values[start + item])) flags |= 1U << item;
    }
  } else if (real.begin < real.end) {
#pragma unroll
    for (int item = 0; item < Staged::items; item += Staged::length) {
      typename Staged::pack_type own;
      own.read(&staged.values[start + item]);
#pragma unroll
      for (int index = 0; index < Staged::length; ++index) {
        if (keep(own.items[index])) flags |= 1U << (item + index);
      }
    }
    flags &= (1U << real.end) - (1U << real.begin);
  }
  return flags;
}

template <class Block, class T, class Offsets, class In, class Out, class OutOffsets, class Keep>
__global__ __launch_bounds__(Block::threads,
                             blocks_an_sm<Block>) void select_kernel(tiling<Offsets> cuts, mailbox mail,
                                                                     In in, Out out, OutOffsets out_offsets,
                                                                     Keep keep) {
  using staged_type = staged_tile<Block, T>;
  using count_type = count_of<Offsets>;
  constexpr int items = staged_type::items;
  struct alignas(8) thread_note {
    unsigned flags;
    int before;
  };
  __shared__ staged_type staged;
  __shared__ thread_note notes[Block::threads];
  let_next_kernel_start();
  if (cuts.post_hints()) return;
  auto tile = tile_by_ticket<Block::threads>(cuts, mail, in);
  if (tile.index != 0 && tile.end == 0) return;
  const auto find = [&] {
    tile.find_ends();
    tile.prefetch_offsets(4 * Block::threads);
  };
  staged.begin_copy(tile, in);
  constexpr bool needs_arrays = std::is_invocable_v<Keep&, int, value_of<Offsets>, T&>;
  if (needs_arrays) find();
  finish_load_rows();

  const unsigned flags = keep_flags(tile, staged, keep);
  const prefix<int> kept = prefix_sum<Block::threads>(__popc(flags));
  const look_back<count_type> chain(mail, cuts.tiles, tile.index, kept.total);

  if (!needs_arrays) find();
  notes[threadIdx.x] = {flags, kept.before};
  __syncwarp();
  // Each warp closes the gaps in its own share, a few rows at a time: holding all would cost resident blocks.
  const unsigned first = warp_index() * warp_size * items;
  const int warp_before = __shfl_sync(all_lanes, kept.before, 0);
  const int warp_kept = __shfl_sync(all_lanes, kept.before + __popc(flags), warp_size - 1) - warp_before;
#pragma unroll
  for (int row = 0; row < staged_type::packs; ++row) {
    const unsigned index = (warp_index() * staged_type::packs + row) * warp_size + lane_index();
    const thread_note note = notes[index / staged_type::packs];
    const unsigned from_own = note.flags >> index % staged_type::packs * staged_type::length;
    T* next = &staged.values[first + note.before - warp_before + __popc(note.flags) - __popc(from_own)];
    typename staged_type::pack_type own;
    own.read(&staged.values[index * staged_type::length]);
    __syncwarp();
#pragma unroll
    for (int item = 0; item < staged_type::length; ++item) {
      if (from_own >> item & 1) *next++ = own.items[item];
    }
  }
  auto add = [](count_type a, count_type b) { return a + b; };
  const count_type carry = chain.template carry<Block::threads>(0, false, add);
  const int64_t base = tile.index == 0 ? 0 : carry;

  // Starting early makes each warp write whole lines.
  const int64_t warp_base = base + warp_before;
#pragma unroll 4
  for (int place = lane_index() - static_cast<int>(warp_base % warp_size); place < warp_kept;
       place += warp_size) {
    if (place >= 0) out[warp_base + place] = staged.values[first + place];
  }
  if (tile.index == 0 && threadIdx.x == 0) out_offsets[0] = 0;
  tile.visit_arrays([&](int array, int, int end) {
    if (end > staged_type::size) return;
    const int thread = min(static_cast<unsigned>(end) / items, Block::threads - 1);
    const thread_note note = notes[thread];
    out_offsets[array + 1] = static_cast<value_of<OutOffsets>>(
        base + note.before + __popc(note.flags & ((1U << (end - thread * items)) - 1)));
  });
}

// An empty array ends where the last one with elements before it does.
template <int Threads, class Offsets, class OutOffsets>
__global__ __launch_bounds__(Threads) void select_crowds_kernel(tiling<Offsets> cuts,
                                                                OutOffsets out_offsets) {
  // One block always waits, so that this kernel does not end before the other.
  if (blockIdx.x != 0 && !may_be_crowded(cuts, blockIdx.x)) return;
  wait_for_previous_kernel();
  visit_crowds<Threads>(cuts, blockIdx.x, [&](int array) {
    const int64_t offset = cuts.offset(array);
    out_offsets[array + 1] =
        out_offsets[offset == cuts.offset(0) ? 0
                                             : arrays_ended_by<1>(cuts.offsets, offset - 1, 0, array) + 1];
  });
}

template <class Block, class Offsets, class In, class Out, class OutOffsets, class Keep>
void ragged_select(const ragged<Offsets>& arrays, In in, Out out, OutOffsets out_offsets, Keep keep,
                   const execution& where) {
  using T = typename data_traits<In>::value_type;
  static_assert(std::is_pointer_v<OutOffsets>, "the new offsets go to a pointer or a device vector");
  checked_size(arrays.total, "the total, which the new offsets must hold,",
               std::min<std::uint64_t>(std::numeric_limits<value_of<OutOffsets>>::max(), largest_size));
  if (arrays.count == 0)
    return check(cudaMemsetAsync(out_offsets, 0, sizeof(*out_offsets), where.stream),
                 "clear the first offset");
  tiling<Offsets> cuts(arrays, staged_tile<Block, T>::size);
  const workspace space(where, look_back<count_of<Offsets>>::needs(cuts.tiles, cuts.hints_wanted()));
  launch_tiles(select_kernel<Block, T, Offsets, In, Out, OutOffsets, Keep>, {cuts.tiles, Block::threads},
               cuts, space, where.stream, in, out, out_offsets, keep);
  if (const int64_t chunks = chunk_count(arrays.count); chunks != 0) {
    launch(select_crowds_kernel<Block::threads, Offsets, OutOffsets>, {chunks, Block::threads, true},
           where.stream, cuts, out_offsets);
  }
}

}  // namespace detail

// Copies the elements for which keep(value), or keep(array, rank, value), holds to `out`, in order and from
// index 0. `out_offsets` gets the count + 1 offsets of the new arrays.
template <class Offsets, class In, class Out, class OutOffsets, class Keep>
void select(const ragged<Offsets>& arrays, In in, Out out, OutOffsets out_offsets, Keep keep,
            execution where = {}) {
  detail::with_tuning([&](auto table) {
    detail::ragged_select<typename decltype(table)::select>(arrays, detail::unwrap(in), detail::unwrap(out),
                                                            detail::unwrap(out_offsets), keep, where);
  });
}

}  // namespace warpfit
