#pragma once

#include <cuda/atomic>

#include "../sort/buffers.cuh"
#include "../sort/orders.cuh"
#include "../sort/short_arrays.cuh"
#include "../sort/shortlist.cuh"

namespace warpfit {
namespace detail {

// Short arrays are sorted whole, as short_arrays.cuh describes, and only their first k are stored.
template <class Offsets, class Order, class In, class Values, class Ranks>
struct top_k_job {
  using order_type = Order;
  using item = typename Order::item;
  using cargo = nothing;
  using rank_type = result_of<Ranks, int64_t>;
  static constexpr bool sorts_pieces = false;
  static constexpr int binning_threads = tuning::top_k_binning_threads;
  static constexpr std::uint64_t longest = std::numeric_limits<rank_type>::max();

  __device__ static int slots_for(int pieces) { return pieces == 1 ? 0 : pieces; }

  // A sector that two kernels share is read back from DRAM in between, so the one that sorts fills its last.
  __device__ static int places_of(int length) { return (length + 7) & -8; }

  // Finishes tiny arrays, and fills the slots that others are too short for. The warp writes its arrays'
  // slots in rows, as a thread that wrote its own would touch a sector with each.
  template <int Tiny>
  __device__ void meet(const stretch& own, int64_t length, int count) {
    static_assert(Tiny % 8 == 0, "sorting visits the places of whole threads");
    __shared__ item staged[binning_threads][Tiny + 1];
    if (length > longest) fail("the type of top_k's ranks holds each array's length", true);
    if (__all_sync(all_lanes, length > Tiny && places_of(own.length) >= k)) return;
    sort_tiny<Tiny>(*this, own,
                    [&](int place, const item& sorted, cargo) { staged[threadIdx.x][place] = sorted; });
    __syncwarp();
    const int first = own.array - lane_index();
    const int slots = clamp(count - first, 0, warp_size) * k;
    // Exact for all slots of a warp.
    const unsigned reciprocal = (1U << 31) / k + 1;
#pragma unroll 4
    for (int row = 0; row < slots; row += warp_size) {
      const int slot = row + lane_index();
      const int lane = __umulhi(2 * slot, reciprocal);
      const int place = slot - lane * k;
      const int filled = __shfl_sync(all_lanes, int{own.length}, lane);
      if (slot >= slots || (filled > Tiny && place < places_of(filled))) continue;
      write(int64_t{first} * k + slot, place < filled,
            staged[threadIdx.x - lane_index() + lane][min(place, Tiny)]);
    }
  }

  __device__ item load(const stretch& own, int rank) const {
    return order.make(indexed(in, offsets, own.array)[own.begin + rank], rank);
  }
  __device__ void store(const stretch& own, int place, const item& sorted, const cargo& = {}) const {
    if (place < k) write(int64_t{own.array} * k + place, place < own.length, sorted);
  }

  // Reads `sorted` only if it exists.
  __device__ void write(int64_t slot, bool exists, const item& sorted) const {
    using key_type = typename Order::key_type;
    const key_type lowest = std::is_same_v<key_type, bool> ? key_type{} : order.key_of(order.padding());
    values[slot] = exists ? order.key_of(sorted) : lowest;
    ranks[slot] = exists ? static_cast<rank_type>(order.rank_of(sorted)) : static_cast<rank_type>(-1);
  }

  Offsets offsets;
  Order order;
  In in;
  Values values;
  Ranks ranks;
  int k;
};

// True for the last of `expected` blocks, which then sees what all of them wrote. Is a barrier.
__device__ inline bool arrives_last(unsigned& counter, unsigned expected) {
  __syncthreads();
  return __syncthreads_or(threadIdx.x == 0 &&
                          cuda::atomic_ref<unsigned, cuda::thread_scope_device>(counter).fetch_add(
                              1, cuda::memory_order_acq_rel) == expected - 1);
}

// A block finds the best of a piece. Of each 32 pieces, the last to finish finds the best of theirs, and so
// on up.
template <class Block, class Bins, class Job>
__global__ __launch_bounds__(Block::threads,
                             blocks_an_sm<Block>) void top_k_kernel(Bins all, Job job,
                                                                    typename Job::item* partial,
                                                                    unsigned* arrivals) {
  using list = shortlist<Block, typename Job::order_type>;
  constexpr int fan_in = 32;
  const int k = job.k;
  wait_for_previous_kernel();
  for (int64_t next = blockIdx.x; next < all.piece_count(); next += gridDim.x) {
    const piece part = all.pieces[next];
    const auto keys = indexed(job.in, all.offsets, part.array) + all.start_of(part);
    const int64_t first_rank = all.start_of(part) - part.begin;
    const auto* best = list::first_of(all.size_of(part), k, [&](int place, int further) {
      return job.order.make((keys + place)[further], first_rank + place + further);
    });

    const int pieces = part.length <= all.piece_size ? 1 : all.pieces_in(part.length);
    int64_t node = part.index;
    for (int64_t stride = 1; stride < pieces && best != nullptr; stride *= fan_in) {
      const int64_t own = part.slot + node;
      node &= -(stride * fan_in);
      const int count = clamp(divide_up(pieces - node, stride), 0, fan_in);
      if (count == 1) continue;
      for (int place = threadIdx.x; place < k; place += Block::threads)
        partial[own * k + place] = best[place];
      best = nullptr;
      // No other group, at any level, has the same second piece.
      if (!arrives_last(arrivals[part.slot + node + stride], count)) break;
      // The best of each come first, which gives a tight limit at once.
      best = list::first_of(fan_in * k, k, [&](unsigned place, unsigned further) {
        const int member = (place + further) % fan_in;
        return member < count ? partial[(part.slot + node + member * stride) * k + (place + further) / fan_in]
                              : job.order.padding();
      });
    }
    for (int place = threadIdx.x; place < k && best != nullptr; place += Block::threads)
      job.write(int64_t{part.array} * k + place, true, best[place]);
  }
}

template <class Block, class Offsets, class Order>
class top_k_finder {
  using list = shortlist<Block, Order>;
  using bins_type = bins<Offsets, network_shape<Order>>;
  using item = typename Order::item;
  static_assert(list::most_k <= network_shape<Order>::capacity);

 public:
  // Longer pieces sort less often, but there must be enough to fill the GPU.
  top_k_finder(const ragged<Offsets>& arrays, int k)
      : all_(arrays, std::min(2 * list::capacity, network_shape<Order>::capacity),
             list::batch * clamp(arrays.total / tuning::top_k_elements_in_flight,
                                 tuning::least_batches_a_piece, tuning::most_batches_a_piece)),
        k_(k) {}

  std::size_t room() const {
    return scratch::room_for<unsigned>(zeros()) + all_.room() + scratch::room_for<item>(most_slots() * k_);
  }

  template <class Job>
  void run(const Job& job, const execution& where) {
    scratch memory(where, room());
    auto* const cleared = memory.take<unsigned>(zeros());
    check(cudaMemsetAsync(cleared, 0, zeros() * sizeof(unsigned), where.stream), "clear temporary memory");
    all_.take(memory, cleared);
    sort_short_arrays(all_, job, where.stream);
    if (all_.most_long() == 0) return;
    const auto kernel = top_k_kernel<Block, bins_type, Job>;
    launch(kernel, strided(kernel, Block::threads, all_.most_pieces(), tuning::top_k_waves), where.stream,
           all_, job, memory.take<item>(most_slots() * k_), cleared + bins_type::counter_count);
  }

 private:
  int64_t most_slots() const { return all_.most_longer_than(all_.piece_size) + all_.total / all_.piece_size; }
  int64_t zeros() const { return bins_type::counter_count + most_slots(); }

  bins_type all_;
  int k_;
};

// Calls use(finder) with the smallest block whose list holds 2k.
template <class Order, class Offsets, class Count, class Use>
auto with_finder(const ragged<Offsets>& arrays, Count count, Use use) {
  const auto k = static_cast<int>(checked_size(count, "k", shortlist<tuning::large_top_k, Order>::most_k));
  if (k <= shortlist<tuning::small_top_k, Order>::most_k)
    return use(top_k_finder<tuning::small_top_k, Offsets, Order>(arrays, k));
  if (k <= shortlist<tuning::middle_top_k, Order>::most_k)
    return use(top_k_finder<tuning::middle_top_k, Offsets, Order>(arrays, k));
  return use(top_k_finder<tuning::large_top_k, Offsets, Order>(arrays, k));
}

}  // namespace detail

// Gives each array k slots of `values` and of `ranks`: its largest elements in the order of a descending
// sort, and where they lie in it. Slots that it is too short for get the lowest value, and the rank -1.
template <class Offsets, class In, class Count, class Values, class Ranks>
void top_k(const ragged<Offsets>& arrays, In in, Count k, Values values, Ranks ranks, execution where = {}) {
  using namespace detail;
  using rank =
      std::conditional_t<sizeof(result_of<Ranks, int64_t>) <= sizeof(unsigned), unsigned, count_of<Offsets>>;
  using order = by_bits<typename data_traits<In>::value_type, rank>;
  const top_k_job<Offsets, order, decltype(unwrap(in)), decltype(unwrap(values)), decltype(unwrap(ranks))>
      job{arrays.offsets, order(descending), unwrap(in), unwrap(values), unwrap(ranks), static_cast<int>(k)};
  with_finder<order>(arrays, k, [&](auto finder) {
    if (arrays.count != 0 && k != 0) finder.run(job, where);
  });
}

// Enough temporary memory for top_k on these arrays, with ranks of any type.
template <class Key, class Offsets, class Count>
std::size_t top_k_scratch_bytes(const ragged<Offsets>& arrays, Count k) {
  using namespace detail;
  const auto room = [](auto finder) { return finder.room(); };
  return std::max(with_finder<by_bits<Key, unsigned>>(arrays, k, room),
                  with_finder<by_bits<Key, count_of<Offsets>>>(arrays, k, room));
}

}  // namespace warpfit
