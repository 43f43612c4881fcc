// A skirt of particles, pinned at the waist. Each is held at a set distance from its neighbours.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "../common.cuh"

struct alignas(16) Particle {
  float x, y, z;
  float inverse_mass;  // zero where it is pinned
};

__host__ __device__ inline float distance(Particle a, Particle b) {
  return sqrtf((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y) + (b.z - a.z) * (b.z - a.z));
}

__host__ __device__ inline Particle towards(Particle from, Particle to, float share) {
  return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y),
          from.z + share * (to.z - from.z), from.inverse_mass};
}

// Moves the two ends of a constraint until they are `length` apart. A pinned end is only read.
__host__ __device__ inline void satisfy(Particle& first, Particle& second, float length) {
  const Particle a = first, b = second;
  if (a.inverse_mass + b.inverse_mass == 0) return;
  const float share = (1 - length / distance(a, b)) / (a.inverse_mass + b.inverse_mass);
  if (a.inverse_mass != 0) first = towards(a, b, share * a.inverse_mass);
  if (b.inverse_mass != 0) second = towards(b, a, share * b.inverse_mass);
}

struct Cloth {
  static constexpr int columns = 96;
  static constexpr int iterations = 100;

  // The first argument is about how many constraints there are.
  Cloth(int argc, char** argv) {
    const int rows = std::max(2, 1 + argument(argc, argv, 1, 3200, 100'000'000) / (2 * columns));
    for (int index = 0; index < rows * columns; ++index) {
      const float angle = 2 * std::acos(-1.0F) * (index % columns) / columns;
      const int row = index / columns;
      particles.push_back({15 * std::cos(angle), -1.0F * row, 15 * std::sin(angle), row == 0 ? 0.0F : 1.0F});
    }
    for (int index = 0; index < rows * columns; ++index) {
      link(index, index - index % columns + (index + 1) % columns);
      if (index >= columns) link(index, index - columns);
    }
    crumple();
  }

  int count() const { return static_cast<int>(lengths.size()); }

  // The root mean square, in units of the spacing.
  double error_of(const std::vector<Particle>& state) const {
    double sum = 0;
    for (int index = 0; index < count(); ++index)
      sum += std::pow(distance(state[ends[2 * index]], state[ends[2 * index + 1]]) - lengths[index], 2);
    return std::sqrt(sum / count());
  }

  void require_relaxed(const std::vector<Particle>& state) const {
    std::printf("%d constraints: the error went from %.3f to %.3f\n", count(), error_of(particles),
                error_of(state));
    if (!(error_of(state) < error_of(particles))) fail("the cloth did not relax");
  }

  std::vector<Particle> particles;
  std::vector<int> ends;  // two for each constraint
  std::vector<float> lengths;

 private:
  void link(int first, int second) {
    ends.insert(ends.end(), {first, second});
    lengths.push_back(distance(particles[first], particles[second]));
  }

  void crumple() {
    std::mt19937 bits(1);
    for (Particle& particle : particles) {
      for (float* coordinate : {&particle.x, &particle.y, &particle.z})
        *coordinate += particle.inverse_mass * (static_cast<int>(bits() % 401) - 200) / 1000;
    }
  }
};
