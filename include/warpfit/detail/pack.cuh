// Moves a few consecutive elements at once: as a vector where their address allows, else one by one.
#pragma once

#include <thrust/type_traits/unwrap_contiguous_iterator.h>

#include <cuda/std/iterator>
#include <cuda/std/tuple>
#include <new>
#include <type_traits>

#include "arithmetic.cuh"

namespace warpfit::detail {

template <class Iterator>
using value_of = std::remove_cv_t<typename cuda::std::iterator_traits<Iterator>::value_type>;

// The iterators of device vectors become pointers.
template <class Iterator>
auto unwrap(Iterator iterator) {
  return thrust::try_unwrap_contiguous_iterator(iterator);
}

template <class Iterator>
inline constexpr bool is_plain_memory = false;
template <class T>
inline constexpr bool is_plain_memory<T*> = std::is_trivially_copyable_v<T> && !std::is_volatile_v<T>;

// The fewest elements of this size that make whole vectors, or 1 where those would be many.
constexpr int pack_length(int element_bytes) {
  const int length = vector_bytes / alignment_in(element_bytes, vector_bytes);
  return length * element_bytes <= 3 * vector_bytes ? length : 1;
}

// Its elements start unconstructed, so they need no default constructor.
template <class T, int Length>
struct pack {
  static_assert(std::is_trivially_destructible_v<T>, "use for_each for elements that have a destructor");
  static constexpr int word_bytes = alignment_in(Length * sizeof(T), vector_bytes);
  using word = std::conditional_t<
      word_bytes == 16, uint4,
      std::conditional_t<word_bytes == 8, uint2,
                         std::conditional_t<word_bytes == 4, unsigned,
                                            std::conditional_t<word_bytes == 2, unsigned short, char>>>>;
  static constexpr int word_count = Length * sizeof(T) / word_bytes;

  __device__ pack() {}

  template <class Value>
  __device__ void set(int index, const Value& value) {
    new (items + index) T(static_cast<T>(value));
  }

  __device__ static bool is_aligned(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % word_bytes == 0;
  }

  __device__ void read(const void* address) {
#pragma unroll
    for (int index = 0; index < word_count; ++index) words[index] = static_cast<const word*>(address)[index];
  }

  __device__ void write(void* address) const {
#pragma unroll
    for (int index = 0; index < word_count; ++index) static_cast<word*>(address)[index] = words[index];
  }

  union {
    T items[Length];
    word words[word_count];
  };
};

// `Length` elements from index `start`, of which only those from `begin` to `end` exist.
template <int Length>
struct run {
  __device__ run(int64_t start, int64_t least, int64_t limit)
      : start(start), begin(clamp(least - start, 0, Length)), end(clamp(limit - start, 0, Length)) {}

  // The same from places that count from `origin`, which spares the arithmetic of 64 bits.
  __device__ static run at(int64_t origin, int place, int least, int limit) {
    run made(origin + place, 0, 0);
    made.begin = max(least - place, 0);
    made.end = min(limit - place, Length);
    return made;
  }

  __device__ bool is_whole() const { return begin == 0 && end == Length; }
  __device__ bool has(int index) const { return index >= begin && index < end; }

  // Whether the run can move as vectors, as far as the iterator's kind allows that at all.
  template <class Iterator>
  __device__ bool suits(Iterator data) const {
    if constexpr (is_plain_memory<Iterator>) {
      return is_whole() && pack<value_of<Iterator>, Length>::is_aligned(data + start);
    } else {
      return is_whole();
    }
  }

  // `Suits` promises that suits() holds. Loads with no branch between them are in flight together.
  template <bool Suits, class Iterator>
  __device__ void load(Iterator in, pack<value_of<Iterator>, Length>& into) const {
    if constexpr (Suits && is_plain_memory<Iterator>) {
      into.read(in + start);
    } else if (!Suits && is_plain_memory<Iterator> && suits(in)) {
      load<true>(in, into);
    } else {
#pragma unroll
      for (int index = 0; index < Length; ++index) {
        if (Suits || has(index)) into.set(index, in[start + index]);
      }
    }
  }

  template <bool Suits, class Iterator, class Make>
  __device__ void store(Iterator out, Make make) const {
    if constexpr (Suits && is_plain_memory<Iterator>) {
      pack<value_of<Iterator>, Length> made;
#pragma unroll
      for (int index = 0; index < Length; ++index) made.set(index, make(index));
      made.write(out + start);
    } else if (!Suits && is_plain_memory<Iterator> && suits(out)) {
      store<true>(out, make);
    } else {
#pragma unroll
      for (int index = 0; index < Length; ++index) {
        if (Suits || has(index)) out[start + index] = make(index);
      }
    }
  }

  int64_t start;
  int begin;
  int end;
};

// Starting runs this many elements before `data` makes them start on sectors.
template <class Iterator>
struct skew {
  static constexpr int limit = 1;
  __host__ __device__ static int of(Iterator) { return 0; }
};

template <class T>
struct skew<T*> {
  static constexpr int unit = alignment_in(sizeof(T), sector_bytes);
  static constexpr int limit = sector_bytes / unit;

  __host__ __device__ static int of(T* data) {
    // Modulo 32, the seventh power of an odd number is its inverse.
    constexpr std::uint64_t odd = sizeof(T) / unit % sector_bytes;
    constexpr std::uint64_t inverse = odd * odd * odd * odd * odd * odd * odd;
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(data) / unit * inverse % limit);
  }
};

}  // namespace warpfit::detail
