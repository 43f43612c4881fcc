// Sorts long arrays a byte at a time, from the lowest, each pass in one sweep (Adinets and Merrill's
// Onesweep). A piece learns where its keys go from the pieces before it in the same array.
#pragma once

#include <cuda/atomic>

#include "../detail/thread_scan.cuh"
#include "buffers.cuh"
#include "short_arrays.cuh"

namespace warpfit::detail {

inline constexpr int radix_bits = 8;
inline constexpr int radix = 1 << radix_bits;

template <class Bits>
__device__ unsigned digit_of(Bits bits, int pass) {
  if constexpr (sizeof(Bits) == sizeof(unsigned)) {
    return __byte_perm(bits, 0, 0x4440 + pass);
  } else {
    return static_cast<unsigned>(bits >> pass * radix_bits) % radix;
  }
}

// The lanes that have the same digit. The hardware's own match slows down with each different value.
__device__ inline unsigned lanes_with_digit(unsigned digit) {
  unsigned same[radix_bits];
#pragma unroll
  for (int bit = 0; bit < radix_bits; ++bit) {
    // The compiler would test the bit twice.
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;\n"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
        : "=r"(same[bit])
        : "r"(digit), "r"(1U << bit));
  }
  return (same[0] & same[1] & same[2]) & (same[3] & same[4] & same[5]) & (same[6] & same[7]);
}

// For one digit and one piece: how many keys it has, and later where they end in the array. Each pass has
// higher tags than the one before, so one table serves all.
class digit_chain {
  using word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;
  static constexpr int tag_shift = 56;

 public:
  __device__ digit_chain(std::uint64_t* table, int piece, int pass)
      : own_(table + int64_t{piece} * radix + threadIdx.x),
        count_tag_(std::uint64_t{2U * pass + 1} << tag_shift) {}

  __device__ void post_count(std::uint64_t count) const {
    word(*own_).store(count_tag_ | count, cuda::memory_order_relaxed);
  }
  __device__ void post_end(std::uint64_t end) const {
    word(*own_).store(end_tag() | end, cuda::memory_order_relaxed);
  }

  // Reads several pieces at once, or it would fall ever further behind those that start meanwhile.
  __device__ std::uint64_t find_begin(int earlier_pieces) const {
    constexpr int window = tuning::look_back_window;
    std::uint64_t sum = 0;
    for (int back = 1;;) {
      std::uint64_t seen[window];
#pragma unroll
      for (int turn = 0; turn < window; ++turn)
        seen[turn] = word(*(own_ - int64_t{min(back + turn, earlier_pieces)} * radix))
                         .load(cuda::memory_order_relaxed);
#pragma unroll
      for (int turn = 0; turn < window; ++turn) {
        if (seen[turn] < count_tag_) break;
        sum += seen[turn], ++back;
        if (seen[turn] >= end_tag()) return sum % (std::uint64_t{1} << tag_shift);
      }
    }
  }

 private:
  __device__ std::uint64_t end_tag() const { return count_tag_ + (std::uint64_t{1} << tag_shift); }

  std::uint64_t* own_;
  std::uint64_t count_tag_;
};

template <class Key, class Offsets>
struct radix_tables {
  // Even, so that the last pass writes the output and the first does not.
  static constexpr int passes = sizeof(Key) < 2 ? 2 : sizeof(Key);
  using count_type =
      std::conditional_t<sizeof(count_of<Offsets>) == sizeof(unsigned), unsigned, unsigned long long>;

  __device__ count_type* histogram(int slot) const { return histograms + int64_t{slot} * passes * radix; }

  unsigned* tickets;       // one for each pass, from 0
  unsigned* finished;      // how many pieces each pass has written, from 0
  count_type* histograms;  // one for each long array and pass, from 0
  std::uint64_t* chains;
};

template <int Threads, class Bins, class Tables, class Order, class In>
__global__ __launch_bounds__(Threads) void histogram_kernel(Bins all, Tables tables, Order order, In in) {
  constexpr int passes = Tables::passes;
  constexpr int batch = 8;
  __shared__ unsigned counts[passes * radix];
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int share = divide_up(all.piece_count(), gridDim.x);
  const int end = min(int64_t{all.piece_count()}, int64_t{blockIdx.x + 1} * share);
  for (int index = threadIdx.x; index < passes * radix; index += Threads) counts[index] = 0;
  __syncthreads();
  for (int64_t next = int64_t{blockIdx.x} * share; next < end; ++next) {
    const piece part = all.pieces[next];
    if (threadIdx.x < radix) tables.chains[next * radix + threadIdx.x] = 0;
    const auto keys = indexed(in, all.offsets, part.array) + all.start_of(part);
    const int size = all.size_of(part);
    for (int first = threadIdx.x; first < size; first += batch * Threads) {
      typename Order::bits bits[batch];
#pragma unroll
      for (int row = 0; row < batch; ++row)
        bits[row] = order.encode(keys[min(first + row * Threads, size - 1)]);
#pragma unroll
      for (int row = 0; row < batch; ++row) {
        if (first + row * Threads >= size) break;
#pragma unroll
        for (int pass = 0; pass < passes; ++pass)
          atomicAdd(&counts[pass * radix + digit_of(bits[row], pass)], 1);
      }
    }
    if (next + 1 < end && all.start_of(part) + size < part.begin + part.length) continue;
    __syncthreads();
    for (int index = threadIdx.x; index < passes * radix; index += Threads) {
      if (counts[index] != 0) atomicAdd(tables.histogram(part.slot) + index, counts[index]);
      counts[index] = 0;
    }
    __syncthreads();
  }
}

template <class Block, class Keys, class Values>
inline constexpr int radix_rows = clamp(Block::items * 4 / (std::max(Keys::bytes, 4) + Values::bytes), 1,
                                        Block::items);

// How many rows have no branch between them.
inline constexpr int radix_batch = 4;

// Only an array's last piece may need padding, so a half must be whole batches.
template <class Block, class Keys, class Values>
int radix_piece(int64_t total) {
  constexpr int rows = radix_rows<Block, Keys, Values>;
  constexpr bool can_halve = Values::bytes == 0 && rows % (2 * radix_batch) == 0;
  return Block::threads * (can_halve && total <= tuning::most_elements_in_half_pieces ? rows / 2 : rows);
}

// Plain inputs need no kernel of their own for the first pass.
template <bool ReadsInput, class Buffers, class Offsets>
__device__ auto source_of(const Buffers& data, int pass, const Offsets& offsets, int array) {
  if constexpr (ReadsInput) {
    return indexed(data.in, offsets, array);
  } else if constexpr (std::is_pointer_v<decltype(data.in)>) {
    return pass == 0 ? data.in : data.side(pass % 2 == 1, offsets, array);
  } else {
    return data.side(pass % 2 == 1, offsets, array);
  }
}

template <class Block, bool ReadsInput, class Bins, class Tables, class Order, class Keys, class Values>
__global__ __launch_bounds__(Block::threads, blocks_an_sm<Block>) void radix_kernel(Bins all, Tables tables,
                                                                                    Order order, Keys keys,
                                                                                    Values values, int pass,
                                                                                    int last_pass) {
  using bits_type = typename Order::bits;
  using count_type = typename Tables::count_type;
  constexpr int most_rows = radix_rows<Block, Keys, Values>;
  constexpr int warps = Block::threads / warp_size;
  constexpr int batch = radix_batch;
  constexpr bool has_values = Values::bytes != 0;
  static_assert(Block::threads >= radix);
  __shared__ bits_type sorted_bits[Block::threads * most_rows];
  __shared__ slots<typename Values::type, has_values ? Block::threads * most_rows : 1> sorted_values;
  __shared__ int places[warps][radix];  // first how many keys a warp has of a digit, then where the next goes
  __shared__ count_type shifts[radix];  // from a key's place in the piece to its rank in the array
  __shared__ unsigned ticket;
  __shared__ unsigned written;  // pieces, by this block in this pass
  let_next_kernel_start();
  wait_for_previous_kernel();
  const unsigned piece_count = all.piece_count();
  if (blockIdx.x >= piece_count) return;
  if (threadIdx.x == 0) ticket = atomicAdd(tables.tickets + pass, 1), written = 0;
  const bool has_digit = threadIdx.x < radix;

  while (true) {
    for (int digit = lane_index(); digit < radix; digit += warp_size) places[warp_index()][digit] = 0;
    __syncthreads();
    const unsigned current = ticket;
    if (current >= piece_count) {
      if (pass == last_pass) return;
      // Every piece is with a block that runs, so this wait ends, and it costs less than a launch.
      __syncthreads();
      if (threadIdx.x == 0) {
        cuda::atomic_ref<unsigned, cuda::thread_scope_device> finished(tables.finished[pass]);
        finished.fetch_add(written, cuda::memory_order_release);
        while (finished.load(cuda::memory_order_acquire) != piece_count) continue;
        written = 0;
        ticket = atomicAdd(tables.tickets + pass + 1, 1);
      }
      ++pass;
      continue;
    }
    const piece part = all.pieces[current];
    const int size = all.size_of(part);
    const int rows = min(most_rows, static_cast<int>(divide_up(size, batch * Block::threads)) * batch);
    const int first = warp_index() * rows * warp_size + lane_index();

    // Padding has the highest digit and the last places, so it stays last.
    bits_type bits[most_rows];
    pack<typename Values::type, 1> cargo[most_rows];
    const auto keys_from = source_of<ReadsInput>(keys, pass, all.offsets, part.array) + all.start_of(part);
    const auto values_from = source_of<ReadsInput>(values, pass, all.offsets, part.array);
    const auto load = [&](int row, int place, int further) {
      bits[row] = order.encode((keys_from + place)[further]);
      if constexpr (has_values) cargo[row].set(0, (values_from + all.start_of(part) + place)[further]);
    };
    const bool is_full = size == most_rows * Block::threads;
    if (is_full) {
#pragma unroll
      for (int row = 0; row < most_rows; ++row) load(row, first, row * warp_size);
    } else {
#pragma unroll
      for (int row = 0; row < most_rows; ++row) {
        load(row, min(first + row * warp_size, size - 1), 0);
        if (first + row * warp_size >= size) bits[row] = ~bits_type{0};
      }
    }
#pragma unroll
    for (int row = 0; row < most_rows; ++row) {
      if (row % batch == 0 && row >= rows) break;
      atomicAdd(&places[warp_index()][digit_of(bits[row], pass)], 1);
    }
    __syncthreads();

    // Counting first lets later pieces go on while this one ranks its keys.
    const digit_chain chain(tables.chains, current, pass);
    int count = 0;
    count_type begin = 0;
    if (has_digit) {
#pragma unroll
      for (int warp = 0; warp < warps; ++warp) count += places[warp][threadIdx.x];
      if (part.index != 0) chain.post_count(count);
    }
    if (part.index == 0) {
      begin =
          prefix_sum<Block::threads>(has_digit ? tables.histogram(part.slot)[pass * radix + threadIdx.x] : 0)
              .before;
      if (has_digit) chain.post_end(begin + count);
    }
    const int before = prefix_sum<Block::threads>(count).before;
    if (has_digit) {
      int next = before;
#pragma unroll
      for (int warp = 0; warp < warps; ++warp) {
        const int own = places[warp][threadIdx.x];
        places[warp][threadIdx.x] = next;
        next += own;
      }
    }
    __syncthreads();

#pragma unroll
    for (int row = 0; row < most_rows; ++row) {
      if (row % batch == 0 && row >= rows) break;
      const unsigned digit = digit_of(bits[row], pass);
      const unsigned alike = lanes_with_digit(digit);
      const int place = places[warp_index()][digit] + __popc(alike & lanes_up_to(lane_index()) >> 1);
      __syncwarp();
      if (alike <= lanes_up_to(lane_index())) places[warp_index()][digit] = place + 1;
      __syncwarp();
      sorted_bits[place] = bits[row];
      if constexpr (has_values) sorted_values[place] = cargo[row].items[0];
    }

    if (has_digit) {
      if (part.index != 0)
        chain.post_end((begin = static_cast<count_type>(chain.find_begin(part.index))) + count);
      shifts[threadIdx.x] = begin - before;
    }
    __syncthreads();
    unsigned next_ticket = 0;
    if (threadIdx.x == 0) next_ticket = atomicAdd(tables.tickets + pass, 1);

    auto* const keys_to = keys.side(pass % 2 == 0, all.offsets, part.array) + part.begin;
    auto* const values_to = values.side(pass % 2 == 0, all.offsets, part.array);
    const auto write = [&](int row) {
      const int place = row * Block::threads + threadIdx.x;
      const count_type rank = shifts[digit_of(sorted_bits[place], pass)] + place;
      keys_to[rank] = order.decode(sorted_bits[place]);
      if constexpr (has_values) (values_to + part.begin)[rank] = sorted_values[place];
    };
    if (is_full) {
#pragma unroll
      for (int row = 0; row < most_rows; ++row) write(row);
    } else {
#pragma unroll 4
      for (int row = 0; row * Block::threads + threadIdx.x < size; ++row) write(row);
    }
    if (threadIdx.x == 0) ticket = next_ticket, ++written;
  }
}

template <class Block, class Bins, class Tables, class Order, class Keys, class Values>
void radix_sort(const Bins& all, const Tables& tables, const Order& order, const Keys& keys,
                const Values& values, cudaStream_t stream) {
  const auto count = histogram_kernel<Block::threads, Bins, Tables, Order, decltype(keys.in)>;
  launch(count, strided(count, Block::threads, all.most_pieces(), 1), stream, all, tables, order, keys.in);
  constexpr bool is_plain = std::is_pointer_v<decltype(keys.in)> && std::is_pointer_v<decltype(values.in)>;
  const auto run_passes = [&](auto kernel, int first, int last) {
    launch(kernel, strided(kernel, Block::threads, all.most_pieces(), 1), stream, all, tables, order, keys,
           values, first, last);
  };
  if constexpr (!is_plain) run_passes(radix_kernel<Block, true, Bins, Tables, Order, Keys, Values>, 0, 0);
  run_passes(radix_kernel<Block, false, Bins, Tables, Order, Keys, Values>, is_plain ? 0 : 1,
             Tables::passes - 1);
}

}  // namespace warpfit::detail
