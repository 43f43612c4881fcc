#include "helpers/command.hpp"

namespace warpfit {
namespace {

using testing::Not;

constexpr const char* misleading = R"(
__global__ void flat(int* out) { out[threadIdx.x] += 1; }
__global__ void inclusive(int* out) {
  __shared__ int tile[64];
  for (int i = 0; i <= 64; ++i) tile[i] = 0;
}
__global__ void wide(char* bytes) { reinterpret_cast<int*>(bytes + 2)[threadIdx.x] = 0; }
__global__ void wild(long long address) { *reinterpret_cast<int*>(address) = 0; }
__global__ void rows(int* out, int columns) {}
__global__ void sized(float* out, int n) { out[blockIdx.x * blockDim.x + threadIdx.x] = n; }
struct Scratch { int sums[4]; };
__global__ void copied(int* out) {
  __shared__ Scratch shared;
  auto own = shared;
  own.sums[threadIdx.x] = 1;
  out[threadIdx.x] = own.sums[0] + own.sums[1];
}
#include <mma.h>
__global__ void tiled(float* out) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
  nvcuda::wmma::fill_fragment(tile, 1.F);
  nvcuda::wmma::store_matrix_sync(out, tile, 16, nvcuda::wmma::mem_row_major);
}
)";

TEST(Advice, NamesTheCauseThatTheEvidenceShows) {
  const Folder folder;
  const std::string launches =
      "flat<<<1, dim3(32, 2)>>>(zeros<int>(32)); inclusive<<<1, 1>>>(zeros<int>(1)); wide<<<1, "
      "32>>>(zeros<char>(128));"
      "wild<<<1, 1>>>(0x3f800000); rows<<<64, 2000>>>(zeros<int>(1), 2000); sized<<<2, "
      "64>>>(zeros<float>(90), 90);"
      "copied<<<1, 2>>>(zeros<int>(2)); tiled<<<1, 32>>>(zeros<float>(200))";
  const json report =
      warpfit_json({"check", folder.write("kernels.cuh", misleading), "--launch", launches}, 1);
  Words told;
  for (const json& launch : report.at("launches")) {
    for (const json& finding : launch.at("findings"))
      told.push_back(finding.value("message", "") + ": " + finding.value("fix", ""));
  }
  EXPECT_THAT(told,
              testing::ElementsAre(
                  HasSubstr("never reads threadIdx.y"), HasSubstr("line 5 lets its bound in"),
                  HasSubstr("not a multiple of 4"), HasSubstr("belongs to no buffer"),
                  HasSubstr("keep the block at a fixed size"), HasSubstr("guard the index with `n`"),
                  HasSubstr("`own` is each thread's own copy"), HasSubstr("pad the matrix to whole tiles")));
}

TEST(Advice, BlamesTheGridOnlyWhereItIsShort) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(#include <cstdlib>
    __global__ void fill(float* out, int n) { if (threadIdx.x < n) out[threadIdx.x] = 1; }
    int main(int, char** words) {
      static float host[1024];
      float* out;
      cudaMalloc(&out, sizeof host);
      fill<<<1, 256>>>(out, atoi(words[1]));
      cudaMemcpy(host, out, 4 * atoi(words[2]), cudaMemcpyDeviceToHost);
    })");
  const auto fix = [&](const char* items, const char* copied, int exit_code) {
    return warpfit_json({"check", program, "--", items, copied}, exit_code)
        .at("launches")
        .at(0)
        .at("findings")
        .at(0)
        .value("fix", "");
  };
  EXPECT_THAT(fix("1000", "1000", 1), HasSubstr("the grid has only 256 threads"));
  EXPECT_THAT(fix("256", "1024", 0), Not(HasSubstr("grid")));
  EXPECT_THAT(fix("256", "512", 0), HasSubstr("the same type"));
}

// Gives the lines that the patch adds, once git has applied it.
std::string fixed_lines(const std::string& source, int exit_code_after = 0) {
  const Folder folder;
  const std::string program = folder.write("app.cu", source);
  const Finished patched = run_quietly(
      {{"sh", "-c",
        R"(cd "$0" && { "$1" check app.cu --patch p.diff; test $? = 1; } && if test -s p.diff; then git apply p.diff; fi)",
        folder.path(""), installed_file("bin/warpfit").string()},
       {{"WARPFIT_CACHE", test_cache()}}});
  EXPECT_EQ(patched.exit_code, 0) << patched.output << patched.errors;
  EXPECT_EQ(warpfit({"check", program}).exit_code, exit_code_after);
  std::istringstream diff(read_file(folder.path("p.diff")));
  std::string lines;
  for (std::string line; std::getline(diff, line);)
    lines += line.starts_with('+') && !line.starts_with("+++") ? line.substr(1) + "\n" : "";
  return lines;
}

TEST(CheckPatch, RoundsUpGuardsAndAddsBarriersAndWaits) {
  EXPECT_EQ(fixed_lines(R"(#include <cuda_pipeline.h>
__global__ void fill(int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i;
}
__global__ void mirror(int* data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void fetch(const int* in, int* out) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
int main() {
  int n = 1000, *data, *other, *seen;
  cudaMalloc(&data, 4 * n), cudaMalloc(&other, 256), cudaMallocHost(&seen, 4 * n);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int blocks = n / 256;
  fill<<<blocks, 256>>>(data, n);
  cudaMemcpyAsync(seen, data, 4 * n, cudaMemcpyDeviceToHost, stream);
  mirror<<<1, 64>>>(data);
  fetch<<<1, 64>>>(data, other);
  return seen[5] - 5;
}
)"),
            R"(  if (i >= n) return;
  __syncthreads();
  __pipeline_wait_prior(0);
  int blocks = (n + 256 - 1) / 256;
  cudaStreamSynchronize(stream);
)");
}

TEST(CheckPatch, PutsNoBarrierWhereOtherDataCouldSplitTheBlock) {
  EXPECT_EQ(fixed_lines(R"(__global__ void mirror(int* data, int n) {
  __shared__ int tile[64];
  int i = threadIdx.x;
  if (i < n) {
    tile[i] = i;
    data[i] = tile[63 - i];
  }
}
int main() {
  int* data;
  cudaMalloc(&data, 256);
  mirror<<<1, 64>>>(data, 64);
}
)",
                        1),
            "");
}

}  // namespace
}  // namespace warpfit
