// A half-precision GEMM on tensor cores, through tiles in shared memory, with its side as the argument. It
// prints the processor time of its launch, and fails unless the product is right.
#include <mma.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace wmma = nvcuda::wmma;

constexpr int tile = 64, depth = 32, threads = 128;

// Each of four warps has a quarter of the tile. A lies by rows, and B by columns.
__global__ void multiply(const half* a, const half* b, float* c, int n) {
  __shared__ alignas(32) half left[tile][depth], right[tile][depth];
  const int top = threadIdx.x / 64 * 32, first = threadIdx.x / 32 % 2 * 32;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[2][2];
  for (int part = 0; part < 4; ++part) wmma::fill_fragment(sums[part / 2][part % 2], 0);
  for (int start = 0; start < n; start += depth) {
    for (int piece = threadIdx.x; piece < tile * depth / 8; piece += threads) {
      const int row = piece / 4, column = piece % 4 * 8;
      *(int4*)&left[row][column] = *(const int4*)&a[(blockIdx.y * tile + row) * n + start + column];
      *(int4*)&right[row][column] = *(const int4*)&b[(blockIdx.x * tile + row) * n + start + column];
    }
    __syncthreads();
    for (int k = 0; k < depth; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> rows[2];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> columns[2];
      for (int part = 0; part < 2; ++part) {
        wmma::load_matrix_sync(rows[part], &left[top + 16 * part][k], depth);
        wmma::load_matrix_sync(columns[part], &right[first + 16 * part][k], depth);
      }
      for (int part = 0; part < 4; ++part) {
        auto& sum = sums[part / 2][part % 2];
        wmma::mma_sync(sum, rows[part / 2], columns[part % 2], sum);
      }
    }
    __syncthreads();
  }
  for (int part = 0; part < 4; ++part) {
    float* const corner =
        c + (blockIdx.y * tile + top + part / 2 * 16) * n + blockIdx.x * tile + first + part % 2 * 16;
    wmma::store_matrix_sync(corner, sums[part / 2][part % 2], n, wmma::mem_row_major);
  }
}

int main(int count, char** words) {
  const int n = count > 1 ? std::atoi(words[1]) / tile * tile : 512;
  const auto element = [](int index) { return index % 7 + index % 5 - 5; };
  std::vector<half> factors(2 * n * n);
  for (int index = 0; index < 2 * n * n; ++index) factors[index] = element(index);
  half* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, factors.size() * sizeof(half));
  cudaMalloc(&out, n * n * sizeof(float));
  cudaMemcpy(in, factors.data(), factors.size() * sizeof(half), cudaMemcpyDefault);
  const std::clock_t start = std::clock();
  multiply<<<dim3(n / tile, n / tile), threads>>>(in, in + n * n, out, n);
  cudaDeviceSynchronize();
  std::printf("%.2f s\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  std::vector<float> product(n * n);
  cudaMemcpy(product.data(), out, n * n * sizeof(float), cudaMemcpyDefault);
  for (int cell = 0; cell < n * n; cell += 97) {
    int sum = 0;
    for (int k = 0; k < n; ++k) sum += element(cell / n * n + k) * element((n + cell % n) * n + k);
    if (product[cell] != sum) return 1;
  }
}
