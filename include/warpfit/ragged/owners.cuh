#pragma once

#include "block_tile.cuh"

namespace warpfit::detail {

// Tells each element of a tile its array. Arrays mark their first place, and each warp carries the marks
// along its share of the tile, a row at a time. Not for crowded tiles, whose arrays outnumber the marks.
template <int Threads, int MostPlaces>
class owners {
  using mark = unsigned short;
  static_assert(tuning::crowd < std::numeric_limits<mark>::max());

 public:
  // A barrier must lie between this and mark_arrays().
  __device__ explicit owners(int places) : share_(places / (Threads / warp_size)) {
    for (int index = threadIdx.x; index < places * sizeof(mark) / sizeof(uint4); index += Threads)
      reinterpret_cast<uint4*>(marks())[index] = {};
  }

  // Is a barrier.
  template <class Tile>
  __device__ void mark_arrays(const Tile& tile) {
    before_first_ = tile.first - 1;
    const unsigned reciprocal = ~0U / share_ + 1;
    tile.visit_arrays([&](int array, int begin, int end) {
      if (begin == end) return;
      const auto own = static_cast<mark>(array - before_first_);
      end = min(end, tile.cuts.size);
      if (begin >= 0 && begin < end) marks()[begin] = own;
      // Each warp must find a mark where it starts.
      for (int place = __umulhi(begin + share_, reciprocal) * share_; place < end; place += share_)
        marks()[place] = own;
    });
    __syncthreads();
  }

  __device__ int warp_start() const { return warp_index() * share_; }

  // The arrays of `Length` places from `place`. The warp's lanes ask for one row after another.
  template <int Length>
  __device__ void next_row(int place, int (&arrays)[Length]) {
    pack<mark, Length> own;
    own.read(marks() + place);
    int latest = 0;
#pragma unroll
    for (int index = 0; index < Length; ++index) arrays[index] = latest = max(latest, int{own.items[index]});
    // Where there is one place, a lane may as well read its own mark.
    const unsigned asked = lanes_up_to(lane_index()) >> (Length == 1 ? 0 : 1);
    const unsigned marked = __ballot_sync(all_lanes, latest != 0) & asked;
    const int nearest = __shfl_sync(all_lanes, latest, highest_lane(marked));
    const int entering = marked != 0 ? nearest : carried_;
    carried_ = __shfl_sync(all_lanes, max(entering, latest), warp_size - 1);
#pragma unroll
    for (int index = 0; index < Length; ++index) arrays[index] = before_first_ + max(entering, arrays[index]);
  }

 private:
  __device__ static mark* marks() {
    __shared__ slots<mark, MostPlaces, vector_bytes> all;
    return &all[0];
  }

  int share_;
  int before_first_ = 0;
  int carried_ = 0;
};

// Calls visit(array, rank, index, place) for one element.
template <class Tile, class Visit>
__device__ void visit_element(const Tile& tile, int array, int place, Visit& visit) {
  using index_type = typename Tile::index_type;
  const auto index = static_cast<index_type>(tile.start + place);
  visit(array, static_cast<index_type>(index - tile.cuts.offsets[array]), index, place);
}

template <class Tile, class Visit>
__device__ void visit_elements_by_search(const Tile& tile, Visit& visit) {
  int array = tile.first;
#pragma unroll 1
  for (int place = tile.begin + threadIdx.x; place < tile.end; place += Tile::threads)
    visit_element(tile, array = tile.array_at(place, array), place, visit);
}

// Visits each element of a tile whose arrays have been found, `Batch` rows at a time. May be a barrier.
template <int Batch, class Tile, class Owners, class Visit>
__device__ void visit_elements(const Tile& tile, Owners& map, Visit visit) {
  if (tile.is_crowded()) return visit_elements_by_search(tile, visit);
  map.mark_arrays(tile);
  int place = map.warp_start() + lane_index();
  int rows = tile.cuts.size / Tile::threads;
  // With no guard between them, the compiler may overlap the calls of a batch.
  for (; rows >= Batch && tile.is_whole(); rows -= Batch) {
    int arrays[Batch][1];
#pragma unroll
    for (int row = 0; row < Batch; ++row) map.next_row(place + row * warp_size, arrays[row]);
#pragma unroll
    for (int row = 0; row < Batch; ++row, place += warp_size)
      visit_element(tile, arrays[row][0], place, visit);
  }
#pragma unroll 1
  for (; rows > 0; --rows, place += warp_size) {
    int array[1];
    map.next_row(place, array);
    if (place >= tile.begin && place < tile.end) visit_element(tile, array[0], place, visit);
  }
}

}  // namespace warpfit::detail
