#pragma once

#include "transform.cuh"

namespace warpfit {

// Rows of pixels on the device. The pitch is in bytes, as cudaMallocPitch gives it; without one, rows touch.
template <class T>
struct image {
  template <class Width, class Height, class Pitch>
  image(T* data, Width width, Height height, Pitch pitch)
      : data(data),
        width(static_cast<int>(detail::checked_size(width, "the width", largest_side))),
        height(static_cast<int>(detail::checked_size(height, "the height", largest_side))),
        pitch(detail::checked_size(pitch, "the pitch")) {
    if (this->pitch < row_bytes() || this->pitch % alignof(T) != 0) {
      throw error("a pitch of " + std::to_string(pitch) + " does not suit rows of " +
                  std::to_string(row_bytes()) + " bytes; give it in bytes, as a multiple of " +
                  std::to_string(alignof(T)));
    }
  }

  template <class Width, class Height>
  image(T* data, Width width, Height height) : image(data, width, height, width * sizeof(T)) {}

  __host__ __device__ T* row(std::int64_t y) const {
    using byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<T*>(reinterpret_cast<byte*>(data) + y * pitch);
  }
  __host__ __device__ T& operator()(int x, int y) const { return row(y)[x]; }
  std::int64_t row_bytes() const { return width * static_cast<std::int64_t>(sizeof(T)); }

  // Leaves room in an int for a tile and its halo.
  static constexpr int largest_side = std::numeric_limits<int>::max() - (1 << 16);

  T* data;
  int width;
  int height;
  std::int64_t pitch;
};

namespace detail {

template <class In, class Out>
void require_same_size(const image<In>& in, const image<Out>& out) {
  if (in.width == out.width && in.height == out.height) return;
  throw error("an input is " + std::to_string(in.width) + " x " + std::to_string(in.height) +
              " pixels, but the output is " + std::to_string(out.width) + " x " + std::to_string(out.height));
}

// Each row has its own skew, so that any pitch gets aligned stores.
template <class Out, class... Ins>
struct image_strips {
  using strip_type = strip<cuda::std::tuple<Ins*...>, Out*>;

  __device__ strip_type operator[](int64_t index) const {
    const int64_t y = static_cast<std::uint64_t>(index) / strips_a_row;
    const int64_t x = (index - y * strips_a_row) * strip_type::length - skew<Out*>::of(out.row(y));
    return {cuda::std::apply([y](const auto&... each) { return cuda::std::make_tuple(each.row(y)...); }, in),
            out.row(y),
            {x, 0, y < out.height ? out.width : 0}};
  }
  int64_t count() const { return int64_t{strips_a_row} * out.height; }

  cuda::std::tuple<image<Ins>...> in;
  image<Out> out;
  unsigned strips_a_row =
      static_cast<unsigned>(divide_up(out.width + skew<Out*>::limit - 1, strip_type::length));
};

}  // namespace detail

// out(x, y) = op(a(x, y), b(x, y), ...). The bytes between rows are left alone.
template <class... Ins, class Out, class Op>
void transform(cuda::std::tuple<image<Ins>...> in, image<Out> out, Op op, execution where = {}) {
  const auto with = [&](const image<Ins>&... each) {
    (detail::require_same_size(each, out), ...);
    const std::int64_t pixels = std::int64_t{out.width} * out.height;
    if (pixels == 0 || ((out.pitch == out.row_bytes()) && ... && (each.pitch == each.row_bytes()))) {
      transform(inputs(each.data...), out.data, pixels, op, where);
    } else {
      detail::transform_all<tuning::transform>(detail::image_strips<Out, Ins...>{in, out}, op, where.stream);
    }
  };
  cuda::std::apply(with, in);
}

template <class In, class Out, class Op>
void transform(image<In> in, image<Out> out, Op op, execution where = {}) {
  transform(inputs(in), out, op, where);
}

}  // namespace warpfit
