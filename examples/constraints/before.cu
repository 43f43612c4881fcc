// A thread for each constraint of a cloth, and by default one thread to a block. It has two faults.
//   warpfit check examples/constraints/before.cu [-- CONSTRAINTS [THREADS]]
#include "cloth.cuh"

__global__ void solve(Particle* particles, const int* ends, const float* lengths) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  satisfy(particles[ends[2 * i]], particles[ends[2 * i + 1]], lengths[i]);
}

int main(int argc, char** argv) {
  const Cloth cloth(argc, argv);
  const int threads = argument(argc, argv, 2, 1, 1024);
  const DeviceArray<Particle> particles(cloth.particles);
  const DeviceArray<int> ends(cloth.ends);
  const DeviceArray<float> lengths(cloth.lengths);

  const int blocks = divide_up(cloth.count(), threads);
  for (int iteration = 0; iteration < Cloth::iterations; ++iteration)
    solve<<<blocks, threads>>>(particles.data(), ends.data(), lengths.data());

  cloth.require_relaxed(particles.read());
}
