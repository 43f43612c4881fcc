#pragma once

#include "lengths.cuh"

// One of each ragged call, each on the results of the last. Sums of these floats depend on their order.
struct Job {
  static constexpr int k = 2;

  void enqueue(const warpfit::execution& where) const {
    const auto view = arrays.view();
    float* const data = values.data();
    warpfit::transform(
        view, in.data() + lead, data,
        [] __device__(int, int rank, float value) { return value / (3 + rank % 7); }, where);
    warpfit::reduce(view, data, totals.data(), Add(), 0, where);
    warpfit::inclusive_scan(view, data, data, Add(), where);
    warpfit::softmax(view, data, data, where);
    warpfit::top_k(view, data, k, best.data(), ranks.data(), where);
    warpfit::sort(view, data, data, where);
    warpfit::select(
        view, data, kept.data(), ranks.data(), [] __device__(float value) { return value < 0.25F; }, where);
  }

  size_t scratch_bytes() const {
    return std::max({warpfit::scratch_bytes<float>(arrays.view()),
                     warpfit::sort_scratch_bytes<float>(arrays.view()),
                     warpfit::top_k_scratch_bytes<float>(arrays.view(), k)});
  }

  // Leaves nothing behind that a later run could pass off as its own.
  std::vector<float> take_results() {
    must(cudaDeviceSynchronize());
    std::vector<float> all;
    for (Buffer<float>* const each : {&totals, &values, &best, &kept}) {
      const std::vector<float>& part = each->read();
      all.insert(all.end(), part.begin(), part.end());
      must(cudaMemset(each->data(), 0, part.size() * sizeof(float)));
    }
    return all;
  }

  Arrays<int> arrays{
      lengths_up_to(largest,
                    [] { return random_below(9) + (random_below(largest / 50) == 0) * largest / 2; }),
      0};
  int lead = 1;
  Buffer<float> in{random_values<float>(arrays.end() + lead)};
  Buffer<float> values{std::vector<float>(arrays.end())};
  Buffer<float> kept{std::vector<float>(arrays.end())};
  Buffer<float> totals{std::vector<float>(arrays.count)};
  Buffer<float> best{std::vector<float>(arrays.count * k)};
  Buffer<int> ranks{std::vector<int>(arrays.count * k + 1)};
};
