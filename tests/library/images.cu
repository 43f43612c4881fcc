#include <array>
#include <cmath>

#include "harness.cuh"

void each_point_is_called_once(int width, int height, int depth) {
  const int64_t size = int64_t{width} * height * depth;
  Buffer<int> buffer(std::vector<int>(size, 0));
  int* const calls = buffer.data();
  warpfit::for_each(warpfit::extents{width, height, depth}, [=] __device__(auto x, auto y, auto z) {
    const bool is_inside = x < width && y < height && z < depth;
    atomicAdd(calls + x + width * (y + height * z), is_inside ? 1 : 100);
  });
  warpfit::for_each(
      warpfit::extents{static_cast<size_t>(width), height * depth},
      [=] __device__(auto x, auto y) { atomicAdd(calls + x + width * y, x < width ? 2 : 100); });
  expect_equal(buffer.read(), std::vector<int>(size, 3), "for_each");
}

// Starts anywhere in its memory, and has any pitch.
template <class T>
struct Picture {
  Picture(int width, int height)
      : lead(random_below(20)),
        stride(width + random_below(2) * random_below(40)),
        pixels(random_values<T>(lead + stride * height)),
        buffer(pixels),
        view(buffer.data() + lead, width, height, stride * sizeof(T)) {}

  T& operator()(int x, int y) { return pixels[lead + y * stride + x]; }

  int64_t lead;
  int64_t stride;
  std::vector<T> pixels;
  Buffer<T> buffer;
  warpfit::image<T> view;
};

template <class T>
void transform_matches_a_loop(int width, int height) {
  Picture<T> a(width, height);
  Picture<T> b(width, height);
  Picture<T> out(width, height);
  warpfit::transform(warpfit::inputs(a.view, b.view), out.view, Add());
  warpfit::transform(out.view, out.view, [] __device__(T pixel) { return Add()(pixel, pixel); });
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) out(x, y) = Add()(Add()(a(x, y), b(x, y)), Add()(a(x, y), b(x, y)));
  }
  expect_equal(out.buffer.read(), out.pixels, "transform");
}

constexpr int tile_width = 24;
constexpr int tile_height = 5;

// Each block does two tiles, with a shape that has nothing to do with theirs.
template <class Outside>
__global__ void sum_diagonal(warpfit::image<unsigned> in, warpfit::image<unsigned> out, Outside outside) {
  __shared__ warpfit::tile<unsigned, tile_width, tile_height, 2> tile;
  const int across = (in.width + tile_width - 1) / tile_width;
  for (int turn = 2 * blockIdx.x; turn < 2 * blockIdx.x + 2; ++turn) {
    const int left = turn % across * tile_width;
    const int top = turn / across * tile_height;
    tile.load(in, left, top, outside);
    for (int y = threadIdx.y; y < tile_height && top + y < in.height; y += blockDim.y) {
      for (int x = threadIdx.x; x < tile_width && left + x < in.width; x += blockDim.x)
        out(left + x, top + y) = tile(x - 2, y - 2) + 3 * tile(x, y) + 5 * tile(x + 2, y + 2);
    }
  }
}

template <class Outside>
void a_stencil_needs_no_guard(int width, int height, Outside outside) {
  Picture<unsigned> in(width, height);
  Picture<unsigned> out(width, height);
  const int tiles = (width + tile_width - 1) / tile_width * ((height + tile_height - 1) / tile_height);
  if (tiles == 0) return;
  sum_diagonal<<<(tiles + 1) / 2, dim3(13, 3)>>>(in.view, out.view, outside);
  const auto pixel = [&](int x, int y) {
    const int near_x = std::clamp(x, 0, width - 1);
    const int near_y = std::clamp(y, 0, height - 1);
    return (near_x == x && near_y == y) || std::is_empty_v<Outside> ? in(near_x, near_y) : 77;
  };
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      out(x, y) = pixel(x - 2, y - 2) + 3 * pixel(x, y) + 5 * pixel(x + 2, y + 2);
  }
  expect_equal(out.buffer.read(), out.pixels, "stencil");
}

void mistakes_are_named() {
  float* const none = nullptr;
  expect_error("give it in bytes", [&] { warpfit::image(none, 100, 5, 128); });
  expect_error("the height is -5", [&] { warpfit::extents{3, -5}; });
  expect_error("but the output is 5 x 4", [&] {
    warpfit::transform(warpfit::image(none, 4, 5), warpfit::image(none, 5, 4), cuda::std::negate());
  });
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    const int side = static_cast<int>(std::sqrt(largest));
    const int length = static_cast<int>(largest / 100);
    std::vector<std::array<int, 2>> sizes{{0, 5}, {5, 0}, {1, 1}, {3, length}, {length, 2}, {side, side - 1}};
    for (int round = 0; round < 6; ++round)
      sizes.push_back({static_cast<int>(random_below(side / 2)), static_cast<int>(random_below(40))});
    for (const auto [width, height] : sizes) {
      context = std::to_string(width) + " x " + std::to_string(height);
      each_point_is_called_once(width, height, 1);
      each_point_is_called_once(width, 3, height / 2);
      transform_matches_a_loop<unsigned char>(width, height);
      transform_matches_a_loop<Affine<unsigned char, 1>>(width, height);
      transform_matches_a_loop<float>(width, height);
      a_stencil_needs_no_guard(width, height, warpfit::fill_with(77));
      a_stencil_needs_no_guard(width, height, warpfit::nearest_edge());
    }
    mistakes_are_named();
  });
}
