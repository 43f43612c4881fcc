#include "twins.cuh"

__global__ void scale(float* p, int n, bool is_guarded) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (is_guarded && i >= n) return;
  p[i] *= 2;  // no_guard finds out-of-bounds, freed finds out-of-bounds, host_pointer finds out-of-bounds
}

void no_guard(bool fixed) {
  float* p = filled(90, 1.0F);
  filled(90, 1.0F);
  scale<<<2, 64>>>(p, 90, fixed);
  expect(p + 89, 2.0F);
}

void freed(bool fixed) {
  float* p = filled(64, 1.0F);
  if (!fixed) cudaFree(p);
  filled(64, 1.0F);
  scale<<<1, 64>>>(p, 64, true);
}

void host_pointer(bool fixed) {
  std::vector<float> host(64, 1);
  if (fixed) cudaHostRegister(host.data(), 256, 0);
  scale<<<1, 64>>>(host.data(), 64, true);
  expect(host.data() + 63, 2.0F);
}

__global__ void smooth(const float* in, float* out, bool is_guarded) {
  const int i = threadIdx.x;
  out[i] = is_guarded && i == 0 ? 0 : in[i - 1];  // before_start finds out-of-bounds
}

void before_start(bool fixed) {
  float* in = nullptr;
  cudaMallocManaged(&in, 128);
  cudaMemset(in, 0, 128);
  smooth<<<1, 32>>>(in, unwritten<float>(32), fixed);
}

__global__ void reverse(double* values) {
  extern __shared__ double tile[];
  // in_elements finds out-of-bounds, wrong_type finds out-of-bounds
  tile[threadIdx.x] = values[threadIdx.x];
}

void in_elements(bool fixed) { reverse<<<1, 64, fixed ? 64 * sizeof(double) : 64>>>(filled(64, 1.0)); }

void wrong_type(bool fixed) {
  reverse<<<1, 64, 64 * (fixed ? sizeof(double) : sizeof(float))>>>(filled(64, 1.0));
}

__global__ void two_tiles(int* out) {
  __shared__ int first[32];
  __shared__ int second[64];
  second[threadIdx.x] = 1;
  first[threadIdx.x] = 2;  // small_tile finds out-of-bounds
  out[threadIdx.x] = second[threadIdx.x];
}

void small_tile(bool fixed) { two_tiles<<<1, fixed ? 32 : 64>>>(unwritten<int>(64)); }

__global__ void window(int* out, int width) {
  int recent[4];
  int others[4] = {};
  for (int k = 0; k < width; ++k) recent[k] = k;  // local_array finds out-of-bounds
  out[threadIdx.x] = recent[3] + others[0];
}

void local_array(bool fixed) {
  int* out = unwritten<int>(32);
  window<<<1, 32>>>(out, fixed ? 4 : 5);
  expect(out, 3);
}

__global__ void sum_four(const float* in, float* out) {
  const float4 four = reinterpret_cast<const float4*>(in)[threadIdx.x];  // odd_vector finds misaligned
  out[threadIdx.x] = four.x + four.w;
}

void odd_vector(bool fixed) {
  sum_four<<<1, 32>>>(filled(132, 1.0F) + (fixed ? 4 : 1), unwritten<float>(32));
}

template <class Index>
__global__ void rows(char* image, Index pitch) {
  // signed_wrap finds index-overflow, unsigned_wrap finds index-overflow
  const Index at = static_cast<Index>(blockIdx.x) * pitch + static_cast<Index>(threadIdx.x);
  image[at] = 1;
}

void signed_wrap(bool fixed) {
  char* image = unwritten<char>(size_t{3} << 30);
  fixed ? rows<size_t><<<3, 32>>>(image, 1 << 30) : rows<int><<<3, 32>>>(image, 1 << 30);
}

void unsigned_wrap(bool fixed) {
  char* image = unwritten<char>(size_t{5} << 30);
  fixed ? rows<size_t><<<5, 32>>>(image, (1 << 30) + 64) : rows<unsigned><<<5, 32>>>(image, (1 << 30) + 64);
}

template <class Index>
__global__ void strided(char* bytes, Index n, Index stride) {
  for (Index i = threadIdx.x; i < n; i += stride) bytes[i] = 1;  // step_wraps finds index-overflow
}

void step_wraps(bool fixed) {
  char* bytes = unwritten<char>(2'000'000'000);
  fixed ? strided<size_t><<<1, 32>>>(bytes, 2'000'000'000, 1 << 29)
        : strided<int><<<1, 32>>>(bytes, 2'000'000'000, 1 << 29);
}

__global__ void number(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;  // short_grid finds unwritten-output
}

void short_grid(bool fixed) {
  std::vector<int> host(1000);
  int* out = unwritten<int>(1000);
  number<<<(fixed ? 1255 : 1000) / 256, 256>>>(out, 1000);
  cudaMemcpy(host.data(), out, 4000, cudaMemcpyDeviceToHost);  // short_grid also
  expect(out + 999, 999);
}

__global__ void lower_half(int* out, int n, bool clears) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  for (int column = 0; column < n; ++column) {
    if (column / 2 <= row / 2 || clears)
      out[row * n + column] = column <= row;  // triangle warns unwritten-output
  }
}

// What is written is a whole number of elements for each thread, but no grid that falls short leaves this.
void triangle(bool fixed) {
  std::vector<int> host(32 * 32);
  int* out = unwritten<int>(32 * 32);
  lower_half<<<dim3(1, 2), dim3(1, 16)>>>(out, 32, fixed);
  cudaMemcpy(host.data(), out, 4096, cudaMemcpyDeviceToHost);  // triangle also
  expect(out + 31, 0);
}

__global__ void total(const int* in, int* sum, int n, bool pads) {
  __shared__ int tile[64];
  if (threadIdx.x < n) tile[threadIdx.x] = in[threadIdx.x];  // short_copy finds uninitialized-read
  if (threadIdx.x >= n && pads) tile[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x != 0) return;
  int all = 0;
  for (int k = 0; k < 64; ++k) all += tile[k];  // unpadded finds uninitialized-read
  atomicAdd(sum, all);                          // no_zero finds uninitialized-read
}

void unpadded(bool fixed) {
  int* sum = filled(1, 0);
  total<<<1, 64>>>(filled(50, 1), sum, 50, fixed);
  expect(sum, 50);
}

void short_copy(bool fixed) {
  int* in = unwritten<int>(64);
  cudaMemset(in, 0, fixed ? 64 * sizeof(int) : 64);
  total<<<1, 64>>>(in, filled(1, 0), 64, true);
}

void no_zero(bool fixed) {
  total<<<1, 64>>>(filled(64, 1), fixed ? filled(1, 0) : unwritten<int>(1), 64, true);
}

__global__ void count_in_header(int* counts, int bin) {
  atomicAdd(counts + bin, 1);  // in_header finds out-of-bounds
}

void in_header(bool fixed) { count_in_header<<<1, 32>>>(filled(8, 0), fixed ? 7 : 8); }

cudaTextureObject_t texture_of(float* data, int count) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {data, cudaCreateChannelDesc<float>(), count * sizeof(float)};
  const cudaTextureDesc how{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  return texture;
}

__global__ void fetch(cudaTextureObject_t texture, float* out) {
  // long_texture finds out-of-bounds, no_texture finds out-of-bounds, no_texels finds uninitialized-read
  out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

void long_texture(bool fixed) {
  float* out = unwritten<float>(64);
  fetch<<<1, 64>>>(texture_of(filled(40, 1.0F), fixed ? 40 : 160), out);
  expect(out + 39, 1.0F);
  expect(out + 40, 0.0F);
}

void no_texture(bool fixed) {
  const cudaTextureObject_t texture = texture_of(filled(64, 1.0F), 64);
  if (!fixed) cudaDestroyTextureObject(texture);
  fetch<<<1, 64>>>(texture, unwritten<float>(64));
}

void no_texels(bool fixed) {
  fetch<<<1, 64>>>(texture_of(fixed ? filled(64, 1.0F) : unwritten<float>(64), 64), unwritten<float>(64));
}

__global__ void paint(cudaSurfaceObject_t surface, int step) {
  // off_surface finds out-of-bounds, one_texel finds race
  surf2Dwrite(threadIdx.x, surface, step * threadIdx.x, 0);
}

void paint_array(int width, int step) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{};
  cudaSurfaceObject_t surface = 0;
  cudaMallocArray(&resource.res.array.array, &format, width, 2, cudaArraySurfaceLoadStore);
  cudaCreateSurfaceObject(&surface, &resource);
  paint<<<1, 32>>>(surface, step);
}

void off_surface(bool fixed) { paint_array(fixed ? 32 : 30, 4); }
void one_texel(bool fixed) { paint_array(32, fixed ? 4 : 0); }

int main(int, char** words) {
  return run_case(words, {CASE(no_guard),    CASE(freed),        CASE(host_pointer),  CASE(before_start),
                          CASE(in_elements), CASE(wrong_type),   CASE(small_tile),    CASE(local_array),
                          CASE(odd_vector),  CASE(signed_wrap),  CASE(unsigned_wrap), CASE(step_wraps),
                          CASE(short_grid),  CASE(unpadded),     CASE(short_copy),    CASE(no_zero),
                          CASE(in_header),   CASE(long_texture), CASE(no_texture),    CASE(no_texels),
                          CASE(off_surface), CASE(one_texel),    CASE(triangle)});
}
