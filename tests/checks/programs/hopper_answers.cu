// Prints what clusters and tensor maps do. hopper_answers.txt is what an H100 printed.
#include <cooperative_groups.h>
#include <cuda.h>

#include "answers.cuh"

namespace cg = cooperative_groups;

unsigned* output;
constexpr int output_words = 16384;

// And fills it anew, with numbers of moderate size as f16 and as f32.
void show_output(const char* what) {
  show_words(what, output, output_words);
  std::vector<unsigned> words(output_words);
  for (int index = 0; index < output_words; ++index) words[index] = 0x3c003c00 + index * 0x10001 % 0x3fff3ff;
  cudaMemcpy(output, words.data(), 4 * output_words, cudaMemcpyDefault);
}

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 cluster, Arguments... arguments) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, 64, 0, nullptr, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

__global__ void plain() {}
__global__ void settable() {}
__global__ void __cluster_dims__(2, 1, 1) pairs() {}
__global__ void __cluster_dims__() unsized() {}
__global__ void __launch_bounds__(64, 1, 2) at_most_two() {}

__global__ void places(unsigned* out) {
  __shared__ unsigned own;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) own = 0;
  cluster.sync();
  unsigned* const next = cluster.map_shared_rank(&own, (cluster.block_rank() + 1) % cluster.num_blocks());
  atomicAdd(next, cluster.thread_rank());
  cluster.sync();
  if (threadIdx.x != 0) return;
  out += 32 * cg::this_grid().block_rank();
  for (const dim3 each :
       {cluster.block_index(), cluster.dim_blocks(), __clusterIdx(), __clusterGridDimInClusters()})
    *out++ = each.x, *out++ = each.y, *out++ = each.z;
  for (const unsigned each : {own, cluster.block_rank(), cluster.num_threads(),
                              cluster.query_shared_rank(next), cluster.query_shared_rank(&own),
                              __isShared(next), __isClusterShared(next), __clusterDimIsSpecified()})
    *out++ = each;
}

void clusters() {
  SHOW(launch(plain, 6, 4));
  SHOW(launch(plain, 9, 9));
  SHOW(launch(plain, 8, 0));
  SHOW(launch(plain, 8, {0, 0, 0}));
  SHOW(launch(plain, {4, 4}, {4, 4}));
  SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(launch(plain, {4, 4}, {4, 4}));
  SHOW(launch(plain, 17, 17));
  SHOW((pairs<<<3, 1>>>(), cudaGetLastError()));
  SHOW(launch(pairs, 4, 2));
  SHOW(launch(pairs, 4, 4));
  SHOW(launch(pairs, 4, 1));
  SHOW((unsized<<<2, 1>>>(), cudaGetLastError()));
  SHOW(launch(unsized, 4, 4));
  SHOW(launch(at_most_two, 4, 4));
  SHOW(cudaFuncSetAttribute(pairs, cudaFuncAttributeRequiredClusterWidth, 4));
  SHOW(cudaFuncSetAttribute(settable, cudaFuncAttributeRequiredClusterWidth, 3));
  SHOW((settable<<<6, 1>>>(), cudaGetLastError()));
  SHOW(cudaFuncSetAttribute(settable, cudaFuncAttributeRequiredClusterHeight, 1));
  SHOW(cudaFuncSetAttribute(settable, cudaFuncAttributeRequiredClusterDepth, 1));
  SHOW((settable<<<6, 1>>>(), cudaGetLastError()));
  SHOW((settable<<<4, 1>>>(), cudaGetLastError()));
  SHOW(cudaFuncSetAttribute(settable, cudaFuncAttributeClusterDimMustBeSet, 1));
  SHOW(cudaFuncSetAttribute(settable, cudaFuncAttributeClusterSchedulingPolicyPreference, 1));
  for (void (*kernel)() : {plain, settable, pairs, unsized, at_most_two}) {
    cudaFuncAttributes is{};
    int most = 0;
    const cudaLaunchConfig_t config{48, 64};
    cudaFuncGetAttributes(&is, kernel);
    SHOW(cudaOccupancyMaxPotentialClusterSize(&most, kernel, &config));
    std::printf("%d %d %d %d %d %d\n", is.clusterDimMustBeSet, is.requiredClusterWidth,
                is.requiredClusterHeight, is.requiredClusterDepth, is.nonPortableClusterSizeAllowed, most);
  }
  launch(places, {4, 6, 2}, {2, 3, 1}, output);
  show_output("places in clusters of 2x3");
  launch(places, {2, 1, 4}, {1, 1, 2}, output);
  show_output("places in clusters of 1x1x2");
  launch(places, 2, 1, output);
  show_output("places in clusters of 1");
  places<<<2, 64>>>(output);
  show_output("places with no clusters");
}

constexpr int tile_bytes = 8192;

struct Corner {
  int at[5];
};

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void wait(std::uint64_t* barrier) {
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(
          shared(barrier))
      : "memory");
}

#define AT "r"(corner.at[0]), "r"(corner.at[1]), "r"(corner.at[2]), "r"(corner.at[3]), "r"(corner.at[4])
#define LOAD(dimensions, list, more, last)                                                      \
  asm volatile("cp.async.bulk.tensor." dimensions                                               \
               ".shared::cluster.global.mbarrier::complete_tx::bytes" more " [%0], [%1, {" list \
               "}], [%2]" last ";" ::"r"(shared(tile + offset)),                                \
               "l"(&map), "r"(shared(&landed)), AT, "h"(short{3})                               \
               : "memory")

// Block 0 loads a box, for both blocks where there are two.
__global__ void load_box(const __grid_constant__ CUtensorMap map, int rank, Corner corner, int bytes,
                         int offset, unsigned* out) {
  __shared__ alignas(1024) unsigned tile[tile_bytes / 4];
  __shared__ std::uint64_t landed;
  for (int index = threadIdx.x; index < tile_bytes / 4; index += blockDim.x) tile[index] = ~0U;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(&landed)));
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(&landed)), "r"(bytes));
  }
  asm volatile("fence.proxy.async;");
  cg::this_cluster().sync();
  if (threadIdx.x == 0 && blockIdx.x == 0) {
    if (gridDim.x == 2)
      LOAD("2d", "%3, %4", ".multicast::cluster", ", %8");
    else if (rank == 1)
      LOAD("1d", "%3", "", "");
    else if (rank == 2)
      LOAD("2d", "%3, %4", "", "");
    else if (rank == 3)
      LOAD("3d", "%3, %4, %5", "", "");
    else
      LOAD("5d", "%3, %4, %5, %6, %7", "", "");
  }
  wait(&landed);
  for (int index = threadIdx.x; index < tile_bytes / 4; index += blockDim.x)
    out[blockIdx.x * tile_bytes / 4 + index] = tile[index];
  cg::this_cluster().sync();
}

#define STORE(name, more)                                            \
  asm volatile(name ".async.bulk.tensor.2d.global.shared::cta" more  \
                    ".bulk_group [%0, {%2, %3}], [%1];" ::"l"(&map), \
               "r"(shared(tile)), AT                                 \
               : "memory")

__global__ void store_box(const __grid_constant__ CUtensorMap map, Corner corner, int how, unsigned* out) {
  __shared__ alignas(1024) unsigned tile[tile_bytes / 4];
  for (int index = threadIdx.x; index < tile_bytes / 4; index += blockDim.x)
    tile[index] = 0x3d103a00 + index * 0x9003;
  asm volatile("fence.proxy.async;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (how == 0) STORE("cp", "");
  if (how == 1) STORE("cp.reduce", ".add");
  if (how == 2) STORE("cp.reduce", ".max");
  if (how == 3)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 400;" ::"l"(out + 12),
                 "r"(shared(tile + 4))
                 : "memory");
  if (how == 4)
    asm volatile(
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 400;" ::"l"(out + 12),
        "r"(shared(tile + 4))
        : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

struct Tensor {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  unsigned rank = 2;
  cuuint64_t extent[5]{40, 30, 3, 2, 2};
  cuuint64_t strides[4]{176, 5280, 15840, 31680};
  cuuint32_t box[5]{8, 12, 2, 2, 2};
  cuuint32_t steps[5]{1, 1, 1, 1, 1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  char* data = nullptr;

  int encode(CUtensorMap& map) const {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function)(
        &map, type, rank, data, extent, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  }

  int bytes() const {
    int bytes =
        box[0] * (type == CU_TENSOR_MAP_DATA_TYPE_UINT8                                                 ? 1
                  : type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64                                             ? 8
                  : type == CU_TENSOR_MAP_DATA_TYPE_FLOAT16 || type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 ? 2
                                                                                                        : 4);
    for (unsigned axis = 1; axis < rank; ++axis) bytes *= (box[axis] + steps[axis] - 1) / steps[axis];
    return bytes;
  }
};

// Each of these changes a tensor `t`, and may move the corner `c` or the `offset` in the tile.
#define WITH(changes, ...)                       \
  {                                              \
    Tensor t = usual;                            \
    [[maybe_unused]] Corner c{{4, 3, 1}};        \
    [[maybe_unused]] int offset = 0, blocks = 1; \
    CUtensorMap map;                             \
    changes;                                     \
    const int result = t.encode(map);            \
    std::printf("%d ", result);                  \
    __VA_ARGS__;                                 \
  }
#define ENCODED(...) WITH((__VA_ARGS__), std::puts(#__VA_ARGS__))
#define LOADED(...)                                                                                \
  WITH((__VA_ARGS__), launch(load_box, blocks, blocks, map, t.rank, c, t.bytes(), offset, output); \
       show_output("load with " #__VA_ARGS__))
#define STORED(how, ...)                                                                                   \
  WITH((t.data = reinterpret_cast<char*>(output), __VA_ARGS__), store_box<<<1, 64>>>(map, c, how, output); \
       show_output("store " #how " with " #__VA_ARGS__))

void tensor_maps() {
  Tensor usual;
  std::vector<unsigned> words(output_words);
  for (int index = 0; index < output_words; ++index) words[index] = 0x3f800000 + index * 0x1235;
  cudaMalloc(&usual.data, 4 * output_words);
  cudaMemcpy(usual.data, words.data(), 4 * output_words, cudaMemcpyDefault);
  ENCODED(t.rank = 0);
  ENCODED(t.rank = 6);
  ENCODED(t.data += 8);
  ENCODED(t.extent[1] = 0);
  ENCODED(t.strides[0] = 168);
  ENCODED(t.strides[0] = 16);
  ENCODED(t.box[0] = 6);
  ENCODED(t.box[1] = 257);
  ENCODED(t.box[1] = 0);
  ENCODED(t.box[0] = 64);
  ENCODED(t.steps[1] = 0);
  ENCODED(t.steps[1] = 9);
  ENCODED(t.box[0] = 16, t.swizzle = CU_TENSOR_MAP_SWIZZLE_32B);
  ENCODED(t.type = CU_TENSOR_MAP_DATA_TYPE_INT32, t.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
  ENCODED(t.data = nullptr);
  ENCODED(t.box[0] = t.box[1] = 256);
  LOADED(t.rank = 1);
  LOADED(t.rank = 2);
  LOADED(t.rank = 3);
  LOADED(t.rank = 5);
  LOADED(blocks = 2);
  LOADED(c.at[0] = 36, c.at[1] = 25);
  LOADED(c.at[0] = -4, c.at[1] = -2);
  LOADED(t.extent[0] = 9);
  LOADED(t.steps[1] = 5);
  LOADED(t.swizzle = CU_TENSOR_MAP_SWIZZLE_32B);
  LOADED(t.box[0] = 16, t.swizzle = CU_TENSOR_MAP_SWIZZLE_64B);
  LOADED(t.box[0] = 32, t.swizzle = CU_TENSOR_MAP_SWIZZLE_128B);
  LOADED(t.box[0] = 32, t.swizzle = CU_TENSOR_MAP_SWIZZLE_128B, offset = 96);
  LOADED(t.swizzle = CU_TENSOR_MAP_SWIZZLE_128B);
  LOADED(t.box[0] = 12, t.swizzle = CU_TENSOR_MAP_SWIZZLE_64B);
  LOADED(t.type = CU_TENSOR_MAP_DATA_TYPE_UINT8, t.box[0] = 32, c.at[0] = 16);
  LOADED(t.type = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
  for (const auto type : {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
                          CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_FLOAT64})
    LOADED(t.type = type, t.extent[0] = 11, c.at[0] = 8,
           t.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
  STORED(0, t.rank = 2);
  STORED(0, t.extent[0] = 9, c.at[1] = 25);
  STORED(0, t.box[0] = 32, t.swizzle = CU_TENSOR_MAP_SWIZZLE_128B);
  STORED(1, t.rank = 2);
  STORED(1, t.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16, c.at[0] = 8);
  STORED(2, t.type = CU_TENSOR_MAP_DATA_TYPE_INT32);
  STORED(3, t.rank = 2);
  STORED(4, t.rank = 2);
}

int main() {
  cudaMalloc(&output, 4 * output_words);
  cudaMemset(output, 0, 4 * output_words);
  show_output("nothing");
  clusters();
  tensor_maps();
}
