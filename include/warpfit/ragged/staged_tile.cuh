#pragma once

#include "owners.cuh"
#include "rows.cuh"

namespace warpfit::detail {

// A tile's elements in shared memory. Warps move them in rows, and each thread works on consecutive ones.
template <class Block, class T>
struct staged_tile {
  static_assert(sizeof(T) <= 64, "reductions and scans take elements of up to 64 bytes");
  static constexpr int threads = Block::threads;
  // A thread's elements have one bit each in a word.
  static constexpr int length = sizeof(T) < 4                   ? 4
                                : vector_bytes % sizeof(T) == 0 ? vector_bytes / sizeof(T)
                                                                : 1;
  static constexpr int packs = clamp(Block::items * vector_bytes / (length * sizeof(T)), 1, 7);
  static constexpr int items = packs * length;
  static constexpr int size = threads * items;
  using pack_type = pack<T, length>;

  // Starts the loads where it can, and finds the tile's arrays. Is a barrier.
  template <class Tile, class In>
  __device__ void begin_load(Tile& tile, In in) {
    if constexpr (is_separate<In>) {
      load_separate(tile, in);
    } else if constexpr (is_plain_memory<In>) {
      begin_copy(tile, in);
      tile.find_arrays();
    } else {
      // An iterator's loads hold up their thread, so the offsets must be on their way first.
      tile.prefetch_elements(in);
      tile.find_ends();
      tile.prefetch_offsets();
      begin_copy(tile, in);
    }
  }

  template <class Tile, class In>
  __device__ void begin_copy(const Tile& tile, In in) {
    if (tile.begin < tile.end) begin_load_rows<items>(in, tile.start, tile.begin, tile.end, &values[0]);
  }

  template <class Tile, class Out>
  __device__ void store(const Tile& tile, Out out) {
    if constexpr (is_separate<Out>) {
      __syncthreads();
      owners<threads, size> map(size);
      __syncthreads();
      visit_elements<1>(tile, map, [&](int array, auto rank, auto index, int place) {
        element_of(out, array, rank, index) = values[place];
      });
    } else {
      __syncwarp();
      store_rows<length, items>(&values[0], tile.start, tile.begin, tile.end, out);
    }
  }

  slots<T, size, line_bytes> values;

 private:
  template <class Tile, class In>
  __device__ void load_separate(Tile& tile, In in) {
    owners<threads, size> map(size);
    tile.find_arrays();
    visit_elements<4>(tile, map, [&](int array, auto rank, auto index, int place) {
      values[place] = static_cast<T>(element_of(in, array, rank, index));
    });
    if (tile.is_whole() || tile.begin >= tile.end) return;
    __syncthreads();
    for (int place = threadIdx.x; place < size; place += threads) {
      if (place < tile.begin || place >= tile.end) values[place] = values[tile.begin];
    }
  }
};

}  // namespace warpfit::detail
