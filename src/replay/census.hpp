#pragma once

#include "replay/element.hpp"
#include "support/range.hpp"

namespace warpfit {

// What a span's content looks like, for where the kernel's signature does not tell.
struct Census {
  std::uint64_t nonzero_words = 0;
  std::uint64_t varied_words = 0;  // unlike the word before
  std::uint64_t pointers = 0;
  std::uint64_t doubles = 0;
  std::uint64_t float_pairs = 0;
  // These count 32-bit halves.
  std::uint64_t floats = 0;
  std::uint64_t oddities = 0;  // neither a float of ordinary size nor a small integer

  template <class Add, class Least, class Most>
  WARPFIT_HOST_DEVICE void merge(const Census& part, Add add, Least, Most) {
    add(nonzero_words, part.nonzero_words);
    add(varied_words, part.varied_words);
    add(pointers, part.pointers);
    add(doubles, part.doubles);
    add(float_pairs, part.float_pairs);
    add(floats, part.floats);
    add(oddities, part.oddities);
  }
};

WARPFIT_HOST_DEVICE inline bool has_ordinary_size(Format format, std::uint64_t value) {
  const int scale = format.exponent(value) - format.bias();
  return -48 < scale && scale < 48;
}

// `buffers` are sorted: what a word must point into to count as a pointer.
WARPFIT_HOST_DEVICE inline void count_word(const Range& span, std::uint64_t index, const Range* buffers,
                                           int buffer_count, Census& sum) {
  const std::uint64_t word = load_word(span, index);
  sum.varied_words += index > 0 && index < span.bytes / 8 && word != load_word(span, index - 1);
  if (word == 0) return;
  ++sum.nonzero_words;
  sum.pointers += find_range(buffers, buffer_count, word) >= 0;
  sum.doubles += has_ordinary_size({64, 52}, word);
  int floats = 0;
  for (int shift = 0; shift < 64; shift += 32) {
    const auto half = static_cast<std::uint32_t>(word >> shift);
    const bool is_small_integer = half < 1U << 26 || half > ~0U - (1U << 22);
    floats += has_ordinary_size({32, 23}, half);
    sum.oddities += !has_ordinary_size({32, 23}, half) && !is_small_integer;
  }
  sum.floats += floats;
  sum.float_pairs += floats == 2;
}

}  // namespace warpfit
