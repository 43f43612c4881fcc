// The same cloth with no race, no index to guard and no block size. All iterations take one launch.
//   warpfit check examples/constraints/after.cu -I include --extended-lambda [-- CONSTRAINTS]
#include <warpfit/conflicts/for_each.cuh>

#include "cloth.cuh"

// The host's result, one constraint at a time in the schedule's order. It rounds a little differently.
void require_serial_result(const Cloth& cloth, const warpfit::schedule& schedule,
                           const std::vector<Particle>& actual) {
  std::vector<int> order(schedule.size());
  must(cudaMemcpy(order.data(), schedule.order(), order.size() * sizeof(int), cudaMemcpyDeviceToHost));
  std::vector<Particle> serial = cloth.particles;
  for (int iteration = 0; iteration < Cloth::iterations; ++iteration) {
    for (const int i : order)
      satisfy(serial[cloth.ends[2 * i]], serial[cloth.ends[2 * i + 1]], cloth.lengths[i]);
  }
  for (size_t index = 0; index < serial.size(); ++index) {
    const float rounding = 1e-4F * (1 + distance(serial[index], {}));
    if (!(distance(serial[index], actual[index]) < rounding)) fail("the result is not the serial one");
  }
  std::printf("%d colours; the same result as one constraint at a time\n", schedule.colours());
}

int main(int argc, char** argv) {
  const Cloth cloth(argc, argv);
  const DeviceArray<Particle> all_particles(cloth.particles);
  const DeviceArray<int> all_ends(cloth.ends);
  const DeviceArray<float> all_lengths(cloth.lengths);
  Particle* const particles = all_particles.data();
  const int* const ends = all_ends.data();
  const float* const lengths = all_lengths.data();

  const warpfit::footprints links(ends, cloth.count(), 2, cloth.particles.size());
  const warpfit::schedule schedule(
      links.except([=] __device__(int particle) { return particles[particle].inverse_mass == 0; }));
  warpfit::for_each(schedule, Cloth::iterations, [=] __device__(int i) {
    satisfy(particles[ends[2 * i]], particles[ends[2 * i + 1]], lengths[i]);
  });

  const std::vector<Particle> result = all_particles.read();
  cloth.require_relaxed(result);
  require_serial_result(cloth, schedule, result);
}
