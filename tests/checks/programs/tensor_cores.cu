// Needs -arch=sm_90a.
#include <cuda.h>
#include <mma.h>

#include "twins.cuh"

using namespace nvcuda;

template <class T>
using Left = wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major>;
template <class T>
using Right = wmma::fragment<wmma::matrix_b, 16, 16, 16, T, wmma::row_major>;
template <class T>
using Sum = wmma::fragment<wmma::accumulator, 16, 16, 16, T>;

template <class Factor, class Result>
__global__ void tiles(const Factor* a, const Factor* b, Result* c, bool clears) {
  Left<Factor> left;
  Right<Factor> right;
  Sum<Result> sum;
  wmma::fill_fragment(sum, 0);
  // stale_sum finds uninitialized-read
  if (!clears) wmma::load_matrix_sync(sum, c + blockIdx.x * 256, 16, wmma::mem_row_major);
  wmma::load_matrix_sync(left, a + blockIdx.x * 256, 16);  // short_matrix finds out-of-bounds
  wmma::load_matrix_sync(right, b, 16);
  wmma::mma_sync(sum, left, right, sum);  // overflow warns first-nan
  wmma::store_matrix_sync(c + blockIdx.x * 256, sum, 16, wmma::mem_row_major);
}

void short_matrix(bool fixed) {
  float* c = unwritten<float>(48 * 16);
  tiles<<<3, 32>>>(filled<half>((fixed ? 48 : 40) * 16, 2), filled<half>(256, 3), c, true);
  expect(c + 700, 96.F);
}

void stale_sum(bool fixed) {
  int* c = fixed ? filled(256, 5) : unwritten<int>(256);
  tiles<<<1, 32>>>(filled<signed char>(256, -2), filled<signed char>(256, 3), c, false);
  expect(c + 17, -91);
}

void overflow(bool fixed) {
  float* c = unwritten<float>(256);
  const nv_bfloat16* factors = filled<nv_bfloat16>(256, fixed ? 0x1p8F : 0x1p64F);
  tiles<<<1, 32>>>(factors, factors, c, true);
  float first = 0;
  cudaMemcpy(&first, c, sizeof first, cudaMemcpyDeviceToHost);
  expect(c, 0x1p20F);
}

// The tile has ten rows of data, and only their results are kept.
__global__ void staged(float* out, int stride, int columns, bool syncs) {
  __shared__ alignas(32) half tile[16 * 24], ones[256];
  __shared__ alignas(32) float results[256];
  for (int index = threadIdx.x; index < 256; index += blockDim.x) {
    if (index / 16 < 10 && index % 16 < columns) tile[index / 16 * stride + index % 16] = 2;
    ones[index] = 1;
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    Left<half> left;
    Right<half> right;
    Sum<float> sum;
    wmma::fill_fragment(sum, 0);
    // odd_padding finds misaligned, short_k finds uninitialized-read
    wmma::load_matrix_sync(left, tile, stride);
    wmma::load_matrix_sync(right, ones, 16);
    wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(results, sum, 16, wmma::mem_row_major);  // other_warp also
  }
  if (syncs) __syncthreads();
  // other_warp finds race
  for (int index = threadIdx.x; index < 160; index += blockDim.x) out[index] = results[index];
}

void stage(int threads, int stride, int columns, bool syncs) {
  float* out = unwritten<float>(160);
  staged<<<1, threads>>>(out, stride, columns, syncs);
  expect(out + 159, 32.F);
}

void odd_padding(bool fixed) { stage(64, fixed ? 24 : 17, 16, true); }
void short_k(bool fixed) { stage(64, 16, fixed ? 16 : 12, true); }
// A warp may read its own store.
void other_warp(bool fixed) { stage(fixed ? 32 : 64, 16, 16, false); }

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Only the first 16 lanes name a row.
__global__ void by_rows(float* out, int lanes, int row_halves) {
  __shared__ alignas(16) half tile[16 * 8];
  for (int index = threadIdx.x; index < 128; index += 32) tile[index] = index / 8;
  unsigned a[2];
  float sum[4] = {};
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(a[0]), "=r"(a[1])
               : "r"(shared(tile + threadIdx.x * row_halves)));  // far_row finds out-of-bounds
  if (threadIdx.x >= lanes) return;
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(0x3c003c00));  // half_a_warp finds absent-lane
  out[threadIdx.x] = sum[2];
}

void rows(int lanes, int row_halves) {
  float* out = unwritten<float>(32);
  by_rows<<<1, 32>>>(out, lanes, row_halves);
  expect(out + 12, 88.F);
}

void far_row(bool fixed) { rows(32, fixed ? 8 : 16); }
void half_a_warp(bool fixed) { rows(fixed ? 32 : 16, 8); }

enum Lapse { no_lapse, refills_early, omits_fence, omits_rows };

// Rows of 16 bytes, in two halves of K. One warp's wait stands for the whole warpgroup.
__global__ void by_warpgroup(float* out, Lapse lapse) {
  __shared__ alignas(128) half tile[64 * 16];
  const unsigned long long descriptor = (shared(tile) & 0x3ffff) / 16 | 8ULL << 16 | 16ULL << 32;
  for (int index = threadIdx.x; index < (lapse == omits_rows ? 1000 : 1024); index += 128)
    tile[index] = 2;  // no_proxy_fence also
  if (lapse != omits_fence) asm volatile("fence.proxy.async;");
  __syncthreads();
  float sum[4];
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 0, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned;"
      : "=f"(sum[0]), "=f"(sum[1]), "=f"(sum[2]), "=f"(sum[3])
      // still_reading also, no_proxy_fence warns race, missing_rows finds uninitialized-read
      : "l"(descriptor));
  __syncthreads();
  if (lapse != refills_early) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  if (threadIdx.x == 0) tile[900] = 0;  // still_reading finds race
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(sum[2])::"memory");
  out[threadIdx.x] = sum[2];
}

template <Lapse lapse>
void warpgroup(bool fixed) {
  float* out = unwritten<float>(128);
  by_warpgroup<<<1, 128>>>(out, fixed ? no_lapse : lapse);
  expect(out + 127, 64.F);
}

enum Slip { no_slip, skips_barrier, reuses_tile };

// Doubles a box of 8 by 4 in place.
__global__ void by_box(const __grid_constant__ CUtensorMap map, int offset, Slip slip) {
  __shared__ alignas(128) int room[64];
  __shared__ unsigned long long landed;
  int* const tile = room + offset;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(
        shared(&landed)));
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {0, 4}], [%2];" ::"r"(shared(tile)),
        // early_read also, too_many_rows finds out-of-bounds, odd_tile finds misaligned
        "l"(&map), "r"(shared(&landed)));
  }
  __syncthreads();
  if (slip != skips_barrier)
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(
            shared(&landed)));
  const int doubled = 2 * tile[threadIdx.x];  // early_read finds race
  if (offset != 0 || slip == skips_barrier) return;
  tile[threadIdx.x] = doubled;
  asm volatile("fence.proxy.async;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group"
      " [%0, {0, 0}], [%1];" ::"l"(&map),
      "r"(shared(tile)));  // still_storing also
  asm volatile("cp.async.bulk.commit_group;");
  if (slip != reuses_tile) asm volatile("cp.async.bulk.wait_group.read 0;");
  tile[5] = 0;  // still_storing finds race
}

// The tensor has 8 rows, of which the buffer may hold fewer.
void box(cuuint64_t stride, int rows, int offset, Slip slip) {
  int* data = filled(8 * rows, 21);
  CUtensorMap map;
  const cuuint64_t extent[] = {8, 8};
  const cuuint32_t sides[] = {8, 4}, steps[] = {1, 1};
  constexpr CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_INT32;
  // stride_in_elements finds api-error
  if (cuTensorMapEncodeTiled(&map, type, 2, data, extent, &stride, sides, steps, {}, {}, {}, {}) != 0) return;
  by_box<<<1, 32>>>(map, offset, slip);
  expect(data + 31, 42);
}

void stride_in_elements(bool fixed) { box(fixed ? 32 : 8, 8, 0, no_slip); }
void too_many_rows(bool fixed) { box(32, fixed ? 8 : 6, 0, no_slip); }
void odd_tile(bool fixed) { box(32, 8, fixed ? 0 : 4, no_slip); }
void early_read(bool fixed) { box(32, 8, 0, fixed ? no_slip : skips_barrier); }
void still_storing(bool fixed) { box(32, 8, 0, fixed ? no_slip : reuses_tile); }

int main(int, char** words) {
  return run_case(words, {CASE(short_matrix),
                          CASE(stale_sum),
                          CASE(overflow),
                          CASE(odd_padding),
                          CASE(short_k),
                          CASE(other_warp),
                          CASE(far_row),
                          CASE(half_a_warp),
                          CASE(stride_in_elements),
                          CASE(too_many_rows),
                          CASE(odd_tile),
                          CASE(early_read),
                          CASE(still_storing),
                          {"still_reading", warpgroup<refills_early>},
                          {"no_proxy_fence", warpgroup<omits_fence>},
                          {"missing_rows", warpgroup<omits_rows>}});
}
