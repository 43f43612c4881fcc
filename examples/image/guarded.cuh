#pragma once

#include "picture.cuh"

// Tests its own pixel, and then each neighbour. Any block will do.
__global__ void dilate_guarded(const Pixel* in, Pixel* out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int brightest = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
        brightest = max(brightest, in[(y + dy) * width + x + dx]);
    }
  }
  out[y * width + x] = brightest;
}

inline dim3 grid_over(const Picture& picture, dim3 block) {
  return dim3(divide_up(picture.width, block.x), divide_up(picture.height, block.y));
}
