// Three ways to treat a picture's edge. Each is a kernel of its own, so that warpfit times each.
//   warpfit check examples/image/after.cu -I include [-- FILE-OR-WIDTHxHEIGHT [RESULT.png]]
#include <warpfit/tile.cuh>

#include "guarded.cuh"

constexpr int block_width = 2 * warpfit::warp_size;
constexpr int block_height = 4;
const dim3 block(block_width, block_height);

// The identity of max: it changes no result.
constexpr Pixel black = 0;

// Whole blocks fit, and `in` has a black border beyond them, so there is nothing to test.
__global__ void dilate_padded(const Pixel* in, Pixel* out, int pitch) {
  const int at = (blockIdx.y * blockDim.y + threadIdx.y) * pitch + blockIdx.x * blockDim.x + threadIdx.x;
  int brightest = black;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) brightest = max(brightest, in[at + dy * pitch + dx]);
  }
  out[at] = brightest;
}

// The picture stays as it is, and the padding is in shared memory.
__global__ void dilate_tiled(warpfit::image<const Pixel> in, warpfit::image<Pixel> out) {
  __shared__ warpfit::tile<Pixel, block_width, block_height, 1> tile;
  const int left = blockIdx.x * block_width, top = blockIdx.y * block_height;
  const int x = threadIdx.x, y = threadIdx.y;
  tile.load(in, left, top, warpfit::fill_with(black));
  int brightest = black;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) brightest = max(brightest, tile(x + dx, y + dy));
  }
  if (left + x < out.width && top + y < out.height) out(left + x, top + y) = brightest;
}

std::vector<Pixel> with_guards(const Picture& picture) {
  const DeviceArray<Pixel> in(picture.pixels), out(picture.pixels.size());
  dilate_guarded<<<grid_over(picture, block), block>>>(in.data(), out.data(), picture.width, picture.height);
  return out.read();
}

std::vector<Pixel> with_padding(const Picture& picture) {
  const dim3 grid = grid_over(picture, block);
  // The margin before each row is a block wide, which keeps rows aligned. It also ends the row above.
  const int pitch = (grid.x + 1) * block_width;
  const int origin = pitch + block_width;
  const size_t bytes = size_t{grid.y * block_height + 2} * pitch + block_width;
  const DeviceArray<Pixel> in(bytes), out(bytes);
  must(cudaMemset(in.data(), black, bytes));
  must(cudaMemcpy2D(in.data() + origin, pitch, picture.pixels.data(), picture.width, picture.width,
                    picture.height, cudaMemcpyHostToDevice));
  dilate_padded<<<grid, block>>>(in.data() + origin, out.data() + origin, pitch);
  std::vector<Pixel> result(picture.pixels.size());
  must(cudaMemcpy2D(result.data(), picture.width, out.data() + origin, pitch, picture.width, picture.height,
                    cudaMemcpyDeviceToHost));
  return result;
}

std::vector<Pixel> with_tiles(const Picture& picture) {
  const DeviceArray<Pixel> in(picture.pixels), out(picture.pixels.size());
  dilate_tiled<<<grid_over(picture, block), block>>>({in.data(), picture.width, picture.height},
                                                     {out.data(), picture.width, picture.height});
  return out.read();
}

int main(int argc, char** argv) {
  Picture picture = open_picture(argc, argv);
  const std::vector<Pixel> expected = dilate_on_host(picture);
  require_equal("guarded", with_guards(picture), expected);
  require_equal("padded", with_padding(picture), expected);
  picture.pixels = with_tiles(picture);
  require_equal("tiled", picture.pixels, expected);
  save_result(argc, argv, picture);
}
