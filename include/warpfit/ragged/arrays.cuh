#pragma once

#include <cassert>
#include <limits>

#include "../detail/pack.cuh"
#include "../error.cuh"

namespace warpfit {

// `count` arrays that lie end to end: array a has the elements from offsets[a] to offsets[a + 1].
// `total` is offsets[count] - offsets[0], or a bound on that. The host needs it to size the grid, as the
// offsets are on the device.
template <class Offsets>
struct ragged {
  using index_type = detail::value_of<Offsets>;
  static_assert(std::is_integral_v<index_type>, "offsets are integers");

  // Leaves room in an int for a block to step past the last array.
  static constexpr int most_arrays = std::numeric_limits<int>::max() - (1 << 16);

  template <class Given, class Count, class Total>
  ragged(Given offsets, Count count, Total total)
      : offsets(detail::unwrap(offsets)),
        count(static_cast<int>(detail::checked_size(count, "the count of arrays", most_arrays))),
        total(detail::checked_size(total, "the total of elements")) {}

  Offsets offsets;
  int count;
  std::int64_t total;
  const int* planned = nullptr;  // set by a plan
};

template <class Given, class Count, class Total>
ragged(Given, Count, Total) -> ragged<decltype(detail::unwrap(std::declval<Given>()))>;

// An input or output whose arrays were allocated one by one: an element is pointers[array][rank].
template <class T>
struct separate {
  explicit separate(T* const* pointers) : pointers(pointers) {}

  T* const* pointers;
};

namespace detail {

// Holds any count of elements that these offsets can span.
template <class Offsets>
using count_of = std::conditional_t<sizeof(value_of<Offsets>) <= sizeof(unsigned), unsigned, std::uint64_t>;

template <class Data>
struct data_traits {
  using value_type = value_of<Data>;
  static constexpr bool is_separate = false;
};

template <class T>
struct data_traits<separate<T>> {
  using value_type = std::remove_cv_t<T>;
  static constexpr bool is_separate = true;
};

template <class Data>
inline constexpr bool is_separate = data_traits<Data>::is_separate;

// The type in which results are accumulated. Some output iterators have none.
template <class Out, class Otherwise, class Own = typename data_traits<Out>::value_type>
using result_of = std::conditional_t<std::is_void_v<Own> || std::is_empty_v<Own>, Otherwise, Own>;

template <class T>
separate<T> unwrap(separate<T> data) {
  return data;
}

template <class Data, class Index>
__device__ decltype(auto) element_of(const Data& data, int array, Index rank, Index index) {
  if constexpr (is_separate<Data>) {
    return data.pointers[array][rank];
  } else {
    return data[index];
  }
}

// Ends the kernel with a failed assertion, whatever NDEBUG says. Only a thread that `reports` prints it.
__device__ inline void fail([[maybe_unused]] const char* message, [[maybe_unused]] bool reports) {
#ifdef __CUDA_ARCH__
  if (reports) __assert_fail(message, __FILE__, __LINE__, "warpfit");
  asm volatile("exit;");
#endif
}

// With too small a total, the grid and the temporary memory would both fall short.
__device__ inline void require_total(int64_t span, int64_t total) {
  if (static_cast<std::uint64_t>(span) > static_cast<std::uint64_t>(total))
    fail("offsets[count] - offsets[0] lies between 0 and total", blockIdx.x == 0 && threadIdx.x == 0);
}

}  // namespace detail
}  // namespace warpfit
