#pragma once

#include "for_each.cuh"

namespace warpfit {

// The sides of a box in two or three dimensions.
template <class Index, int Rank>
struct extents {
  static_assert(Rank == 2 || Rank == 3, "give a width and a height, and perhaps a depth");

  template <class Width, class Height, class Depth = int>
  extents(Width width, Height height, Depth depth = 1)
      : width(detail::checked_size(width, "the width")),
        height(detail::checked_size(height, "the height", room_beside(this->width))),
        depth(detail::checked_size(depth, "the depth", room_beside(this->width * this->height))) {}

  std::int64_t width;
  std::int64_t height;
  std::int64_t depth;

 private:
  static std::int64_t room_beside(std::int64_t size) {
    return detail::largest_size / std::max<std::int64_t>(size, 1);
  }
};

template <class... Sides>
extents(Sides...) -> extents<std::common_type_t<Sides...>, sizeof...(Sides)>;

namespace detail {

// Threads follow the rows and wrap, so no lane idles at any width. A thread divides once, and then adds.
template <class Index, int Rank>
struct box {
  // Unsigned, so that a coordinate plus a step cannot overflow where Index is signed.
  using coordinate = std::conditional_t<(sizeof(Index) < 4 || std::is_same_v<Index, int>), unsigned, int64_t>;
  struct point {
    coordinate x, y, z;
  };

  __host__ __device__ point at(std::uint64_t index) const {
    const std::uint64_t row = index / width;
    const std::uint64_t plane = Rank == 3 ? row / height : 0;
    return {static_cast<coordinate>(index - row * width), static_cast<coordinate>(row - plane * height),
            static_cast<coordinate>(plane)};
  }

  __device__ void advance(point& here, const point& step) const {
    here = {here.x + step.x, here.y + step.y, here.z + step.z};
    if (here.x >= width) here = {here.x - width, here.y + 1, here.z};
    if (Rank == 3 && here.y >= height) here = {here.x, here.y - height, here.z + 1};
  }

  __device__ point known_step(const point& step, int) const { return step; }

  template <class Function>
  __device__ void call(Function& function, const point& here) const {
    if constexpr (Rank == 2) {
      function(static_cast<Index>(here.x), static_cast<Index>(here.y));
    } else {
      function(static_cast<Index>(here.x), static_cast<Index>(here.y), static_cast<Index>(here.z));
    }
  }

  coordinate width;
  coordinate height;
};

}  // namespace detail

// Calls function(x, y) or function(x, y, z) once for each point. Neighbouring threads differ in x.
template <class Index, int Rank, class Function>
void for_each(extents<Index, Rank> sides, Function function, execution where = {}) {
  using box = detail::box<Index, Rank>;
  using coordinate = typename box::coordinate;
  detail::for_each_point(box{static_cast<coordinate>(sides.width), static_cast<coordinate>(sides.height)},
                         sides.width * sides.height * sides.depth, function, where.stream);
}

}  // namespace warpfit
