// Schedules beside greedy colouring on the host, a launch per colour, atomic Jacobi and a serial solver.
#pragma once

#include <chrono>
#include <optional>

#include "graph.cuh"
#include "solvers.cuh"

template <class Work>
double host_microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// Items listed by colour, with a copy of their constraints in that order.
template <int Corners>
struct Sorted {
  Sorted(const Body<Corners>& body, const std::vector<int>& colours)
      : starts(count_of(colours) + 1), order(colours.size()) {
    for (const int colour : colours) ++starts[colour + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int> next = starts;
    for (int item = 0; item < body.count(); ++item) order[next[colours[item]]++] = item;
    std::vector<Constraint<Corners>> moved;
    for (const int item : order) moved.push_back(body.constraints[item]);
    constraints = upload(moved);
  }

  std::vector<int> starts;
  std::vector<int> order;
  Array<Constraint<Corners>> constraints{0};
};

template <int Corners>
class ConflictComparisons {
 public:
  explicit ConflictComparisons(const Mesh& mesh) : mesh_(mesh) {
    schedule_.arrange(body_.on_device.data(), arranged_.data());
  }

  void build() const {
    const Comparison::Judge same_order = [&](const std::function<void()>& run) {
      run();
      return download(rebuilt_->order(), rebuilt_->size()) == order_;
    };
    Comparison comparison = named("us to build");
    comparison.add("schedule", same_order, [&] { rebuilt_.emplace(footprints()); });
    comparison.run();

    std::vector<int> colours;
    std::vector<std::uint64_t> taken;
    std::array<double, 5> times{};
    for (double& time : times)
      time = host_microseconds([&] { colour_greedily<Corners>(mesh_, colours, taken); });
    std::sort(times.begin(), times.end());
    comparison.print("serial greedy", times[times.size() / 2]);
    named("colours").print("schedule", schedule_.colours());
    named("colours").print("serial greedy", count_of(colours));
  }

  void sweep(int iterations) const {
    const Relax<Corners> direct{body_.on_device.data(), body_.places.data()};
    const Relax<Corners> arranged{arranged_.data(), body_.places.data()};
    const std::vector<int>& starts = schedule_.starts();
    const Comparison::Judge judge = body_.judge(order_, iterations);
    Comparison comparison = named("us for " + std::to_string(iterations) + " sweeps");
    comparison.add("for_each", judge, [&] { warpfit::for_each(schedule_, iterations, direct); });
    comparison.add("for_each arranged", judge,
                   [&] { warpfit::for_each(schedule_.arranged(), iterations, arranged); });
    const auto add_launches = [&](const std::string& way, const Comparison::Judge& judge,
                                  Relax<Corners> relax, const int* order, const std::vector<int>& starts) {
      const auto enqueue = [=](cudaStream_t stream) {
        launch_each_colour(relax, order, starts, iterations, stream);
      };
      comparison.add(way, judge, [=] { enqueue(nullptr); });
      comparison.add(way + " in a graph", judge, as_graph(enqueue));
    };
    add_launches("launches", judge, direct, schedule_.order(), starts);
    add_launches("launches arranged", judge, arranged, nullptr, starts);
    const Sorted<Corners> greedy(body_, greedy_colours(mesh_));
    add_launches("launches arranged by greedy colours", body_.judge(greedy.order, iterations),
                 {greedy.constraints.data(), body_.places.data()}, nullptr, greedy.starts);

    // These show where the widths in tuning.cuh belong.
    const warpfit::schedule_view view = schedule_.arranged();
    comparison.add("forced grid", judge,
                   [&] { warpfit::detail::sweep_in_grid(view, iterations, arranged, nullptr); });
    comparison.add("forced launches", judge,
                   [&] { warpfit::detail::sweep_by_launches(view, iterations, arranged, nullptr); });
    if (view.widest <= 8 * warpfit::tuning::most_touches_for_a_block) {
      comparison.add("forced block", judge, [&] {
        warpfit::detail::sweep_in_block(view.table, warpfit::detail::whole_of(view), 0, iterations, arranged,
                                        nullptr);
      });
    }
    comparison.run();
    named("widest colour").print("schedule", view.widest);
  }

  // The goal is the residual that the schedule leaves after `iterations`.
  void converge(int iterations) const {
    const auto ours = [&] {
      warpfit::for_each(schedule_.arranged(), iterations,
                        Relax<Corners>{arranged_.data(), body_.places.data()});
    };
    body_.place_at(body_.start);
    ours();
    const double goal = body_.residual();
    const auto sweeps_to_goal = [&](const std::string& way, auto sweep_once) {
      body_.place_at(body_.start);
      int sweeps = 0;
      for (; !(body_.residual() <= goal); ++sweeps) {
        if (sweeps == 200 * iterations) throw warpfit::error(mesh_.name + ": " + way + " does not converge");
        sweep_once();
      }
      named("sweeps to equal residual").print(way, sweeps);
      return sweeps;
    };
    named("sweeps to equal residual").print("for_each arranged", iterations);

    const Array<float4> pulls = upload(std::vector<float4>(body_.start.size()));
    const int jacobi_sweeps = sweeps_to_goal("atomic Jacobi", [&] { jacobi(body_, pulls, 1); });
    std::vector<float4> places = body_.start;
    double serial_time = 0;
    sweeps_to_goal("serial host", [&] {
      const Relax<Corners> relax{body_.constraints.data(), places.data()};
      serial_time += host_microseconds([&] {
        for (int item = 0; item < body_.count(); ++item) relax(item);
      });
      body_.place_at(places);
    });

    // Atomics add in any order, so Jacobi's residual varies a little.
    const Comparison::Judge reaches_goal = [&](const std::function<void()>& run) {
      body_.place_at(body_.start);
      run();
      return body_.residual() <= 1.01 * goal;
    };
    Comparison comparison = named("us to equal residual");
    comparison.add("for_each arranged", reaches_goal, ours);
    comparison.add("atomic Jacobi", reaches_goal, [&] { jacobi(body_, pulls, jacobi_sweeps); });
    comparison.run();
    comparison.print("serial host", serial_time);
  }

 private:
  auto footprints() const {
    return warpfit::footprints(corners_.data(), mesh_.count(), Corners, mesh_.particles());
  }
  Comparison named(const std::string& job) const {
    return {job, std::to_string(Corners), mesh_.name, mesh_.count()};
  }

  const Mesh& mesh_;
  Body<Corners> body_{mesh_};
  Array<int> corners_ = upload(mesh_.corners);
  warpfit::schedule schedule_{footprints()};
  std::vector<int> order_ = download(schedule_.order(), schedule_.size());
  Array<Constraint<Corners>> arranged_{mesh_.count()};
  mutable std::optional<warpfit::schedule> rebuilt_;
};

template <int Corners>
void compare_mesh(const Mesh& mesh) {
  // The host runs every sweep too, to verify it.
  const int iterations = std::clamp(6'000'000 / mesh.count(), 2, 100);
  const ConflictComparisons<Corners> comparisons(mesh);
  comparisons.build();
  comparisons.sweep(iterations);
  comparisons.converge(10);
}

inline void compare_conflicts(std::vector<std::string> sizes) {
  if (sizes.empty()) sizes = {"3200", "20000", "300000", "2000000", "10000000"};
  std::puts("measure,corners,mesh,items,way,value");
  for (const std::string& size : sizes) {
    const int64_t items = std::atoll(size.c_str());
    if (items < 100 || items > 100'000'000)
      throw warpfit::error("give counts of items from 100 to 100000000");
    compare_mesh<2>(cloth(static_cast<int>(items)));
    compare_mesh<4>(tetrahedra(static_cast<int>(items)));
    compare_mesh<2>(random_graph(static_cast<int>(items)));
  }
}
