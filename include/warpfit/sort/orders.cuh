// An order turns a key and its rank into an item. No two items of an array are equal unless nothing can tell
// them apart, so any way of sorting them is stable. Padding comes after all.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

struct __half;
struct __nv_bfloat16;

namespace warpfit {

enum class direction { ascending, descending };
inline constexpr direction ascending = direction::ascending;
inline constexpr direction descending = direction::descending;

namespace detail {

template <class Key>
inline constexpr int fraction_bits = std::is_same_v<Key, float>           ? 23
                                     : std::is_same_v<Key, double>        ? 52
                                     : std::is_same_v<Key, __half>        ? 10
                                     : std::is_same_v<Key, __nv_bfloat16> ? 7
                                                                          : 0;

template <class Key>
inline constexpr bool has_ordered_bits =
    (std::is_integral_v<Key> && sizeof(Key) <= 8) || fraction_bits<Key> != 0;

// Maps keys one to one to unsigned integers in their order. -0 precedes +0, and every NaN follows infinity.
template <class Key>
class ordered_bits {
  static_assert(has_ordered_bits<Key>, "the keys must be integers or floating-point numbers");

 public:
  using bits = std::conditional_t<sizeof(Key) <= sizeof(unsigned), unsigned, std::uint64_t>;

  __host__ __device__ explicit ordered_bits(direction way) : flip_(way == direction::descending ? all : 0) {}

  __device__ bits encode(Key key) const {
    bits raw = 0;
    memcpy(&raw, &key, sizeof(key));
    if constexpr (is_float) raw = (raw ^ (raw & sign ? all : sign)) - negative_nans;
    if constexpr (!is_float && std::is_signed_v<Key>) raw ^= sign;
    return (raw ^ flip_) & all;
  }

  __device__ Key decode(bits raw) const {
    raw ^= flip_;
    if constexpr (is_float) raw += negative_nans, raw ^= raw & sign ? sign : all;
    if constexpr (!is_float && std::is_signed_v<Key>) raw ^= sign;
    Key key;
    memcpy(static_cast<void*>(&key), &raw, sizeof(key));
    return key;
  }

 private:
  static constexpr bool is_float = fraction_bits<Key> != 0;
  static constexpr bits sign = bits{1} << (8 * sizeof(Key) - 1);
  static constexpr bits all = sign | (sign - 1);
  // They would come first. Subtracting their number wraps them round to the end.
  static constexpr bits negative_nans = (bits{1} << fraction_bits<Key>)-1;

  bits flip_;
};

struct ranked_bits {
  __device__ bool operator<(const ranked_bits& other) const {
    return bits < other.bits || (bits == other.bits && rank < other.rank);
  }

  std::uint64_t bits;
  std::uint64_t rank;
};

// With void for `Rank`, items are keys alone.
template <class Key, class Rank>
struct by_bits : ordered_bits<Key> {
  using key_type = Key;
  using rank_type = Rank;
  using typename ordered_bits<Key>::bits;
  using ordered_bits<Key>::ordered_bits;
  static constexpr bool is_packed = std::is_same_v<bits, unsigned> && std::is_same_v<Rank, unsigned>;
  using item = std::conditional_t<std::is_void_v<Rank>, bits,
                                  std::conditional_t<is_packed, std::uint64_t, ranked_bits>>;
  static constexpr int most_items = 32;  // in a thread

  template <class Given>
  __device__ item make(Key key, [[maybe_unused]] Given rank) const {
    if constexpr (std::is_void_v<Rank>) {
      return this->encode(key);
    } else if constexpr (is_packed) {
      return item{this->encode(key)} << 32 | static_cast<Rank>(rank);
    } else {
      return {this->encode(key), static_cast<Rank>(rank)};
    }
  }

  __host__ __device__ static item padding(const item& = {}) {
    if constexpr (std::is_integral_v<item>) {
      return ~item{0};
    } else {
      return {~bits{0}, ~Rank{0}};
    }
  }

  __device__ static bits bits_of(const item& each) {
    if constexpr (std::is_integral_v<item>) {
      return static_cast<bits>(each >> (is_packed ? 32 : 0));
    } else {
      return static_cast<bits>(each.bits);
    }
  }

  __device__ static auto rank_of(const item& each) {
    if constexpr (std::is_integral_v<item>) {
      return static_cast<unsigned>(each);
    } else {
      return static_cast<Rank>(each.rank);
    }
  }

  __device__ Key key_of(const item& each) const { return this->decode(bits_of(each)); }
  __device__ bool operator()(const item& a, const item& b) const { return a < b; }
};

template <class Key, class Less>
struct by_comparator {
  static_assert(std::is_trivially_copyable_v<Key> && sizeof(Key) <= 64,
                "keys are trivially copyable, and have up to 64 bytes");
  using key_type = Key;
  struct item {
    __device__ item() {}
    __device__ item(const Key& key, unsigned rank) : key(key), rank(rank) {}

    union {
      Key key;
    };
    unsigned rank;
  };
  // Each pair in a thread's network is another copy of the comparator's code.
  static constexpr int most_items = 8;

  __device__ item make(const Key& key, unsigned rank) const { return {key, rank}; }
  // It keeps a real key, so that the comparator sees no other.
  __device__ static item padding(const item& any) { return {any.key, ~0U}; }
  __device__ static unsigned rank_of(const item& each) { return each.rank; }
  __device__ Key key_of(const item& each) const { return each.key; }

  // The later item goes first only if its key is less. Asking that one way keeps every item, whatever `less`
  // says.
  __device__ bool operator()(const item& a, const item& b) {
    const bool in_order = a.rank < b.rank;
    const item earlier = in_order ? a : b;
    const item later = in_order ? b : a;
    return in_order != (later.rank != ~0U && static_cast<bool>(less(later.key, earlier.key)));
  }

  Less less;
};

}  // namespace detail
}  // namespace warpfit
