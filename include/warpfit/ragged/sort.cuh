#pragma once

#include "../sort/merge.cuh"
#include "../sort/orders.cuh"
#include "../sort/radix.cuh"

namespace warpfit {
namespace detail {

// The job of sorting, as short_arrays.cuh describes one.
template <class Offsets, class Order, class Keys, class Values, bool SortsPieces>
struct sort_job {
  using order_type = Order;
  using item = typename Order::item;
  using cargo = std::conditional_t<Values::bytes == 0, nothing, pack<typename Values::type, 1>>;
  static constexpr bool sorts_pieces = SortsPieces;
  static constexpr int binning_threads = tuning::binning_threads;

  __device__ static bool starts_in_spare(int pieces) { return merge_passes(pieces) % 2 == 1; }
  __device__ static int slots_for(int) { return 1; }
  __device__ static int places_of(int length) { return length; }

  template <int Tiny>
  __device__ void meet(const stretch& own, int64_t, int) {
    sort_tiny<Tiny>(*this, own, [&](int place, const item& sorted, const cargo& carried) {
      store(own, place, sorted, carried);
    });
  }

  __device__ item load(const stretch& own, int rank) const {
    return order.make(indexed(keys.in, offsets, own.array)[own.begin + rank], rank);
  }
  __device__ void fetch(const stretch& own, int rank, cargo& value) const {
    value.set(0, indexed(values.in, offsets, own.array)[own.begin + rank]);
  }
  __device__ void store(const stretch& own, int place, const item& sorted, const cargo& value) const {
    const bool is_spare = sorts_pieces && own.goes_to_spare;
    keys.side(is_spare, offsets, own.array)[own.begin + place] = order.key_of(sorted);
    if constexpr (Values::bytes != 0)
      values.side(is_spare, offsets, own.array)[own.begin + place] = value.items[0];
  }

  Offsets offsets;
  Order order;
  Keys keys;
  Values values;
};

struct by_operator {
  template <class Key>
  __device__ bool operator()(const Key& a, const Key& b) const {
    return way == descending ? b < a : a < b;
  }

  direction way;
};

// Chooses between radix and merge sort for long arrays, and lays out the temporary memory.
template <class Block, class Offsets, class Keys, class Values, class Given>
class sorter {
  using key = typename Keys::type;
  static constexpr bool is_direction = std::is_same_v<Given, direction>;
  static constexpr bool uses_radix = is_direction && has_ordered_bits<key>;
  using less_type = std::conditional_t<is_direction, by_operator, Given>;
  using order_type =
      std::conditional_t<uses_radix, by_bits<key, std::conditional_t<Values::bytes == 0, void, unsigned>>,
                         by_comparator<key, less_type>>;
  using shape = network_shape<order_type>;
  using tables = radix_tables<key, Offsets>;
  using count_type = typename tables::count_type;
  static constexpr int counters = bins<Offsets, shape>::counter_count;

 public:
  explicit sorter(const ragged<Offsets>& arrays)
      : all_(arrays, shape::capacity,
             uses_radix ? radix_piece<Block, Keys, Values>(arrays.total) : shape::capacity) {}

  std::size_t room() const {
    return scratch::room_for<count_type>(zeros()) + all_.room() +
           scratch::room_for<std::uint64_t>(chain_words()) + scratch::room_for<key>(spare_count()) +
           scratch::room_for<typename Values::type>(spare_values());
  }

  void run(Keys keys, Values values, const Given& given, const execution& where) {
    if (all_.count == 0) return;
    scratch memory(where, room());
    auto* const cleared = memory.take<count_type>(zeros());
    check(cudaMemsetAsync(cleared, 0, zeros() * sizeof(count_type), where.stream), "clear temporary memory");
    all_.take(memory, reinterpret_cast<unsigned*>(cleared));
    keys.spare = memory.take<key>(spare_count());
    values.spare = memory.take<typename Values::type>(spare_values());

    using job = sort_job<Offsets, order_type, Keys, Values, !uses_radix>;
    if constexpr (uses_radix) {
      const order_type order(given);
      sort_short_arrays(all_, job{all_.offsets, order, keys, values}, where.stream);
      const tables own{all_.counters + counters, all_.counters + counters + tables::passes,
                       cleared + counters + 2 * tables::passes, memory.take<std::uint64_t>(chain_words())};
      if (all_.most_long() != 0)
        radix_sort<Block>(all_, own, ordered_bits<key>(given), keys, values, where.stream);
    } else {
      const less_type less{given};
      sort_short_arrays(all_, job{all_.offsets, {less}, keys, values}, where.stream);
      merge_sort(all_, less, keys, values, where.stream);
    }
  }

 private:
  int64_t zeros() const {
    return counters + (uses_radix ? tables::passes * (2 + all_.most_long() * radix) : 0);
  }
  int64_t chain_words() const { return uses_radix ? all_.most_pieces() * radix : 0; }
  int64_t spare_count() const { return all_.most_long() == 0 ? 0 : all_.total; }
  int64_t spare_values() const { return Values::bytes == 0 ? 0 : spare_count(); }

  bins<Offsets, shape> all_;
};

template <class In, class Out>
auto buffers_of(In in, Out out) {
  return buffers<decltype(unwrap(in)), decltype(unwrap(out))>{unwrap(in), unwrap(out)};
}

// Tells a direction or a comparator from the arguments that may stand in its place.
template <class Order>
using if_order =
    std::enable_if_t<!std::is_convertible_v<Order, execution> && !std::is_integral_v<Order>, int>;

}  // namespace detail

// Sorts each array by itself, stably, and moves each value with its key. `order` is `ascending`, `descending`
// or a comparator. An output may be its input.
template <class Offsets, class KeysIn, class KeysOut, class ValuesIn, class ValuesOut, class Order,
          detail::if_order<Order> = 0>
void sort(const ragged<Offsets>& arrays, KeysIn keys_in, KeysOut keys_out, ValuesIn values_in,
          ValuesOut values_out, Order order, execution where = {}) {
  auto keys = detail::buffers_of(keys_in, keys_out);
  auto values = detail::buffers_of(values_in, values_out);
  detail::with_tuning([&](auto table) {
    detail::sorter<typename decltype(table)::radix_sort, Offsets, decltype(keys), decltype(values), Order>(
        arrays)
        .run(keys, values, order, where);
  });
}

template <class Offsets, class KeysIn, class KeysOut, class ValuesIn, class ValuesOut,
          detail::if_order<ValuesOut> = 0>
void sort(const ragged<Offsets>& arrays, KeysIn keys_in, KeysOut keys_out, ValuesIn values_in,
          ValuesOut values_out, execution where = {}) {
  warpfit::sort(arrays, keys_in, keys_out, values_in, values_out, ascending, where);
}

template <class Offsets, class In, class Out, class Order, detail::if_order<Order> = 0>
void sort(const ragged<Offsets>& arrays, In in, Out out, Order order, execution where = {}) {
  detail::nothing* const none = nullptr;
  warpfit::sort(arrays, in, out, none, none, order, where);
}

template <class Offsets, class In, class Out>
void sort(const ragged<Offsets>& arrays, In in, Out out, execution where = {}) {
  warpfit::sort(arrays, in, out, ascending, where);
}

// Enough temporary memory to sort these arrays on the current device, in any order.
template <class Key, class Value = detail::nothing, class Offsets>
std::size_t sort_scratch_bytes(const ragged<Offsets>& arrays) {
  using namespace detail;
  using keys = buffers<Key*, Key*>;
  using values = buffers<Value*, Value*>;
  return with_tuning([&](auto table) {
    using block = typename decltype(table)::radix_sort;
    return std::max(sorter<block, Offsets, keys, values, direction>(arrays).room(),
                    sorter<block, Offsets, keys, values, by_operator>(arrays).room());
  });
}

}  // namespace warpfit
