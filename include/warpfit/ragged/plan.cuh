#pragma once

#include <cuda/std/functional>

#include "scan.cuh"

namespace warpfit {
namespace detail {

// The offsets of a single array, with no memory behind them.
struct one_array {
  using value_type = int64_t;
  using difference_type = int64_t;
  using reference = int64_t;
  using pointer = void;
  using iterator_category = std::input_iterator_tag;

  __device__ int64_t operator[](int64_t index) const { return index * length; }

  int64_t length;
};

template <class Offsets>
__global__ void plan_kernel(tiling<Offsets> cuts, int* firsts) {
  constexpr int lanes = tiling<Offsets>::hint_lanes;
  const int64_t tile = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / lanes;
  if (tile > cuts.tiles) return;
  const int first = cuts.template search_first<lanes>(tile);
  if (threadIdx.x % lanes == 0) firsts[tile] = first;
}

inline std::size_t plan_room(int64_t total) { return scratch::room_for<int>(tile_count(total, granule) + 1); }

}  // namespace detail

// Arrays whose cuts into tiles are worked out once. It serves wherever a `ragged` does, for as long as the
// offsets stay the same. Its memory is freed in the order of the stream that made it, which may be gone by
// then.
template <class Offsets>
class plan : public ragged<Offsets> {
 public:
  explicit plan(const ragged<Offsets>& arrays, execution where = {})
      : plan(arrays,
             detail::scratch(where, detail::plan_room(arrays.total), detail::scratch::lifetime::object),
             where.stream) {}

  // Takes what it needs from `memory`, and keeps all of it.
  plan(const ragged<Offsets>& arrays, detail::scratch memory, cudaStream_t stream)
      : ragged<Offsets>(arrays.offsets, arrays.count, arrays.total), memory_(std::move(memory)) {
    if (this->count == 0) return;
    const detail::tiling<Offsets> cuts(*this, detail::granule);
    constexpr int threads = 128;
    int* const firsts = memory_.take<int>(cuts.tiles + 1);
    detail::launch(detail::plan_kernel<Offsets>,
                   {detail::divide_up((cuts.tiles + 1) * cuts.hint_lanes, threads), threads}, stream, cuts,
                   firsts);
    this->planned = firsts;
  }

 private:
  detail::scratch memory_;
};

// Arrays that are known by their lengths, as separately allocated ones are. `total` is their sum.
template <class Lengths, class Count, class Total>
plan<const std::int64_t*> plan_lengths(Lengths lengths, Count count, Total total, execution where = {}) {
  using detail::int64_t;
  ragged<const int64_t*> arrays(static_cast<const int64_t*>(nullptr), count, total);
  const ragged<detail::one_array> all(detail::one_array{arrays.count}, 1, arrays.count);
  const std::size_t scan_bytes =
      detail::look_back<int64_t>::needs(
          detail::tile_count(arrays.count, detail::tile_scan<tuning::ragged_scan, int64_t>::size), 0)
          .room();
  detail::scratch memory(
      where,
      detail::scratch::room_for<int64_t>(arrays.count + 1) + scan_bytes + detail::plan_room(arrays.total),
      detail::scratch::lifetime::object);
  int64_t* const offsets = memory.take<int64_t>(arrays.count + 1);
  detail::check(cudaMemsetAsync(offsets, 0, sizeof(*offsets), where.stream), "clear the first offset");
  inclusive_scan(all, lengths, offsets + 1, cuda::std::plus<int64_t>(),
                 {where.stream, memory.take<char>(scan_bytes), scan_bytes});
  arrays.offsets = offsets;
  return {arrays, std::move(memory), where.stream};
}

}  // namespace warpfit
