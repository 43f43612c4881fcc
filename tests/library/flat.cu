#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/reverse_iterator.h>

#include "harness.cuh"

std::vector<int64_t> sizes() {
  std::vector<int64_t> all{0, 1, 2, 31, 32, 33, 127, 1024, largest};
  for (int64_t limit = 8; limit < largest; limit *= 6) all.push_back(random_below(limit));
  return all;
}

template <class Index>
void each_index_is_called_once(Index n) {
  Buffer<int> calls(std::vector<int>(n, 0));
  warpfit::for_each(n, [calls = calls.data()] __device__(auto i) {
    static_assert(std::is_same_v<decltype(i), Index>);
    atomicAdd(calls + i, 1);
  });
  expect_equal(calls.read(), std::vector<int>(n, 1), "for_each");
}

template <class Out>
struct Blend {
  template <class... Ins>
  __host__ __device__ Out operator()(const Ins&... each) const {
    Out total(3);
    ((total = Add()(total, static_cast<Out>(each))), ...);
    return total;
  }
};

// The margins give every alignment, and must stay as they were.
template <class In, class Out>
void transform_matches_a_loop(int64_t n) {
  const int64_t lead_a = random_below(2) * random_below(17);
  const int64_t lead_b = random_below(2) * random_below(17);
  const int64_t lead_out = random_below(2) * random_below(40);
  const auto a = random_values<In>(lead_a + n);
  const auto b = random_values<Out>(lead_b + n);
  auto expected = random_values<Out>(lead_out + n + 20);
  Buffer on_a(a);
  Buffer on_b(b);
  Buffer out(expected);
  const Blend<Out> blend;

  warpfit::transform(on_a.data() + lead_a, out.data() + lead_out, n, blend);
  for (int64_t i = 0; i < n; ++i) expected[lead_out + i] = blend(a[lead_a + i]);
  expect_equal(out.read(), expected, "one input");

  warpfit::transform(warpfit::inputs(on_a.data() + lead_a, out.data() + lead_out, on_b.data() + lead_b),
                     out.data() + lead_out, n, blend);
  for (int64_t i = 0; i < n; ++i)
    expected[lead_out + i] = blend(a[lead_a + i], expected[lead_out + i], b[lead_b + i]);
  expect_equal(out.read(), expected, "three inputs, in place");
}

void iterators_work(int64_t n) {
  std::vector<int> expected(n);
  Buffer out(expected);
  const auto begin = thrust::device_pointer_cast(out.data());
  warpfit::transform(thrust::counting_iterator(5), thrust::make_reverse_iterator(begin + n), n, Blend<int>());
  warpfit::transform(begin, begin, n, [] __device__(int value) { return 2 * value; });
  for (int i = 0; i < n; ++i) expected[n - 1 - i] = 2 * (8 + i);
  expect_equal(out.read(), expected, "iterators");
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    for (const int64_t n : sizes()) {
      context = "n = " + std::to_string(n);
      each_index_is_called_once(static_cast<int>(n));
      each_index_is_called_once(static_cast<size_t>(n));
      transform_matches_a_loop<float, float>(n);
      transform_matches_a_loop<unsigned char, unsigned char>(n);
      transform_matches_a_loop<unsigned char, double>(n);
      transform_matches_a_loop<std::uint64_t, unsigned short>(n);
      transform_matches_a_loop<unsigned, Affine<unsigned char, 1>>(n);
      transform_matches_a_loop<Affine<unsigned, 1>, Affine<unsigned, 1>>(n);
      transform_matches_a_loop<unsigned, Affine<unsigned, 15>>(n / 8);
      iterators_work(n);
    }
    each_index_is_called_once(static_cast<unsigned char>(255));
    expect_error("n is -1", [] {
      warpfit::transform(static_cast<int*>(nullptr), static_cast<int*>(nullptr), -1, Blend<int>());
    });
  });
}
