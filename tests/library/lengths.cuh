#pragma once

#include <functional>
#include <numeric>

#include "harness.cuh"

// Arrays on the host and on the device.
template <class Offset>
struct Arrays {
  Arrays(const std::vector<int64_t>& lengths, int64_t start)
      : count(static_cast<int>(lengths.size())), offsets(offsets_of(lengths, start)), buffer(offsets) {}

  warpfit::ragged<Offset*> view() const { return {buffer.data(), count, offsets.back() - offsets.front()}; }
  int64_t end() const { return offsets.back(); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int array = 0; array < count; ++array) {
      for (Offset index = offsets[array]; index < offsets[array + 1]; ++index)
        visit(array, index - offsets[array], index);
    }
  }

  static std::vector<Offset> offsets_of(const std::vector<int64_t>& lengths, int64_t start) {
    std::vector<Offset> all{static_cast<Offset>(start)};
    for (const int64_t length : lengths) all.push_back(static_cast<Offset>(all.back() + length));
    return all;
  }

  int count;
  std::vector<Offset> offsets;
  Buffer<Offset> buffer;
};

inline std::vector<int64_t> lengths_up_to(int64_t total, const std::function<int64_t()>& draw) {
  std::vector<int64_t> lengths;
  for (; total > 0; total -= lengths.back()) lengths.push_back(std::min(total, draw()));
  return lengths;
}

// Runs of empty arrays, too long for a block to walk: first, last and between.
inline std::vector<int64_t> with_crowds(std::vector<int64_t> lengths) {
  for (const size_t place : {lengths.size(), lengths.size() / 2, size_t{1}, size_t{0}})
    lengths.insert(lengths.begin() + place, warpfit::tuning::crowd + random_below(warpfit::tuning::crowd), 0);
  return lengths;
}

// Calls test(lengths, the first offset) for each kind of lengths.
template <class Test>
void for_all_lengths(Test test) {
  const int64_t middling = std::min<int64_t>(largest, 400'000);
  const int64_t piece = warpfit::tuning::longest_piece;
  const std::pair<const char*, std::vector<int64_t>> kinds[] = {
      {"no arrays", {}},
      {"only empty ones", {0, 0, 0}},
      {"only a crowd", with_crowds({0})},
      {"one element", {1}},
      {"one array", {largest}},
      {"0 to 8", lengths_up_to(largest, [] { return random_below(9); })},
      {"ones", lengths_up_to(middling, [] { return 1; })},
      {"mostly empty", lengths_up_to(middling / 4, [] { return random_below(7) == 0; })},
      {"1 to 200", lengths_up_to(middling, [] { return 1 + random_below(200); })},
      {"near powers of two",
       lengths_up_to(middling, [] { return (4 << random_below(12)) + random_below(3) - 1; })},
      {"on tile edges", lengths_up_to(middling, [] { return 1024 * random_below(6); })},
      {"every scale",
       lengths_up_to(largest, [] { return random_below(1 + (largest / 2 >> random_below(24))); })},
      {"a block each", {700, piece + 1, 0, 1, 2, 7, piece, 5, 2 * piece + 9, 300}},
      {"crowds", with_crowds(lengths_up_to(middling, [] { return 1 + random_below(3000); }))}};
  for (const auto& [name, lengths] : kinds) {
    for (const int64_t start : {int64_t{0}, 1 + random_below(3000)}) {
      context = std::string(name) + ", from " + std::to_string(start);
      test(lengths, start);
    }
  }
}

// Pointers to each array, for data that is laid out like `offsets` but in reverse order of the arrays.
template <class T, class Offset>
struct Separated {
  Separated(const Arrays<Offset>& arrays, const std::vector<T>& values)
      : arrays(arrays), buffer(reorder(values, true)), pointers(starts()) {}

  warpfit::separate<T> view() const { return warpfit::separate(pointers.data()); }
  std::vector<T> read() { return reorder(buffer.read(), false); }

  int64_t start_of(int array) const { return arrays.offsets[0] + arrays.end() - arrays.offsets[array + 1]; }

  std::vector<T> reorder(const std::vector<T>& from, bool separates) const {
    std::vector<T> to = from;
    arrays.for_each([&](int array, int64_t rank, int64_t index) {
      const int64_t apart = start_of(array) + rank;
      to[separates ? apart : index] = from[separates ? index : apart];
    });
    return to;
  }

  std::vector<T*> starts() const {
    std::vector<T*> all;
    for (int array = 0; array < arrays.count; ++array) all.push_back(buffer.data() + start_of(array));
    return all;
  }

  const Arrays<Offset>& arrays;
  Buffer<T> buffer;
  Buffer<T*> pointers;
};
