#include "lengths.cuh"

template <class T>
struct Folds {
  template <class In, class Offset>
  Folds(const Arrays<Offset>& arrays, const In* in, T initial, const std::vector<T>& before)
      : totals(arrays.count, initial), inclusive(before), exclusive(before) {
    arrays.for_each([&](int array, int64_t rank, int64_t index) {
      const auto value = static_cast<T>(in[index]);
      inclusive[index] = rank == 0 ? value : Add()(inclusive[index - 1], value);
      exclusive[index] = totals[array];
      totals[array] = Add()(totals[array], value);
    });
  }

  std::vector<T> totals;
  std::vector<T> inclusive;
  std::vector<T> exclusive;
};

// The initial value is no identity, which shows that it is used once, and first.
template <class In, class T, class Offset, class View>
void folds_match_a_loop(const Arrays<Offset>& arrays, const View& view, int lead) {
  const auto in = random_values<In>(lead + arrays.end());
  const auto before = random_values<T>(arrays.end() + 3);
  const T initial = random_values<T>(1)[0];
  const Folds<T> expected(arrays, in.data() + lead, initial, before);
  const Buffer on_in(in);
  Buffer totals(random_values<T>(arrays.count));
  Buffer out(before);

  warpfit::reduce(view, on_in.data() + lead, totals.data(), Add(), initial);
  expect_equal(totals.read(), expected.totals, "reduce");
  warpfit::inclusive_scan(view, on_in.data() + lead, out.data(), Add());
  expect_equal(out.read(), expected.inclusive, "inclusive_scan");
  warpfit::exclusive_scan(view, on_in.data() + lead, out.data(), Add(), initial);
  expect_equal(out.read(), expected.exclusive, "exclusive_scan");
}

void separate_arrays_work_in_place(const Arrays<int>& arrays) {
  using T = Affine<unsigned short>;
  const auto values = random_values<T>(arrays.end());
  const Folds<T> expected(arrays, values.data(), T(1), values);
  Separated data(arrays, values);
  Buffer totals(random_values<T>(arrays.count));
  warpfit::reduce(arrays.view(), data.view(), totals.data(), Add(), T(1));
  expect_equal(totals.read(), expected.totals, "reduce of separate arrays");
  warpfit::inclusive_scan(arrays.view(), data.view(), data.view(), Add());
  expect_equal(data.read(), expected.inclusive, "scan of separate arrays");
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    for_all_lengths([](const std::vector<int64_t>& lengths, int64_t start) {
      const Arrays<int> narrow(lengths, start);
      const Arrays<size_t> wide(lengths, start);
      const warpfit::plan plan(wide.view());
      folds_match_a_loop<float, float>(narrow, narrow.view(), start % 2);
      folds_match_a_loop<Affine<unsigned>, Affine<unsigned>>(wide, plan, 0);
      folds_match_a_loop<unsigned char, unsigned char>(narrow, narrow.view(), 0);
      folds_match_a_loop<unsigned, Affine<unsigned, 1>>(narrow, narrow.view(), 0);
      separate_arrays_work_in_place(narrow);
    });
  });
}
