// Each kind of call in the library. Build: nvcc --extended-lambda -I include examples/library/tour.cu
#include <thrust/device_vector.h>
#include <warpfit/warpfit.cuh>

#include <cstdio>

using Floats = thrust::device_vector<float>;

bool show(const char* name, const Floats& values, const Floats& expected) {
  std::printf("%s:", name);
  for (const float value : values) std::printf(" %g", value);
  std::puts(values == expected ? "" : " (wrong)");
  return values == expected;
}

bool flat_work() {
  const int n = 4;
  Floats xs(n), ys(n, 1);
  float* x = xs.data().get();
  float* y = ys.data().get();

  warpfit::for_each(n, [=] __device__(int i) { x[i] = i; });
  warpfit::transform(warpfit::inputs(x, y), y, n, [] __device__(float a, float b) { return 2 * a + b; });

  return show("2x + y", ys, {1, 3, 5, 7});
}

__global__ void blur_rows(warpfit::image<float> in, warpfit::image<float> out) {
  __shared__ warpfit::tile<float, 32, 8, 1> tile;
  const int left = blockIdx.x * 32, top = blockIdx.y * 8, x = threadIdx.x, y = threadIdx.y;
  tile.load(in, left, top, warpfit::nearest_edge());
  const float sum = tile(x - 1, y) + tile(x, y) + tile(x + 1, y);
  if (left + x < out.width && top + y < out.height) out(left + x, top + y) = sum;
}

bool image_work() {
  const int width = 3, height = 2;
  Floats pixels(width * height), blurred(width * height);

  warpfit::image picture(pixels.data().get(), width, height);  // and a pitch, if rows have one
  warpfit::for_each(warpfit::extents{width, height}, [=] __device__(int x, int y) { picture(x, y) = x + y; });
  warpfit::transform(picture, picture, [] __device__(float pixel) { return 10 * pixel; });

  blur_rows<<<1, dim3(32, 8)>>>(picture, {blurred.data().get(), width, height});
  return show("blurred", blurred, {10, 30, 50, 40, 60, 80});
}

bool ragged_work() {
  const int count = 3, total = 5;
  const thrust::device_vector<int> offsets{0, 2, 2, 5};
  Floats values(total), sums(count);
  float* value = values.data().get();

  warpfit::ragged arrays{offsets.begin(), count, total};  // count + 1 offsets, on the device
  warpfit::for_each(arrays, [=] __device__(int array, int rank, int index) { value[index] = array + rank; });
  warpfit::transform(arrays, value, value, [] __device__(int array, int, float v) { return v + array; });
  warpfit::reduce(arrays, value, sums.begin(), cuda::std::plus<>(), 0);
  warpfit::inclusive_scan(arrays, value, value, cuda::std::plus<>());

  return show("sums", sums, {1, 0, 15}) && show("running sums", values, {0, 1, 4, 9, 15});
}

bool ordering_work() {
  const int count = 3, total = 5, k = 2;
  const thrust::device_vector<int> offsets{0, 2, 2, 5};
  const warpfit::ragged arrays{offsets.begin(), count, total};
  Floats scores{4, 4, 1, 9, 5}, sorted(total), best(count * k), kept(total), shares(total);
  thrust::device_vector<int> ranks(count * k), ends(count + 1);

  warpfit::sort(arrays, scores.begin(), sorted.begin());
  warpfit::top_k(arrays, scores.begin(), k, best.begin(), ranks.begin());
  warpfit::select(arrays, scores.begin(), kept.begin(), ends.begin(),
                  [] __device__(float v) { return v > 4; });
  warpfit::reduce_transform(arrays, scores.begin(), shares.begin(), cuda::std::plus<>(), 0.0F,
                            [] __device__(float v, float sum) { return 120 * v / sum; });

  return show("sorted", sorted, {4, 4, 1, 5, 9}) && show("ranks", ranks, {0, 1, -1, -1, 1, 2}) &&
         show("kept", kept, {9, 5, 0, 0, 0}) && show("shares", shares, {60, 60, 8, 72, 40});
}

bool conflicting_work() {
  const int count = 3, particles = 4, iterations = 2;
  const thrust::device_vector<int> ends{0, 3, 1, 3, 2, 3};
  Floats values{1, 2, 3, 0};
  const int* end = ends.data().get();
  float* x = values.data().get();

  warpfit::footprints links(ends.begin(), count, 2, particles);  // item i touches ends[2 * i] and the next
  warpfit::schedule schedule(links);
  warpfit::for_each(schedule, iterations, [=] __device__(int i) { x[end[2 * i + 1]] += x[end[2 * i]]; });

  return show("gathered", values, {1, 2, 3, 12});
}

int main() {
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess) {
    std::puts("skipped: no GPU");
    return 77;
  }
  return flat_work() && image_work() && ragged_work() && ordering_work() && conflicting_work() ? 0 : 1;
}
