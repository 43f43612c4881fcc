// The program that the benchmark tunes, and the yardstick for the result. It shares no code with warpfit.
//   sweep                  lists the tuner's cases
//   sweep more             lists the others that the time model was made with
//   sweep unseen           lists those that the time model was not made with
//   sweep CASE             makes the guessed launch
//   sweep CASE shapes      lists the sweep's shapes: x and y of the grid, then of the block
//   sweep CASE PICK        times the pick (grid, block, shared: seven numbers) beside the sweep, as JSON
#include <thrust/equal.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>
#include <vector>

#include "unseen.cuh"

namespace {

using Job = std::function<void()>;

int device_attribute(cudaDeviceAttr which) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

__global__ void evict(const float4* memory, float* never) {
  if (memory[THREAD_X].x < 0) *never = 0;
}

// Medians in microseconds. The jobs take turns, and each starts with a cold L2 cache.
std::vector<float> time_jobs(const std::vector<Job>& jobs, int rounds) {
  static const int vectors = 4 * device_attribute(cudaDevAttrL2CacheSize) / 16;
  static float4* const ballast = random_vectors(vectors);
  static const auto events = [] {
    std::array<cudaEvent_t, 2> made{};
    for (cudaEvent_t& event : made) cudaEventCreate(&event);
    return made;
  }();
  std::vector<std::vector<float>> times(jobs.size(), std::vector<float>(rounds));
  for (int round = 0; round < rounds; ++round) {
    for (size_t job = 0; job < jobs.size(); ++job) {
      evict<<<vectors / 256, 256>>>(ballast, &ballast->x);
      cudaEventRecord(events[0]);
      jobs[job]();
      cudaEventRecord(events[1]);
      cudaEventSynchronize(events[1]);
      cudaEventElapsedTime(&times[job][round], events[0], events[1]);
    }
  }
  std::vector<float> medians;
  for (auto& own : times) {
    std::sort(own.begin(), own.end());
    medians.push_back(1e3F * own[rounds / 2]);
  }
  return medians;
}

class Checker {
 public:
  explicit Checker(const Case& subject)
      : subject_(subject), start_(result(), result() + subject.result.bytes) {
    subject.launch(subject.guess);
    expected_.assign(result(), result() + subject.result.bytes);
  }

  bool is_right(const Shape& shape) const {
    thrust::copy(start_.begin(), start_.end(), result());
    subject_.launch(shape);
    if (cudaGetLastError() != cudaSuccess) return false;
    const float tolerance = subject_.result.tolerance;
    if (tolerance == 0) return thrust::equal(expected_.begin(), expected_.end(), result());
    const auto* wanted = reinterpret_cast<const float*>(expected_.data().get());
    return thrust::equal(
        thrust::device, wanted, wanted + expected_.size() / 4,
        static_cast<const float*>(subject_.result.data),
        [tolerance] __device__(float a, float b) -> bool { return fabsf(a - b) <= tolerance * fabsf(a); });
  }

 private:
  thrust::device_ptr<char> result() const {
    return thrust::device_pointer_cast(static_cast<char*>(subject_.result.data));
  }

  const Case& subject_;
  thrust::device_vector<char> start_;
  thrust::device_vector<char> expected_;
};

unsigned threads_of(dim3 block) { return block.x * block.y * block.z; }

Shape shape_for(const Case& subject, dim3 block) {
  return {subject.grid == Grid::covers_items ? cover(subject.items, block) : subject.guess.grid, block,
          subject.guess.shared / threads_of(subject.guess.block) * threads_of(block)};
}

// Every block of whole warps. In two and three dimensions, the sides are powers of two, or three times one,
// or whole warps.
std::vector<dim3> all_blocks(const Case& subject) {
  std::set<unsigned> sides;
  for (unsigned side = 1; side <= 1024; side *= 2) sides.insert({side, 3 * side});
  for (unsigned side = 32; side <= 1024; side += 32) sides.insert(side);
  const auto along = [&](unsigned items, unsigned guess) { return items > 1 ? sides : std::set{guess}; };
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, subject.kernel);
  std::vector<dim3> blocks;
  for (const unsigned x : along(subject.items.x, subject.guess.block.x)) {
    for (const unsigned y : along(subject.items.y, subject.guess.block.y)) {
      for (const unsigned z : along(subject.items.z, subject.guess.block.z)) {
        if (z <= 64 && x * y * z % 32 == 0 && x * y * z <= 1U * attributes.maxThreadsPerBlock)
          blocks.emplace_back(x, y, z);
      }
    }
  }
  return blocks;
}

// Free grids: each count of blocks an SM up to one wave, then waves in steps of about 1.4, and 1 to 16 items
// a thread.
std::vector<Shape> all_shapes(const Case& subject) {
  const unsigned sms = device_attribute(cudaDevAttrMultiProcessorCount);
  std::vector<Shape> shapes;
  for (const dim3 block : all_blocks(subject)) {
    Shape shape = shape_for(subject, block);
    if (subject.grid != Grid::is_free) {
      shapes.push_back(shape);
      continue;
    }
    int resident = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, subject.kernel, block.x, shape.shared);
    const unsigned most = cover(subject.items, block).x;
    std::set<unsigned> grids;
    for (int blocks = 1; blocks <= resident; ++blocks) grids.insert(blocks * sms);
    for (unsigned waves = 1; waves * resident * sms < most; waves = std::max(waves + 1, waves * 7 / 5))
      grids.insert(waves * resident * sms);
    for (const unsigned items : {1, 2, 3, 4, 8, 16}) grids.insert((most + items - 1) / items);
    for (const unsigned grid : grids) shapes.push_back({grid, block, shape.shared});
  }
  return shapes;
}

// The twelve fastest that are right.
std::vector<Shape> finalists_of(const Case& subject, const std::vector<Shape>& shapes,
                                const Checker& checker) {
  std::multimap<float, Shape> by_time;
  for (const Shape& shape : shapes) {
    const Job job = [&] { subject.launch(shape); };
    const float first = time_jobs({job}, 1)[0];
    by_time.emplace(
        by_time.empty() || first < 1.05F * by_time.begin()->first ? time_jobs({job}, 3)[0] : first, shape);
  }
  std::vector<Shape> finalists;
  for (const auto& [time, shape] : by_time) {
    if (finalists.size() < 12 && checker.is_right(shape)) finalists.push_back(shape);
  }
  return finalists;
}

// The call gives a count of threads. Images get rows of one warp.
Shape occupancy_shape(const Case& subject) {
  int grid = 0;
  int threads = 0;
  const size_t shared_a_thread = subject.guess.shared / threads_of(subject.guess.block);
  cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &threads, subject.kernel,
                                                 [=](int size) { return size * shared_a_thread; });
  Shape shape = shape_for(subject, subject.items.y > 1 ? dim3(32, threads / 32) : dim3(threads));
  if (subject.grid == Grid::is_free) shape.grid = grid;
  return shape;
}

// 256 threads, and one item for each.
Shape fixed_shape(const Case& subject) {
  Shape shape = shape_for(subject, subject.items.y > 1 ? dim3(32, 8) : dim3(256));
  if (subject.grid == Grid::is_free) shape.grid = cover(subject.items, shape.block);
  return shape;
}

void print(const char* name, const Shape& shape, float microseconds, bool is_right) {
  std::printf(R"("%s": {"grid": [%u, %u, %u], "block": [%u, %u, %u], "microseconds": %.2f, "right": %s}, )",
              name, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z,
              microseconds, is_right ? "true" : "false");
}

void compare(const Case& subject, const Shape& pick) {
  const Checker checker(subject);
  const std::vector<Shape> shapes = all_shapes(subject);
  const std::vector<Shape> finalists = finalists_of(subject, shapes, checker);
  const auto jobs_for = [&](const std::vector<Shape>& list) {
    std::vector<Job> jobs;
    for (const Shape& shape : list) jobs.emplace_back([&subject, shape] { subject.launch(shape); });
    return jobs;
  };
  const std::vector<float> heat = time_jobs(jobs_for(finalists), 15);
  const std::vector<Shape> rivals{pick,
                                  finalists.at(std::min_element(heat.begin(), heat.end()) - heat.begin()),
                                  occupancy_shape(subject), fixed_shape(subject)};
  std::vector<Job> jobs = jobs_for(rivals);
  if (subject.copy_source != nullptr) {
    jobs.emplace_back([&] {
      cudaMemcpyAsync(subject.result.data, subject.copy_source, subject.result.bytes,
                      cudaMemcpyDeviceToDevice);
    });
  }
  const std::vector<float> times = time_jobs(jobs, 41);

  std::printf("{");
  print("guess", subject.guess, time_jobs(jobs_for({subject.guess}), 3)[0], true);
  const char* names[] = {"pick", "sweep", "occupancy", "fixed"};
  for (size_t index = 0; index < rivals.size(); ++index)
    print(names[index], rivals[index], times[index], checker.is_right(rivals[index]));
  if (subject.copy_source != nullptr) std::printf(R"("memcpy_microseconds": %.2f, )", times.back());
  std::printf("\"shapes\": %zu}\n", shapes.size());
}

}  // namespace

int main(int count, char** words) {
  std::map<std::string, Cases> lists{{"", tuner_cases()}, {"more", more_cases()}, {"unseen", unseen_cases()}};
  if (const auto list = lists.find(count == 1 ? "" : words[1]); list != lists.end()) {
    for (const auto& [name, make] : list->second) std::puts(name.c_str());
    return 0;
  }
  Cases cases;
  for (auto& [name, list] : lists) cases.merge(list);
  const Case subject = cases.at(words[1])();
  if (count == 9) {
    const auto number = [&](int index) { return static_cast<unsigned>(std::stoul(words[index])); };
    compare(subject, {{number(2), number(3), number(4)}, {number(5), number(6), number(7)}, number(8)});
  } else if (count == 3) {
    for (const Shape& shape : all_shapes(subject))
      std::printf("%u %u %u %u\n", shape.grid.x, shape.grid.y, shape.block.x, shape.block.y);
  } else {
    subject.launch(subject.guess);
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
