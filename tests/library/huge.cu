// Past 2^32 elements. The values follow from the index, and a plain kernel checks them.
#include <thrust/iterator/discard_iterator.h>

#include "lengths.cuh"

using Byte = unsigned char;
constexpr int64_t width = 66'001;
constexpr int64_t size = width * width;
constexpr int64_t cut = (int64_t{1} << 32) + 12'345;

template <class Expected>
__global__ void count_wrong(const Byte* bytes, Expected expected, int* wrong) {
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    if (bytes[i] != static_cast<Byte>(expected(i))) *wrong = 1;
  }
}

template <class Expected>
void expect_bytes(const Byte* bytes, const char* what, Expected expected) {
  Buffer<int> wrong({0});
  count_wrong<<<4096, 256>>>(bytes, expected, wrong.data());
  expect(wrong.read()[0] == 0, what);
}

void flat_and_images(Byte* bytes) {
  warpfit::for_each(size, [=] __device__(auto i) { bytes[i] = i % 251; });
  warpfit::transform(bytes, bytes, size, [] __device__(Byte value) { return value + 1; });
  expect_bytes(bytes, "flat", [] __device__(int64_t i) { return i % 251 + 1; });

  const int side = width;
  warpfit::for_each(warpfit::extents{side, side},
                    [=] __device__(int x, int y) { bytes[y * width + x] = x ^ y; });
  const warpfit::image part(bytes, width - 1, width, width);
  warpfit::transform(part, part, [] __device__(Byte value) { return value + 1; });
  expect_bytes(bytes, "images",
               [] __device__(int64_t i) { return (i % width ^ i / width) + (i % width != width - 1); });
}

void ragged_arrays(Byte* bytes) {
  const Arrays<int64_t> arrays({cut, 0, size - cut}, 0);
  warpfit::for_each(arrays.view(), [=] __device__(int array, int64_t rank, int64_t index) {
    bytes[index] = array + rank % 251;
  });
  warpfit::transform(arrays.view(), bytes, bytes,
                     [] __device__(int array, int64_t rank, Byte value) { return value - rank % 251 + 1; });
  expect_bytes(bytes, "ragged maps", [] __device__(int64_t i) { return i < cut ? 1 : 3; });

  Buffer<int64_t> totals({-1, -1, -1});
  warpfit::reduce(arrays.view(), bytes, totals.data(), Add(), 0);
  expect_equal(totals.read(), {cut, 0, 3 * (size - cut)}, "reduce");
  warpfit::exclusive_scan(arrays.view(), bytes, bytes, Add(), 0);
  expect_bytes(bytes, "scan", [] __device__(int64_t i) { return i < cut ? i : 3 * (i - cut); });
}

// Within the first array, only the last 64 elements are not zero.
void picks_and_sorts(Byte* bytes) {
  const Arrays<int64_t> arrays({cut, 0, size - cut}, 0);
  const auto fill = [=] __device__(int64_t i) { bytes[i] = i >= cut ? 1 : i >= cut - 64 ? cut - i : 0; };
  warpfit::for_each(size, fill);
  Buffer<Byte> best({9, 9, 9, 9, 9, 9});
  Buffer<int64_t> ranks({9, 9, 9, 9, 9, 9});
  warpfit::top_k(arrays.view(), bytes, 2, best.data(), ranks.data());
  expect_equal(best.read(), {64, 63, 0, 0, 1, 1}, "top_k");
  expect_equal(ranks.read(), {cut - 64, cut - 63, -1, -1, 0, 1}, "top_k's ranks");
  Buffer<int64_t> found({9, 9, 9});
  warpfit::argmax(arrays.view(), bytes, found.data());
  expect_equal(found.read(), {cut - 64, -1, 0}, "argmax");
  Buffer<int64_t> offsets({9, 9, 9, 9});
  warpfit::select(arrays.view(), bytes, thrust::make_discard_iterator(), offsets.data(),
                  [] __device__(Byte value) { return value < 2; });
  expect_equal(offsets.read(), {0, cut - 63, cut - 63, size - 63}, "select");

  warpfit::sort(arrays.view(), bytes, bytes);
  expect_bytes(bytes, "sort", [] __device__(int64_t i) {
    return i >= cut ? 1 : i >= cut - 64 ? i - cut + 65 : 0;
  });
  warpfit::reduce_transform(arrays.view(), bytes, bytes, Add(), int64_t{0},
                            [] __device__(Byte, int64_t sum) { return sum % 251; });
  expect_bytes(bytes, "reduce_transform",
               [] __device__(int64_t i) { return (i < cut ? 64 * 65 / 2 : size - cut) % 251; });
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    Byte* bytes = nullptr;
    must(cudaMalloc(&bytes, size));
    flat_and_images(bytes);
    ragged_arrays(bytes);
    picks_and_sorts(bytes);
  });
}
