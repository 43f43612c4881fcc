#include <thrust/iterator/counting_iterator.h>

#include "lengths.cuh"

template <class T>
struct Label {
  template <class... Ins>
  __host__ __device__ T operator()(int array, int64_t rank, Ins... each) const {
    return static_cast<T>(((array * 5ULL + rank * 3) + ... + static_cast<std::uint64_t>(each)));
  }
};

template <class Offset, class View>
void each_element_is_called_once(const Arrays<Offset>& arrays, const View& view) {
  auto expected = random_values<unsigned>(arrays.end() + 3);
  Buffer sums(expected);
  warpfit::for_each(view, [sums = sums.data()] __device__(auto array, auto rank, auto index) {
    static_assert(std::is_same_v<decltype(index), Offset>);
    atomicAdd(sums + index, Label<unsigned>()(array, rank, 1));
  });
  arrays.for_each(
      [&](int array, int64_t rank, int64_t index) { expected[index] += Label<unsigned>()(array, rank, 1); });
  expect_equal(sums.read(), expected, "for_each");
}

template <class In, class Out, class Offset, class View>
void transform_matches_a_loop(const Arrays<Offset>& arrays, const View& view, int lead) {
  const auto in = random_values<In>(lead + arrays.end());
  auto expected = random_values<Out>(arrays.end() + 3);
  Buffer on_in(in);
  Buffer out(expected);
  warpfit::transform(view, warpfit::inputs(on_in.data() + lead, out.data(), thrust::counting_iterator(7)),
                     out.data(), Label<Out>());
  arrays.for_each([&](int array, int64_t rank, int64_t index) {
    expected[index] = Label<Out>()(array, rank, in[lead + index], expected[index], 7 + index);
  });
  expect_equal(out.read(), expected, "transform");
}

void separate_arrays_work(const std::vector<int64_t>& lengths) {
  const Arrays<int64_t> arrays(lengths, 0);
  auto expected = random_values<unsigned>(arrays.end());
  Separated in(arrays, expected);
  Separated out(arrays, random_values<unsigned>(arrays.end()));
  const Buffer on_lengths(std::vector<unsigned>(lengths.begin(), lengths.end()));
  warpfit::transform(warpfit::plan_lengths(on_lengths.data(), lengths.size(), arrays.end()), in.view(),
                     out.view(), Label<unsigned>());
  arrays.for_each([&](int array, int64_t rank, int64_t index) {
    expected[index] = Label<unsigned>()(array, rank, expected[index]);
  });
  expect_equal(out.read(), expected, "separate arrays");
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    for_all_lengths([](const std::vector<int64_t>& lengths, int64_t start) {
      const Arrays<int> narrow(lengths, start);
      const Arrays<size_t> wide(lengths, start);
      const warpfit::plan plan(wide.view());
      each_element_is_called_once(narrow, narrow.view());
      each_element_is_called_once(wide, plan);
      transform_matches_a_loop<unsigned, unsigned>(narrow, narrow.view(), start % 2);
      transform_matches_a_loop<unsigned char, unsigned char>(narrow, narrow.view(), 0);
      transform_matches_a_loop<unsigned short, std::uint64_t>(wide, plan, 0);
      if (start == 0) separate_arrays_work(lengths);
    });
  });
}
