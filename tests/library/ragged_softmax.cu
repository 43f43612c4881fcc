// reduce_transform, and softmax and logsumexp.
#include <cuda_fp16.h>

#include <cmath>

#include "lengths.cuh"

// The initial value is no identity, which shows that it is used once, and first.
template <class In, class Out, class T, class Offset, class View>
void elements_meet_their_results(const Arrays<Offset>& arrays, const View& view, int lead) {
  const auto in = random_values<In>(lead + arrays.end() + 3);
  const T initial = random_values<T>(1)[0];
  const auto map = [] __host__ __device__(In value, const T& result) {
    return static_cast<Out>(value + 3 * result.words[0] + result.words[1]);
  };
  std::vector<T> results(arrays.count, initial);
  arrays.for_each(
      [&](int array, int64_t, int64_t index) { results[array] = results[array] + T(in[lead + index]); });
  std::vector<Out> expected(in.begin(), in.end());
  Buffer out(expected);
  arrays.for_each([&](int array, int64_t, int64_t index) {
    expected[lead + index] = map(in[lead + index], results[array]);
  });

  const Buffer on_in(in);
  const In* source = on_in.data();
  if constexpr (std::is_same_v<In, Out>) source = out.data();
  const size_t bytes = warpfit::scratch_bytes<T>(view);
  const Buffer memory(std::vector<char>(bytes, 0x55));
  warpfit::reduce_transform(
      view, source + lead, out.data() + lead, Add(), initial, map,
      lead == 0 ? warpfit::execution() : warpfit::execution(nullptr, memory.data(), bytes));
  expect_equal(out.read(), expected, "reduce_transform");
}

bool is_near(double actual, double expected, double relative, double absolute) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= relative * std::abs(expected) + absolute;
}

template <class T, class Offset>
void softmax_matches_doubles(const Arrays<Offset>& arrays, const std::vector<T>& in, double relative,
                             double absolute) {
  std::vector<double> peaks(arrays.count, std::numeric_limits<double>::lowest());
  std::vector<long double> sums(arrays.count);
  const auto at = [&](int64_t index) { return static_cast<double>(in[index]); };
  arrays.for_each(
      [&](int array, int64_t, int64_t index) { peaks[array] = std::max(peaks[array], at(index)); });
  arrays.for_each(
      [&](int array, int64_t, int64_t index) { sums[array] += std::exp(at(index) - peaks[array]); });

  Buffer data(in);
  Buffer logarithms(std::vector<T>(arrays.count, 7.0F));
  warpfit::logsumexp(arrays.view(), data.data(), logarithms.data());
  warpfit::softmax(arrays.view(), data.data(), data.data());
  int wrong = 0;
  const auto& shares = data.read();
  arrays.for_each([&](int array, int64_t, int64_t index) {
    wrong += !is_near(static_cast<double>(shares[index]), std::exp(at(index) - peaks[array]) / sums[array],
                      relative, absolute);
  });
  expect(wrong == 0, "softmax");
  wrong = 0;
  const auto& found = logarithms.read();
  for (int array = 0; array < arrays.count; ++array)
    wrong +=
        !is_near(static_cast<double>(found[array]), peaks[array] + std::log(sums[array]), relative, relative);
  expect(wrong == 0, "logsumexp");
}

// Large enough for exp to overflow. Some are masked, and a few spoil their array.
template <class T, class Offset>
std::vector<T> random_logits(const Arrays<Offset>& arrays) {
  std::vector<T> logits(arrays.end(), 0.0F);
  arrays.for_each([&](int array, int64_t rank, int64_t index) {
    const float value = (array % 3 - 1) * 900.0F + random_below(20'000) / 1000.0F;
    logits[index] = array % 50 == 49 && rank == 2 ? NAN : random_below(4) == 0 ? -INFINITY : value;
  });
  return logits;
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    for_all_lengths([](const std::vector<int64_t>& lengths, int64_t start) {
      const Arrays<int> narrow(lengths, start);
      const Arrays<size_t> wide(lengths, start);
      elements_meet_their_results<unsigned, unsigned, Affine<unsigned>>(narrow, narrow.view(), start % 2);
      if (start == 0) {
        softmax_matches_doubles(narrow, random_logits<float>(narrow), 1e-5, 0);
        softmax_matches_doubles(wide, random_logits<double>(wide), 1e-13, 0);
      } else {
        const warpfit::plan plan(wide.view());
        elements_meet_their_results<unsigned char, unsigned, Affine<unsigned, 1>>(wide, plan, 0);
        softmax_matches_doubles(narrow, random_logits<__half>(narrow), 1e-3, 1e-7);
      }
    });
  });
}
