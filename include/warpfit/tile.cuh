#pragma once

#include "image.cuh"

namespace warpfit {

// What lies outside an image: one value, such as an operator's identity...
template <class T>
struct fill_with {
  __host__ __device__ explicit fill_with(T value) : value(value) {}

  template <class Pixel>
  __device__ std::remove_const_t<Pixel> at(const image<Pixel>& source, int x, int y) const {
    if (x >= 0 && x < source.width && y >= 0 && y < source.height) return source(x, y);
    return static_cast<std::remove_const_t<Pixel>>(value);
  }

  T value;
};

// ...or the nearest pixel.
struct nearest_edge {
  template <class Pixel>
  __device__ std::remove_const_t<Pixel> at(const image<Pixel>& source, int x, int y) const {
    return source(max(0, min(x, source.width - 1)), max(0, min(y, source.height - 1)));
  }
};

// A part of an image with a halo around it. Declare it __shared__.
template <class T, int Width, int Height, int Halo = 0>
class tile {
 public:
  // The whole block calls this, whatever its shape. (left, top) is the pixel that becomes (0, 0).
  template <class Pixel, class Outside>
  __device__ void load(const image<Pixel>& source, int left, int top, Outside outside) {
    // Other threads may still be reading the last tile.
    __syncthreads();
    const int threads = blockDim.x * blockDim.y * blockDim.z;
    const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
#pragma unroll 4
    for (int cell = thread; cell < columns * rows; cell += threads) {
      new (cells_ + cell * sizeof(T))
          T(outside.at(source, left - Halo + cell % columns, top - Halo + cell / columns));
    }
    __syncthreads();
  }

  // x runs from -Halo to Width + Halo - 1, and y likewise.
  __device__ T& operator()(int x, int y) { return reinterpret_cast<T*>(cells_)[cell_of(x, y)]; }
  __device__ const T& operator()(int x, int y) const {
    return reinterpret_cast<const T*>(cells_)[cell_of(x, y)];
  }

 private:
  static constexpr int columns = Width + 2 * Halo;
  static constexpr int rows = Height + 2 * Halo;

  __device__ static int cell_of(int x, int y) { return (y + Halo) * columns + x + Halo; }

  // Shared variables may have no constructor, and T might.
  alignas(T) unsigned char cells_[columns * rows * sizeof(T)];
};

}  // namespace warpfit
