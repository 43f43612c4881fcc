// These tests are plain programs, so that compute-sanitizer and warpfit check can run them as they are.
// The one argument is the largest size to try.
#pragma once

#include <warpfit/warpfit.cuh>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

using std::int64_t;

inline int failures = 0;
inline std::string context;
inline int64_t largest = 10'000'000;
inline std::mt19937_64 random_bits(2026);

inline int64_t random_below(int64_t limit) { return static_cast<int64_t>(random_bits() % limit); }

inline void expect(bool holds, const std::string& what) {
  if (!holds && ++failures <= 20) std::printf("FAILED: %s (%s)\n", what.c_str(), context.c_str());
}

inline void must(cudaError_t code) { warpfit::detail::check(code, "run the test"); }

template <class T>
void expect_equal(const std::vector<T>& actual, const std::vector<T>& expected, const std::string& what) {
  const auto place = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  expect(place.first == actual.end() && place.second == expected.end(),
         what + " differs at " + std::to_string(place.first - actual.begin()));
}

template <class Call>
void expect_error(const std::string& words, Call call) {
  try {
    call();
    expect(false, "no error that says: " + words);
  } catch (const warpfit::error& error) {
    expect(std::string(error.what()).find(words) != std::string::npos, error.what());
  }
}

// Exactly as long as its content, so that checkers see any overrun.
template <class T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& content) : host_(content) {
    void* memory = nullptr;
    must(cudaMalloc(&memory, std::max<size_t>(bytes(), 1)));
    memory_.reset(memory, cudaFree);
    must(cudaMemcpy(memory, content.data(), bytes(), cudaMemcpyHostToDevice));
  }

  T* data() const { return static_cast<T*>(memory_.get()); }

  const std::vector<T>& read() {
    must(cudaMemcpy(host_.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    return host_;
  }

 private:
  size_t bytes() const { return host_.size() * sizeof(T); }

  std::vector<T> host_;
  std::shared_ptr<void> memory_;
};

// x -> scale * x + shift. Composing these is exact, and does not commute. It has no default constructor.
template <class Word, int Spare = 0>
struct alignas(Spare == 0 ? 2 * sizeof(Word) : sizeof(Word)) Affine {
  __host__ __device__ explicit Affine(std::uint64_t bits)
      : words{static_cast<Word>(bits | 1), static_cast<Word>(bits >> 20)} {}

  __host__ __device__ friend Affine operator+(Affine first, const Affine& then) {
    first.words[0] = static_cast<Word>(1U * first.words[0] * then.words[0]);
    first.words[1] = static_cast<Word>(1U * first.words[1] * then.words[0] + then.words[1]);
    return first;
  }
  friend bool operator==(const Affine& a, const Affine& b) { return memcmp(&a, &b, sizeof(a)) == 0; }

  Word words[2 + Spare];
};

struct Add {
  template <class T>
  __host__ __device__ T operator()(const T& a, const T& b) const {
    return static_cast<T>(a + b);
  }
};

// Floats are small whole numbers, whose sums are exact in any order.
template <class T>
std::vector<T> random_values(int64_t count) {
  std::vector<T> values;
  values.reserve(count);
  while (static_cast<int64_t>(values.size()) < count) {
    if constexpr (std::is_floating_point_v<T>) {
      values.push_back(static_cast<T>(random_below(15) - 7));
    } else {
      values.push_back(static_cast<T>(random_bits()));
    }
  }
  return values;
}

template <class Tests>
int run_tests(int count, char** words, Tests tests) {
  constexpr int skipped = 77;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return std::puts("needs a GPU"), skipped;
  if (count > 1) largest = std::stoll(words[1]);
  try {
    tests();
    must(cudaDeviceSynchronize());
  } catch (const std::exception& error) {
    expect(false, error.what());
  }
  std::printf("%s: %d failures\n", words[0], failures);
  return failures == 0 ? 0 : 1;
}
