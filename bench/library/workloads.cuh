// The benchmark's data, and the right answers, which Thrust works out.
#pragma once

#include <thrust/binary_search.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scan.h>
#include <thrust/tabulate.h>

#include "race.cuh"

template <class T>
inline constexpr const char* type_name = sizeof(T) == sizeof(float) ? "float" : "double";

// SplitMix64's mixing step.
__host__ __device__ inline std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Never zero, which memory moves faster. Sums of these are exact in any order.
struct SmallValue {
  __host__ __device__ int operator()(int64_t index) const {
    const int choice = static_cast<int>(scramble(index + seed) % 4);
    return choice < 2 ? choice - 2 : choice - 1;
  }
  int64_t seed = 0;
};

template <class T>
Array<T> small_values(int64_t count, int64_t seed = 0) {
  const Array<T> values(count);
  thrust::tabulate(thrust::device, values.data(), values.data() + count, SmallValue{seed});
  return values;
}

struct Lengths {
  __host__ __device__ int64_t operator()(int64_t array) const {
    if (array == 0 && first != 0) return first;
    const std::uint64_t bits = scramble(~array);
    if (pareto_alpha == 0) return least + static_cast<int64_t>(bits % (most - least + 1));
    const double uniform = static_cast<double>((bits >> 11) + 1) * 0x1p-53;
    return static_cast<int64_t>(fmin(least * pow(uniform, -1 / pareto_alpha), static_cast<double>(most)));
  }

  const char* name;
  int64_t least;
  int64_t most;
  double pareto_alpha = 0;
  int64_t first = 0;
};

inline std::vector<Lengths> distributions(int64_t total) {
  return {{"0-8", 0, 8},
          {"1-64", 1, 64},
          {"100-8000", 100, 8000},
          {"Pareto", 4, 10'000'000, 1.1},
          {"one huge", 1, 32, 0, total / 2},
          {"16 equal", total / 16, total / 16}};
}

inline constexpr Lengths five_hundred{"500 arrays", 100, 8000};

inline int64_t total_of(const Lengths& lengths, int count) {
  int64_t total = 0;
  for (int array = 0; array < count; ++array) total += lengths(array);
  return total;
}

// Arrays are drawn until they hold `total` elements, and the last is cut to fit.
inline Array<int> draw_offsets(const Lengths& lengths, int64_t total) {
  const Array<int64_t> ends(total / std::max<int64_t>(lengths.least, 3) + 1);
  const auto each = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), lengths);
  int64_t* const end = thrust::inclusive_scan(thrust::device, each, each + ends.count(), ends.data());
  const Array<int> offsets(thrust::lower_bound(thrust::device, ends.data(), end, total) - ends.data() + 2);
  thrust::tabulate(thrust::device, offsets.data(), offsets.data() + offsets.count(),
                   [ends = ends.data(), total] __device__(int64_t array) -> int {
                     return array == 0 ? 0 : static_cast<int>(min(ends[array - 1], total));
                   });
  return offsets;
}

template <class T>
struct Workload {
  Workload(const Lengths& lengths, int64_t total)
      : name(lengths.name), total(total), offsets(draw_offsets(lengths, total)) {
    const thrust::counting_iterator<int> zero(0);
    thrust::upper_bound(thrust::device, offsets.data() + 1, offsets.data() + count + 1, zero, zero + total,
                        owners.data());
    const auto values = thrust::make_transform_iterator(zero, SmallValue());
    thrust::exclusive_scan(thrust::device, values, values + total + 1, sums_before.data());
  }

  Race race(const std::string& job) const { return {job, type_name<T>, name, total}; }

  template <class IsRight>
  static Race::Judge judge(const Array<T>& output, int64_t count, IsRight is_right) {
    return
        [=](const std::function<void()>& run) { return output.spoil(), run(), all_right(count, is_right); };
  }

  std::string name;
  int64_t total;
  Array<int> offsets;
  int count = static_cast<int>(offsets.count() - 1);
  warpfit::ragged<int*> arrays{offsets.data(), count, total};
  Array<T> in = small_values<T>(total);
  Array<T> out{total};
  Array<T> scales = small_values<T>(count, total);
  Array<T> sums{count};
  Array<int> owners{total};
  Array<int> sums_before{total + 1};
};
