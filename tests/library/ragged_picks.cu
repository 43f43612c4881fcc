// The calls that pick elements: top_k, argmax and select.
#include "keys.cuh"

template <class Rank, class Key, class Offset, class View>
void top_k_starts_a_sort(const Arrays<Offset>& arrays, const View& view, const std::vector<Key>& keys,
                         int k) {
  const auto sources = sorted_indices(arrays, keys, StatedOrder{warpfit::descending});
  using limits = std::numeric_limits<Key>;
  std::vector<Key> best(int64_t{arrays.count} * k,
                        limits::has_infinity ? -limits::infinity() : limits::lowest());
  std::vector<Rank> best_ranks(best.size(), -1);
  std::vector<Rank> firsts(arrays.count, -1);
  arrays.for_each([&](int array, int64_t rank, int64_t index) {
    if (rank >= k) return;
    best[int64_t{array} * k + rank] = keys[sources[index]];
    best_ranks[int64_t{array} * k + rank] = static_cast<Rank>(sources[index] - arrays.offsets[array]);
    firsts[array] = best_ranks[int64_t{array} * k];
  });

  const Buffer in(keys);
  Buffer values(std::vector<Key>(best.size(), 77));
  Buffer ranks(std::vector<Rank>(best.size(), -2));
  const size_t bytes = warpfit::top_k_scratch_bytes<Key>(view, k);
  const Buffer memory(std::vector<char>(bytes, 0x55));
  warpfit::top_k(view, in.data(), k, values.data(), ranks.data(), {nullptr, memory.data(), bytes});
  expect_same_bits(values.read(), best, "top " + std::to_string(k));
  expect_equal(ranks.read(), best_ranks, "the ranks of the top " + std::to_string(k));

  Buffer found(std::vector<Rank>(arrays.count, -2));
  warpfit::argmax(view, in.data(), found.data());
  expect_equal(found.read(), firsts, "argmax");
}

// Rising keys all beat the best so far, and equal ones all tie with it.
void top_k_takes_its_worst_cases() {
  context = "worst cases";
  const Arrays<int> arrays({largest / 2, 129, 1024, 1025, 33 * 1024 + 1}, 0);
  std::vector<float> keys(arrays.end(), 1);
  top_k_starts_a_sort<int>(arrays, arrays.view(), keys, 32);
  std::iota(keys.begin(), keys.end(), 0);
  for (const int k : {1, 32, 33, 1024}) top_k_starts_a_sort<int>(arrays, arrays.view(), keys, k);
  expect_error("k is 1025, but must lie between 0 and 1024", [&] {
    warpfit::top_k(arrays.view(), static_cast<float*>(nullptr), 1025, static_cast<float*>(nullptr),
                   static_cast<int*>(nullptr));
  });
}

struct Below {
  __host__ __device__ bool operator()(unsigned value) const { return value < limit; }

  unsigned limit;
};

struct ByPlace {
  __host__ __device__ bool operator()(int array, int64_t rank, Affine<unsigned, 1> value) const {
    return (array + rank + value.words[1]) % 3 != 0;
  }
};

template <class T, class Offset, class View, class Keep>
void select_matches_a_loop(const Arrays<Offset>& arrays, const View& view, Keep keep) {
  const auto in = random_values<T>(arrays.end());
  std::vector<T> kept;
  std::vector<Offset> offsets(arrays.count + 1);
  arrays.for_each([&](int array, int64_t rank, int64_t index) {
    if constexpr (std::is_same_v<Keep, ByPlace>) {
      if (!keep(array, rank, in[index])) return;
    } else if (!keep(in[index])) {
      return;
    }
    kept.push_back(in[index]), ++offsets[array + 1];
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  const Buffer on_in(in);
  Buffer out(random_values<T>(kept.size()));
  Buffer out_offsets(random_values<Offset>(offsets.size()));
  warpfit::select(view, on_in.data(), out.data(), out_offsets.data(), keep);
  expect_equal(out.read(), kept, "select");
  expect_equal(out_offsets.read(), offsets, "the new offsets");

  // The host does not know how many were kept, but the old total bounds it.
  if constexpr (std::is_same_v<T, unsigned>) {
    std::vector<T> sums(arrays.count);
    for (int array = 0; array < arrays.count; ++array)
      sums[array] = std::accumulate(kept.begin() + offsets[array], kept.begin() + offsets[array + 1], 0U);
    Buffer found(random_values<T>(arrays.count));
    warpfit::reduce(warpfit::ragged{out_offsets.data(), arrays.count, view.total}, out.data(), found.data(),
                    Add(), 0);
    expect_equal(found.read(), sums, "sums of what was kept");
  }
}

int main(int count, char** words) {
  return run_tests(count, words, [] {
    largest = std::min<int64_t>(largest, 2'000'000);
    top_k_takes_its_worst_cases();
    for_all_lengths([](const std::vector<int64_t>& lengths, int64_t start) {
      const Arrays<int> narrow(lengths, start);
      const Arrays<size_t> wide(lengths, start);
      const warpfit::plan plan(wide.view());
      // The slots of all arrays together stay near the largest size.
      const auto k_up_to = [&](int most) {
        return 1 +
               static_cast<int>(random_below(std::clamp<int64_t>(4 * largest / (narrow.count + 1), 1, most)));
      };
      if (start == 0) {
        top_k_starts_a_sort<int>(narrow, narrow.view(), random_keys<float>(narrow.end()), k_up_to(32));
        top_k_starts_a_sort<int>(narrow, narrow.view(), random_keys<float>(narrow.end()), k_up_to(1024));
        select_matches_a_loop<Affine<unsigned, 1>>(wide, plan, ByPlace());
      } else {
        top_k_starts_a_sort<int64_t>(wide, plan, random_keys<short>(wide.end()), k_up_to(160));
      }
      const unsigned limits[] = {0, 1U << 26, 1U << 31, ~0U};
      select_matches_a_loop<unsigned>(narrow, narrow.view(), Below{limits[start == 0 ? 2 : random_below(4)]});
    });
  });
}
