// Keys to sort, and their order as the manual states it, worked out without the library.
#pragma once

#include <cmath>

#include "lengths.cuh"

// Any bits, NaNs among them, with many ties. Those that are not ties of random keys are zeros and infinities.
template <class Key>
std::vector<Key> random_keys(int64_t count) {
  std::vector<Key> keys(count);
  for (int64_t index = 0; index < count; ++index) {
    const std::uint64_t bits = random_bits();
    memcpy(static_cast<void*>(&keys[index]), &bits, sizeof(Key));
    if (index > 0 && random_below(4) == 0)
      keys[index] = keys[index - 1 - random_below(std::min<int64_t>(index, 5000))];
    if constexpr (!std::is_integral_v<Key>) {
      constexpr float special[] = {0.0F, -0.0F, INFINITY, -INFINITY};
      if (random_below(3000) == 0 || index % 4096 < 4)
        keys[index] = static_cast<Key>(special[random_below(4)]);
    }
  }
  return keys;
}

struct StatedOrder {
  template <class Key>
  static auto place_of(Key key) {
    if constexpr (std::is_integral_v<Key>) {
      return key;
    } else {
      std::uint64_t bits = 0;
      memcpy(&bits, &key, sizeof(key));
      const bool is_negative = bits >> (8 * sizeof(key) - 1);
      const auto value = static_cast<double>(key);
      if (std::isnan(value)) return std::tuple(is_negative ? 2 : 1, 0.0, is_negative ? ~bits : bits);
      return std::tuple(0, value, std::uint64_t{!is_negative});
    }
  }

  template <class Key>
  bool operator()(Key a, Key b) const {
    return way == warpfit::descending ? place_of(b) < place_of(a) : place_of(a) < place_of(b);
  }

  warpfit::direction way;
};

// Where each element of the sorted arrays comes from.
template <class Offset, class Key, class Less>
std::vector<int64_t> sorted_indices(const Arrays<Offset>& arrays, const std::vector<Key>& keys, Less less) {
  std::vector<int64_t> indices(arrays.end());
  std::iota(indices.begin(), indices.end(), 0);
  for (int array = 0; array < arrays.count; ++array) {
    std::stable_sort(indices.begin() + arrays.offsets[array], indices.begin() + arrays.offsets[array + 1],
                     [&](int64_t a, int64_t b) { return less(keys[a], keys[b]); });
  }
  return indices;
}

template <class Offset, class T>
std::vector<T> with_arrays_spoiled(const Arrays<Offset>& arrays, std::vector<T> values) {
  arrays.for_each(
      [&](int, int64_t, int64_t index) { memset(static_cast<void*>(&values[index]), 0x55, sizeof(T)); });
  return values;
}

template <class T>
void expect_same_bits(const std::vector<T>& actual, const std::vector<T>& expected, const std::string& what) {
  const auto same = [](const T& a, const T& b) { return memcmp(&a, &b, sizeof(T)) == 0; };
  const auto place = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end(), same);
  expect(place.first == actual.end() && place.second == expected.end(),
         what + " differs at " + std::to_string(place.first - actual.begin()));
}
