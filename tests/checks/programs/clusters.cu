#include <cooperative_groups.h>
#include <cuda/atomic>

#include "twins.cuh"

namespace cg = cooperative_groups;

template <class... Parameters, class... Arguments>
void in_clusters(void (*kernel)(Parameters...), unsigned grid, unsigned cluster, Arguments... arguments) {
  cudaLaunchAttribute size{cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {cluster, 1, 1};
  const cudaLaunchConfig_t config{grid, 64, 256, nullptr, &size, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);  // ragged_grid finds invalid-launch
}

enum Flaw { none, leaves_early, syncs_own_block, wrong_rank, overruns, half_written };

__global__ void rotate(int* out, Flaw flaw) {
  extern __shared__ int ring[];
  const cg::cluster_group cluster = cg::this_cluster();
  if (flaw != half_written || threadIdx.x < 32) ring[threadIdx.x] = blockIdx.x;  // block_barrier also
  flaw == syncs_own_block ? __syncthreads() : cluster.sync();
  const unsigned next = (cluster.block_rank() + 1) % (flaw == wrong_rank ? gridDim.x : cluster.num_blocks());
  const int* const theirs = cluster.map_shared_rank(ring, next) + (flaw == overruns ? 1 : 0);
  // peer_gone finds race, block_barrier finds race, no_such_rank finds out-of-bounds
  const int value = theirs[threadIdx.x];  // past_peer finds out-of-bounds, spare finds uninitialized-read
  out[blockIdx.x * 64 + threadIdx.x] = value;
  if (flaw != leaves_early) cluster.sync();
}

template <Flaw flaw>
void rotates(bool fixed) {
  int* out = unwritten<int>(64 * 64);
  in_clusters(rotate, 64, 4, out, fixed ? none : flaw);
  expect(out + 64 * 39, 36);
}

void ragged_grid(bool fixed) { in_clusters(rotate, fixed ? 8 : 6, 4, unwritten<int>(512), none); }

// The first block ends last, so its neighbour is done before it leaves. Nothing promises that.
__global__ void __cluster_dims__(2, 1, 1) post(int* out, bool waits_first, bool waits_last) {
  __shared__ int letter;
  const cg::cluster_group cluster = cg::this_cluster();
  if (waits_first) cluster.sync();
  if (cluster.block_rank() == 1) {
    // not_started finds race, ends_by_luck finds race
    *cluster.map_shared_rank(&letter, 0) = 7;
  }
  cluster.barrier_arrive();
  if (!waits_last) return;
  cluster.barrier_wait();
  if (cluster.block_rank() == 0) *out = letter;
}

void not_started(bool fixed) {
  int* out = unwritten<int>(1);
  post<<<2, 1>>>(out, fixed, true);
  expect(out, 7);
}

void ends_by_luck(bool fixed) { post<<<2, 1>>>(unwritten<int>(1), true, fixed); }

__global__ void histogram(int* out, bool is_atomic) {
  __shared__ int bin;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) bin = 0;
  cluster.sync();
  int* const first = cluster.map_shared_rank(&bin, 0);
  if (threadIdx.x == 0) is_atomic ? atomicAdd(first, 1) : ++*first;  // plain_sum finds race
  cluster.sync();
  if (threadIdx.x == 0) out[blockIdx.x] = bin;
}

void plain_sum(bool fixed) {
  int* out = unwritten<int>(16);
  in_clusters(histogram, 16, 8, out, fixed);
  expect(out + 8, 8);
}

// Release and acquire of the cluster's scope order only the blocks of one cluster.
__global__ void hand_over(int* data, int* flag, int* out) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    *data = 5;
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
    atomicExch(flag, 1);
  } else if (blockIdx.x == 2) {
    while (atomicAdd(flag, 0) == 0) {
    }
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
    *out = *data;  // other_cluster finds race
  }
}

void other_cluster(bool fixed) {
  int* out = unwritten<int>(1);
  in_clusters(hand_over, 4, fixed ? 4 : 2, unwritten<int>(1), filled(1, 0), out);
  expect(out, 5);
}

__global__ void meet(bool arrives) {
  if (arrives || blockIdx.x == 0) cg::this_cluster().barrier_arrive();
  cg::this_cluster().barrier_wait();  // never_arrives finds barrier-divergence
}

void never_arrives(bool fixed) { in_clusters(meet, 2, 2, fixed); }

int main(int, char** words) {
  return run_case(words, {{"peer_gone", rotates<leaves_early>},
                          {"block_barrier", rotates<syncs_own_block>},
                          {"no_such_rank", rotates<wrong_rank>},
                          {"past_peer", rotates<overruns>},
                          {"spare", rotates<half_written>},
                          CASE(ragged_grid),
                          CASE(not_started),
                          CASE(ends_by_luck),
                          CASE(plain_sum),
                          CASE(other_cluster),
                          CASE(never_arrives)});
}
