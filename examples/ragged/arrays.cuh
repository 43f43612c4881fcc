// Arrays of uneven length that lie end to end. Each is to be scaled by a factor of its own.
#pragma once

#include <random>

#include "../common.cuh"

struct Arrays {
  // The arguments are how many arrays there are, and how long one may be.
  Arrays(int argc, char** argv)
      : count(argument(argc, argv, 1, 500, 65'535)), longest(argument(argc, argv, 2, 8000, 30'000)) {
    std::mt19937 bits(1);
    for (int array = 0; array < count; ++array) {
      scales.push_back(1 + array % 7);
      for (int left = 1 + bits() % longest; left > 0; --left) {
        values.push_back(1 + bits() % 1000);
        expected.push_back(values.back() * scales.back());
      }
      offsets.push_back(total());
    }
  }

  int total() const { return static_cast<int>(values.size()); }
  int length(int array) const { return offsets[array + 1] - offsets[array]; }

  int count;
  int longest;
  std::vector<int> offsets{0};
  std::vector<float> scales;
  std::vector<float> values;
  std::vector<float> expected;
};
