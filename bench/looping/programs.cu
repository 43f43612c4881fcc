// Programs that launch one kernel in a loop, each with a guessed shape. The data of the first ten fits an
// H100's L2.
//   programs            lists them
//   programs NAME...    runs them
#include <cuda_fp16.h>

#include <cstring>

#include "harness.cuh"

const int steps = std::getenv("STEPS") != nullptr ? std::atoi(std::getenv("STEPS")) : 200;

template <class T>
__device__ T warp_sum(T value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__global__ void particles(float* bodies, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float* body = bodies + 7 * i;
  for (int axis = 0; axis < 3; ++axis) body[axis] += body[3 + axis];
}

void run_particles() {
  const int n = 600'000;
  float* bodies = input<float>(7 * n);

  loop(Grid::covers, steps, [&] { particles<<<(n + 31) / 32, 32>>>(bodies, n); });
  print_sum(bodies, 7 * n);
}

__global__ void pool(const float* in, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  const float* corner = in + 4 * y * side + 2 * x;
  out[y * side + x] = fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[2 * side], corner[2 * side + 1]));
}

void run_pool() {
  const int side = 1000;
  const float* in = input<float>(4 * side * side);
  float* out = output<float>(side * side);
  const dim3 block(4, 4);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  loop(Grid::covers, steps, [&] { pool<<<grid, block>>>(in, out, side); });
  print_sum(out, side * side);
}

__global__ void dot(const float* a, const float* b, double* total, int n) {
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += double{a[i]} * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

void run_dot() {
  const int n = 2'000'000;
  const float* a = input<float>(n);
  const float* b = input<float>(n);
  double* total = output<double>(1);
  const int threads = 128;
  loop(Grid::strides, steps, [&] { dot<<<32, threads>>>(a, b, total, n); });
  print_sum(total, 1);
}

__global__ void to_half(const float* in, unsigned short* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = __half_as_ushort(__float2half(in[i]));
}

void run_to_half() {
  const int n = 3'000'000;
  const float* in = input<float>(n);
  auto* out = output<unsigned short>(n);
  const int threads = 64;
  loop(Grid::covers, steps, [&] { to_half<<<(n + threads - 1) / threads, threads>>>(in, out, n); });
  print_sum(out, n);
}

__global__ void nearest(const float* points, const float* centres, int* labels, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float least = 1e30F;
  int label = 0;
  for (int centre = 0; centre < 32; ++centre) {
    const float dx = points[2 * i] - centres[2 * centre];
    const float dy = points[2 * i + 1] - centres[2 * centre + 1];
    if (dx * dx + dy * dy < least) least = dx * dx + dy * dy, label = centre;
  }
  labels[i] = label;
}

void run_nearest() {
  const int n = 1'000'000;
  const float* points = input<float>(2 * n);
  const float* centres = input<float>(64);
  int* labels = output<int>(n);
  const dim3 block(1024);
  const dim3 grid((n + block.x - 1) / block.x);
  loop(Grid::covers, steps, [&] { nearest<<<grid, block>>>(points, centres, labels, n); });
  print_sum(labels, n);
}

__global__ void jacobi(const float* in, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  const int i = y * side + x;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
    out[i] = 0.25F * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
}

void run_jacobi() {
  const int side = 1500;
  const float* in = input<float>(side * side);
  float* out = output<float>(side * side);
  const dim3 block(32, 32);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  loop(Grid::covers, steps, [&] { jacobi<<<grid, block>>>(in, out, side); });
  print_sum(out, side * side);
}

__global__ void gelu(const float* in, float* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = 0.5F * in[i] * (1 + tanhf(0.8F * (in[i] + 0.045F * in[i] * in[i] * in[i])));
}

void run_gelu() {
  const int n = 2'000'000;
  const float* in = input<float>(n);
  float* out = output<float>(n);
  const int threads = 256;
  loop(Grid::strides, steps, [&] { gelu<<<64, threads>>>(in, out, n); });
  print_sum(out, n);
}

__global__ void row_sums(const int* in, int* sums, int n) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[blockIdx.x * n + i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(sums + blockIdx.x, sum);
}

void run_row_sums() {
  const int n = 1'000;
  const int rows = 4'000;
  const int* in = input<int>(rows * n, 9);
  int* sums = output<int>(rows);
  const int threads = 1024;
  loop(Grid::stays, steps, [&] { row_sums<<<rows, threads>>>(in, sums, n); });
  print_sum(sums, rows);
}

__global__ void lookup(const int* index, const float* table, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = table[index[i]];
}

void run_lookup() {
  const int n = 1'500'000;
  const int* index = input<int>(n, 100'000);
  const float* table = input<float>(100'000);
  float* out = output<float>(n);
  const int threads = 256;
  loop(Grid::covers, steps, [&] { lookup<<<(n + threads - 1) / threads, threads>>>(index, table, out, n); });
  print_sum(out, n);
}

__global__ void mirror(const float* in, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  out[x * side + y] = in[y * side + x];
}

void run_mirror() {
  const int side = 1400;
  const float* in = input<float>(side * side);
  float* out = output<float>(side * side);
  const dim3 block(32, 8);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  loop(Grid::covers, steps, [&] { mirror<<<grid, block>>>(in, out, side); });
  print_sum(out, side * side);
}

__global__ void adam(const float* slope, float* mean, float* square, float* weight, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  mean[i] = 0.9F * mean[i] + 0.1F * slope[i];
  square[i] = 0.99F * square[i] + 0.01F * slope[i] * slope[i];
  weight[i] -= 1e-3F * mean[i] * rsqrtf(square[i]);
}

void run_adam() {
  const int n = 8'000'000;
  const float* slope = input<float>(n);
  float* mean = input<float>(n);
  float* square = input<float>(n);
  float* weight = input<float>(n);
  const int threads = 16;
  loop(Grid::covers, steps,
       [&] { adam<<<(n + threads - 1) / threads, threads>>>(slope, mean, square, weight, n); });
  print_sum(weight, n);
}

__global__ void rms_norm(const float* in, float* out, int n) {
  __shared__ float sums[32];
  const float* row = in + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += row[i] * row[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0.0F);
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[blockIdx.x * n + i] = row[i] * rsqrtf(sum / n);
}

void run_rms_norm() {
  const int n = 4'096;
  const int rows = 4'000;
  const float* in = input<float>(rows * n);
  float* out = output<float>(rows * n);
  const int threads = 32;
  loop(Grid::stays, steps, [&] { rms_norm<<<rows, threads>>>(in, out, n); });
  print_sum(out, rows * n);
}

__global__ void rotate(const float* in, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  out[x * side + side - 1 - y] = in[y * side + x];
}

void run_rotate() {
  const int side = 4000;
  const float* in = input<float>(side * side);
  float* out = output<float>(side * side);
  const dim3 block(32, 32);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  loop(Grid::covers, steps, [&] { rotate<<<grid, block>>>(in, out, side); });
  print_sum(out, side * side);
}

__global__ void saxpy(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] += 0.5F * x[i];
}

void run_saxpy() {
  const int n = 16'000'000;
  const float* x = input<float>(n);
  float* y = input<float>(n);

  loop(Grid::covers, steps, [&] { saxpy<<<(n + 63) / 64, 64>>>(x, y, n); });
  print_sum(y, n);
}

__global__ void triad(const double* a, const double* b, double* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = a[i] + 3 * b[i];
}

void run_triad() {
  const int n = 6'000'000;
  const double* a = input<double>(n);
  const double* b = input<double>(n);
  double* out = output<double>(n);
  const int threads = 128;
  loop(Grid::strides, steps, [&] { triad<<<128, threads>>>(a, b, out, n); });
  print_sum(out, n);
}

__global__ void sharpen(const float* in, float* out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  float sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx)
      sum += in[min(max(y + dy, 0), side - 1) * side + min(max(x + dx, 0), side - 1)];
  }
  out[y * side + x] = 10 * in[y * side + x] - sum;
}

void run_sharpen() {
  const int side = 4000;
  const float* in = input<float>(side * side);
  float* out = output<float>(side * side);
  const dim3 block(8, 8);
  const dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
  loop(Grid::covers, steps, [&] { sharpen<<<grid, block>>>(in, out, side); });
  print_sum(out, side * side);
}

__global__ void histogram(const int* in, int* counts, int n) {
  __shared__ int own[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(own + in[i], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(counts + bin, own[bin]);
}

void run_histogram() {
  const int n = 24'000'000;
  const int* in = input<int>(n, 256);
  int* counts = output<int>(256);
  const int threads = 256;
  loop(Grid::strides, steps, [&] { histogram<<<120, threads>>>(in, counts, n); });
  print_sum(counts, 256);
}

__global__ void ell_spmv(const int* columns, const float* values, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += values[k * n + i] * x[(i + columns[k * n + i]) % n];
  y[i] = sum;
}

void run_ell_spmv() {
  const int n = 1'500'000;
  const int* columns = input<int>(8 * n, 500);
  const float* values = input<float>(8 * n);
  const float* x = input<float>(n);
  float* y = output<float>(n);
  const dim3 block(1024);
  const dim3 grid((n + block.x - 1) / block.x);
  loop(Grid::covers, steps, [&] { ell_spmv<<<grid, block>>>(columns, values, x, y, n); });
  print_sum(y, n);
}

__global__ void options(const float* price, const float* strike, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float d = logf(price[i] / strike[i]) * 3 + 0.2F;
  out[i] = price[i] * normcdff(d) - strike[i] * normcdff(d - 0.3F);
}

void run_options() {
  const int n = 8'000'000;
  const float* price = input<float>(n);
  const float* strike = input<float>(n);
  float* out = output<float>(n);
  const int threads = 1024;
  loop(Grid::covers, steps,
       [&] { options<<<(n + threads - 1) / threads, threads>>>(price, strike, out, n); });
  print_sum(out, n);
}

__global__ void grey(const unsigned char* rgb, unsigned char* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

void run_grey() {
  const int n = 30'000'000;
  const auto* rgb = input<unsigned char>(3 * n, 256);
  auto* out = output<unsigned char>(n);

  loop(Grid::covers, steps, [&] { grey<<<(n + 255) / 256, 256>>>(rgb, out, n); });
  print_sum(out, n);
}

int main(int count, char** words) {
  const struct {
    const char* name;
    void (*run)();
  } programs[]{{"particles", run_particles},
               {"pool", run_pool},
               {"dot", run_dot},
               {"to_half", run_to_half},
               {"nearest", run_nearest},
               {"jacobi", run_jacobi},
               {"gelu", run_gelu},
               {"row_sums", run_row_sums},
               {"lookup", run_lookup},
               {"mirror", run_mirror},
               {"adam", run_adam},
               {"rms_norm", run_rms_norm},
               {"rotate", run_rotate},
               {"saxpy", run_saxpy},
               {"triad", run_triad},
               {"sharpen", run_sharpen},
               {"histogram", run_histogram},
               {"ell_spmv", run_ell_spmv},
               {"options", run_options},
               {"grey", run_grey}};
  for (const auto& program : programs) {
    if (count == 1) std::puts(program.name);
    for (int word = 1; word < count; ++word) {
      if (std::strcmp(words[word], program.name) == 0) program.run();
    }
  }
}
