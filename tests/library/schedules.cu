// Conflict-free schedules: what they hold, and that running one is running its items in turn.
#include <numeric>

#include "../../bench/library/graph.cuh"
#include "../../bench/library/meshes.cuh"
#include "harness.cuh"

using Lists = std::vector<std::vector<int>>;

constexpr int iterations = 2;

struct Below {
  __host__ __device__ bool operator()(int resource) const { return resource < limit; }

  int limit;
};

// Any other order of two calls that share a resource gives other values.
struct Stir {
  __host__ __device__ void operator()(int index, int iteration) const {
    const int item = items == nullptr ? index : items[index];
    unsigned mixed = item + 77 * iteration;
    for (int at = offsets[item]; at < offsets[item + 1]; ++at) mixed = mixed * 31 + values[resources[at]];
    for (int at = offsets[item]; at < offsets[item + 1]; ++at) {
      if (!is_exempt(resources[at])) values[resources[at]] = values[resources[at]] * 5 + (mixed ^ mixed >> 9);
    }
  }

  const int* items;
  const int* offsets;
  const int* resources;
  Below is_exempt;
  unsigned* values;
};

std::vector<int> order_of(const warpfit::schedule& schedule) {
  std::vector<int> order(schedule.size());
  if (!order.empty())
    must(cudaMemcpy(order.data(), schedule.order(), order.size() * sizeof(int), cudaMemcpyDeviceToHost));
  return order;
}

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class Problem {
 public:
  Problem(const std::string& name, const Lists& lists, int resource_count, int exempt = 0)
      : count_(static_cast<int>(lists.size())),
        is_exempt_{exempt},
        start_(random_values<unsigned>(resource_count)) {
    context = name;
    for (const std::vector<int>& list : lists) {
      resources_.insert(resources_.end(), list.begin(), list.end());
      offsets_.push_back(static_cast<int>(resources_.size()));
    }
    device_offsets_ = Buffer(offsets_);
    device_resources_ = Buffer(resources_);
  }

  auto footprints() const {
    const warpfit::ragged lists{device_offsets_.data(), count_, offsets_.back() - offsets_.front()};
    return warpfit::footprints(device_resources_.data(), lists, start_.size()).except(is_exempt_);
  }

  // Returns the count of colours.
  int expect_solved() const {
    const warpfit::schedule schedule(footprints());
    expect_no_conflict(schedule);
    expect_serial(schedule, "for_each", [&](Stir stir) { warpfit::for_each(schedule, iterations, stir); });
    return schedule.colours();
  }

  template <class Run>
  void expect_serial(const warpfit::schedule& schedule, const std::string& way, Run run) const {
    std::vector<unsigned> expected = start_;
    const Stir on_host{nullptr, offsets_.data(), resources_.data(), is_exempt_, expected.data()};
    const std::vector<int> order = order_of(schedule);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      for (const int item : order) on_host(item, iteration);
    }
    Buffer values(start_);
    run(Stir{nullptr, device_offsets_.data(), device_resources_.data(), is_exempt_, values.data()});
    must(cudaDeviceSynchronize());
    expect_equal(values.read(), expected, way);
  }

 private:
  void expect_no_conflict(const warpfit::schedule& schedule) const {
    std::vector<int> order = order_of(schedule);
    std::vector<int> last_place(start_.size(), -1);
    int conflicts = 0;
    for (int colour = 0; colour < schedule.colours(); ++colour) {
      const int begin = schedule.starts()[colour];
      const int end = schedule.starts()[colour + 1];
      expect(begin < end && std::is_sorted(&order[begin], order.data() + end),
             "a colour is empty or unsorted");
      for (int place = begin; place < end; ++place) {
        for (int at = offsets_[order[place]]; at < offsets_[order[place] + 1]; ++at) {
          const int before = std::exchange(last_place[resources_[at]], place);
          conflicts += before >= begin && before != place && !is_exempt_(resources_[at]);
        }
      }
    }
    expect(conflicts == 0, "items of one colour share a resource");
    std::sort(order.begin(), order.end());
    expect_equal(order, numbers_below(count_), "the set of items");
  }

  int count_;
  Below is_exempt_;
  std::vector<unsigned> start_;
  // The lists start past an index that is no item's.
  std::vector<int> offsets_{1};
  std::vector<int> resources_{-1};
  Buffer<int> device_offsets_{offsets_};
  Buffer<int> device_resources_{resources_};
};

Problem problem_of(const Mesh& mesh) {
  Lists lists;
  for (auto corner = mesh.corners.begin(); corner != mesh.corners.end(); corner += mesh.each)
    lists.emplace_back(corner, corner + mesh.each);
  return {mesh.name, lists, mesh.particles()};
}

void expect_colours(int colours, int most) {
  expect(colours <= most, std::to_string(colours) + " colours, against at most " + std::to_string(most));
}

void meshes_take_few_colours() {
  const int size = static_cast<int>(largest);
  for (const Mesh& mesh : {net(size), cloth(size), cloth(3200), tetrahedra(size / 2), random_graph(size)})
    expect_colours(problem_of(mesh).expect_solved(), count_of(greedy_colours(mesh)) * 5 / 4);
  expect_colours(problem_of(rope(size)).expect_solved(), 3);
  for (const int degree : {100, 400}) {
    const Mesh dense = random_graph(size / 4, degree);
    expect(count_of(greedy_colours(dense)) > 64, "the graph needs more colours than a word has bits");
    expect_colours(problem_of(dense).expect_solved(), count_of(greedy_colours(dense)) * 5 / 4);
  }
}

void crowds_take_a_colour_each() {
  const int crowd = static_cast<int>(std::min<int64_t>(100'000, largest / 2));
  Lists spokes;
  for (int item = 0; item < crowd; ++item) spokes.push_back({0, item + 1});
  expect(Problem("a hub", spokes, crowd + 1).expect_solved() == crowd, "a colour for each item");
  expect(Problem("an exempt hub", spokes, crowd + 1, 1).expect_solved() == 1, "one colour");

  Lists stars;
  for (int item = 0; item < 3000; ++item) stars.push_back({item % 5});
  expect_colours(Problem("five hubs", stars, 5).expect_solved(), 600 * 5 / 4);
}

void odd_lists_work() {
  expect(Problem("no items", {}, 0).expect_solved() == 0, "no colours");
  expect(Problem("no resources", {{}, {}, {}}, 0).expect_solved() == 1, "one colour");
  expect(Problem("repeats", {{0, 0}, {1, 1, 1}, {0, 1, 0}}, 2).expect_solved() == 2, "two colours");
  expect(Problem("many repeats", {std::vector<int>(1000, 0), {0}}, 1).expect_solved() == 2, "two colours");

  const int resource_count = static_cast<int>(largest / 16) + 8;
  Lists lists(largest / 4);
  for (std::vector<int>& list : lists) {
    list.resize(random_below(6));
    for (int& resource : list) resource = static_cast<int>(random_below(resource_count));
  }
  lists.push_back(numbers_below(std::min(resource_count, 300)));
  Problem("uneven lists", lists, resource_count, resource_count / 8).expect_solved();
}

template <int Threads>
std::vector<int> colours_with_block(const Problem& problem, int count) {
  Buffer colours{std::vector<int>(count)};
  using block = warpfit::tuning::block<Threads, warpfit::tuning::colouring::items>;
  warpfit::detail::colour_items<block>(problem.footprints(), colours.data(), nullptr);
  return colours.read();
}

void the_schedule_never_varies() {
  const Mesh mesh = cloth(static_cast<int>(largest / 2));
  const Problem problem = problem_of(mesh);
  const std::vector<int> order = order_of(warpfit::schedule(problem.footprints()));

  const Buffer corners(std::vector<int64_t>(mesh.corners.begin(), mesh.corners.end()));
  const warpfit::schedule fixed(warpfit::footprints(corners.data(), mesh.count(), 2, mesh.particles()));
  expect_equal(order_of(fixed), order, "the order of fixed lists");

  const std::vector<int> colours = colours_with_block<7 * warpfit::warp_size>(problem, mesh.count());
  std::vector<int> sorted = numbers_below(mesh.count());
  std::stable_sort(sorted.begin(), sorted.end(), [&](int a, int b) { return colours[a] < colours[b]; });
  expect_equal(sorted, order, "the order with another block");
}

template <class Enqueue>
void run_as_graph(Enqueue enqueue) {
  const auto launch = as_graph(enqueue);
  launch();
  must(cudaDeviceSynchronize());
}

// The size chooses the way to run, so each way is also called by name. The colours are wide, then narrow.
void every_way_to_run_agrees() {
  const Problem problem = problem_of(random_graph(static_cast<int>(largest)));
  const warpfit::schedule schedule(problem.footprints());
  const auto expect_way = [&](const std::string& way, auto enqueue) {
    problem.expect_serial(schedule, way, [&](Stir stir) { enqueue(stir, nullptr); });
    problem.expect_serial(schedule, way + " in a graph", [&](Stir stir) {
      run_as_graph([&](cudaStream_t stream) { enqueue(stir, stream); });
    });
  };
  expect_way("a grid", [&](Stir stir, cudaStream_t stream) {
    warpfit::detail::sweep_in_grid(schedule, iterations, stir, stream);
  });
  expect_way("launches", [&](Stir stir, cudaStream_t stream) {
    warpfit::detail::sweep_by_launches(schedule, iterations, stir, stream);
  });

  const Buffer items(numbers_below(schedule.size()));
  const Buffer arranged{std::vector<int>(schedule.size())};
  expect_way("arranged data", [&](Stir stir, cudaStream_t stream) {
    schedule.arrange(items.data(), arranged.data(), stream);
    stir.items = arranged.data();
    warpfit::for_each(schedule.arranged(), iterations, stir, stream);
  });
}

void iterations_are_counted() {
  const warpfit::schedule schedule(Problem("counting", {{0}, {0}, {1}}, 2).footprints());
  Buffer<int> calls({0, 0, 0});
  const auto count_call = [counts = calls.data()] __device__(int item) { ++counts[item]; };
  warpfit::for_each(schedule, count_call);
  warpfit::for_each(schedule, 0, count_call);
  run_as_graph([&](cudaStream_t stream) { warpfit::for_each(schedule, 10, count_call, stream); });
  expect_equal(calls.read(), {11, 11, 11}, "the count of calls");
  expect_error("the count of iterations is -1", [&] { warpfit::for_each(schedule, -1, count_call); });
}

void faults_are_named() {
  expect_error("item 1 names resource 3, but there are 3 resources", [] {
    Problem("too high", {{0, 1}, {3, 2}, {9}}, 3).expect_solved();
  });
  expect_error("item 0 names resource -1,", [] { Problem("negative", {{-1}}, 3).expect_solved(); });

  const Buffer<int64_t> wide({0, 1, 2, int64_t{1} << 32});
  expect_error("item 1 names resource 4294967296,",
               [&] { warpfit::schedule(warpfit::footprints(wide.data(), 2, 2, 3)); });
  expect_error("the count of items is -2", [&] { warpfit::footprints(wide.data(), -2, 2, 3); });
  expect_error("the count of resources is -3", [&] { warpfit::footprints(wide.data(), 2, 2, -3); });

  Buffer<int> numbers({0, 2, 1});
  expect_error("offsets must not decrease", [&] {
    warpfit::schedule(
        warpfit::footprints(numbers.data(), warpfit::ragged{numbers.data(), 2, 1}, 3).except(Below{0}));
  });
  run_as_graph([&](cudaStream_t stream) {
    expect_error("build it before the capture",
                 [&] { warpfit::schedule(warpfit::footprints(wide.data(), 1, 2, 3), stream); });
  });
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    meshes_take_few_colours();
    crowds_take_a_colour_each();
    odd_lists_work();
    the_schedule_never_varies();
    every_way_to_run_agrees();
    iterations_are_counted();
    faults_are_named();
  });
}
