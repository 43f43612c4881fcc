#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>

#include "keys.cuh"

template <class T>
std::vector<T> gathered(std::vector<T> values, const std::vector<int64_t>& sources) {
  const std::vector<T> before = values;
  for (size_t index = 0; index < sources.size(); ++index) values[index] = before[sources[index]];
  return values;
}

template <class Key, class Offset, class View>
void keys_are_sorted(const Arrays<Offset>& arrays, const View& view, warpfit::direction way) {
  const auto keys = random_keys<Key>(arrays.end() + 3);
  const Buffer in(keys);
  Buffer out(with_arrays_spoiled(arrays, keys));
  warpfit::sort(view, in.data(), out.data(), way);
  expect_same_bits(out.read(), gathered(keys, sorted_indices(arrays, keys, StatedOrder{way})), "keys alone");
}

// The values are the keys' indices, which shows that the sort is stable.
template <class Key, class Offset, class View>
void indices_follow_their_keys(const Arrays<Offset>& arrays, const View& view, warpfit::direction way) {
  const auto keys = random_keys<Key>(arrays.end());
  const auto sources = sorted_indices(arrays, keys, StatedOrder{way});
  const std::vector<int> expected(sources.begin(), sources.end());
  Buffer in_place(keys);
  Buffer indices(with_arrays_spoiled(arrays, expected));
  const size_t bytes = warpfit::sort_scratch_bytes<Key, int>(view);
  const Buffer memory(std::vector<char>(bytes, 0x55));
  warpfit::sort(view, in_place.data(), in_place.data(), thrust::counting_iterator(0), indices.data(), way,
                {nullptr, memory.data(), bytes});
  expect_same_bits(in_place.read(), gathered(keys, sources), "keys with values");
  expect_equal(indices.read(), expected, "their values");
}

using Record = Affine<unsigned, 1>;

struct ByLowBits {
  __host__ __device__ bool operator()(const Record& a, const Record& b) const {
    return a.words[1] % 1000 < b.words[1] % 1000;
  }
};

void a_comparator_sorts_separate_arrays_in_place(const Arrays<int>& arrays) {
  const auto keys = random_values<Record>(arrays.end());
  const auto values = random_values<unsigned short>(arrays.end());
  const auto sources = sorted_indices(arrays, keys, ByLowBits());
  Separated on_keys(arrays, keys);
  Buffer on_values(values);
  warpfit::sort(arrays.view(), on_keys.view(), on_keys.view(), on_values.data(), on_values.data(),
                ByLowBits());
  expect_equal(on_keys.read(), gathered(keys, sources), "keys by a comparator");
  expect_equal(on_values.read(), gathered(values, sources), "values by a comparator");
}

// `<` is no order once there is a NaN.
void a_faulty_comparator_stays_within_its_array() {
  const Arrays<int> arrays({7, 300, 9000, 5}, 0);
  std::vector<float> keys(arrays.end());
  arrays.for_each([&](int array, int64_t, int64_t index) {
    keys[index] = random_below(3) == 0 ? NAN : array * 100 + random_below(100);
  });
  Buffer data(keys);
  warpfit::sort(arrays.view(), data.data(), data.data(), [] __device__(float a, float b) { return a < b; });
  const auto& sorted = data.read();
  arrays.for_each([&](int array, int64_t, int64_t index) {
    expect(std::isnan(sorted[index]) || static_cast<int>(sorted[index]) / 100 == array,
           "a key left its array");
  });
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    largest = std::min<int64_t>(largest, 2'000'000);
    a_faulty_comparator_stays_within_its_array();
    for_all_lengths([](const std::vector<int64_t>& lengths, int64_t start) {
      const Arrays<int> narrow(lengths, start);
      const Arrays<size_t> wide(lengths, start);
      const warpfit::plan plan(wide.view());
      if (start == 0) {
        keys_are_sorted<float>(narrow, narrow.view(), warpfit::ascending);
        keys_are_sorted<signed char>(narrow, narrow.view(), warpfit::descending);
        indices_follow_their_keys<double>(wide, plan, warpfit::descending);
      } else {
        keys_are_sorted<int64_t>(wide, plan, warpfit::ascending);
        indices_follow_their_keys<__half>(narrow, narrow.view(), warpfit::ascending);
        a_comparator_sorts_separate_arrays_in_place(narrow);
      }
    });
  });
}
