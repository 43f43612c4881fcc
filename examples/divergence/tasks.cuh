// Tasks that do much arithmetic on little data, so that their time is that of their instructions.
#pragma once

#include <algorithm>
#include <random>

#include "../common.cuh"

struct alignas(8) Task {
  unsigned seed;
  unsigned short is_shaken;
  unsigned short steps;
};

inline constexpr int usual_steps = 64;

// Each step needs the one before it.
__host__ __device__ inline unsigned stir(unsigned value, int steps) {
  for (int step = 0; step < steps; ++step) value = (value + (value >> 7)) * 69069;
  return value;
}

__host__ __device__ inline unsigned shake(unsigned value, int steps) {
  for (int step = 0; step < steps; ++step) value = (value ^ value >> 15) * 48271;
  return value;
}

// Half of the tasks are shaken, and one in eight is 32 times as long as the rest.
inline std::vector<Task> make_tasks(int argc, char** argv) {
  std::vector<Task> tasks(argument(argc, argv, 1, 270'000, 1'000'000'000));
  std::mt19937 bits(1);
  for (Task& task : tasks) {
    task.seed = bits();
    task.is_shaken = bits() % 2;
    task.steps = bits() % 8 == 0 ? 256 : 8;
  }
  return tasks;
}

struct Branch {
  __host__ __device__ unsigned operator()(Task task) const {
    if (task.is_shaken) return shake(task.seed, usual_steps);
    return stir(task.seed, usual_steps);
  }
};

struct Loop {
  __host__ __device__ unsigned operator()(Task task) const { return stir(task.seed, task.steps); }
};

struct Uniform {
  __host__ __device__ unsigned operator()(Task task) const { return stir(task.seed, usual_steps); }
};

// Gives `launch` the tasks, room for their answers and their count, and checks what it leaves.
template <class Work, class Launch>
void run(const char* name, const std::vector<Task>& tasks, Launch launch) {
  const DeviceArray<Task> in(tasks);
  const DeviceArray<unsigned> out(tasks.size());
  launch(in.data(), out.data(), static_cast<int>(tasks.size()));
  std::vector<unsigned> expected(tasks.size());
  std::transform(tasks.begin(), tasks.end(), expected.begin(), Work());
  require_equal(name, out.read(), expected);
}
