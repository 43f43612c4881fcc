#pragma once

#include "detail/pack.cuh"
#include "execution.cuh"

namespace warpfit {

// Several inputs of one transform: the operation gets an element of each.
template <class... Inputs>
cuda::std::tuple<Inputs...> inputs(Inputs... each) {
  return {each...};
}

namespace detail {

template <class... Inputs>
auto input_tuple(cuda::std::tuple<Inputs...> all) {
  return cuda::std::apply([](auto... each) { return inputs(unwrap(each)...); }, all);
}

template <class Input>
auto input_tuple(Input only) {
  return inputs(unwrap(only));
}

// One run of a transform's output, and the same run of each input.
template <class Inputs, class Out>
struct strip;

template <class... Ins, class Out>
struct strip<cuda::std::tuple<Ins...>, Out> {
  // Only plain memory is written in vectors. Anything else is fastest with an element a lane.
  static constexpr int length = [] {
    if constexpr (is_plain_memory<Out>) {
      return pack_length(static_cast<int>(std::max({sizeof(value_of<Out>), sizeof(value_of<Ins>)...})));
    } else {
      return 1;
    }
  }();
  static constexpr int bytes_read = length * (sizeof(value_of<Ins>) + ...);
  using values = cuda::std::tuple<pack<value_of<Ins>, length>...>;
  using each_input = std::index_sequence_for<Ins...>;

  template <std::size_t... Each>
  __device__ bool suits(std::index_sequence<Each...>) const {
    return (where.suits(out) && ... && where.suits(cuda::std::get<Each>(in)));
  }

  template <bool Suits, std::size_t... Each>
  __device__ void load(values& into, std::index_sequence<Each...>) const {
    (where.template load<Suits>(cuda::std::get<Each>(in), cuda::std::get<Each>(into)), ...);
  }

  // Stores make(place in the run, an element of each input).
  template <bool Suits, class Make, std::size_t... Each>
  __device__ void store(const values& from, Make make, std::index_sequence<Each...>) const {
    where.template store<Suits>(
        out, [&](int index) { return make(index, cuda::std::get<Each>(from).items[index]...); });
  }

  cuda::std::tuple<Ins...> in;
  Out out;
  run<length> where;
};

// Narrow packs come in greater numbers, to keep as many bytes in flight.
template <class Block, class Strip>
inline constexpr int strips_a_thread = clamp(Block::items* vector_bytes / Strip::bytes_read, 1, 8);

template <class Inputs, class Out>
struct flat_strips {
  using strip_type = strip<Inputs, Out>;

  __device__ strip_type operator[](int64_t index) const {
    return {in, out, {index * strip_type::length - lead, 0, size}};
  }
  int64_t count() const { return divide_up(size + lead, strip_type::length); }

  Inputs in;
  Out out;
  int64_t size;
  int lead = skew<Out>::of(out);
};

template <bool Suits, int Count, class Strips, class Op>
__device__ void transform_strips(const Strips& strips, int64_t first, Op& op) {
  using strip_type = typename Strips::strip_type;
  const typename strip_type::each_input each;
  typename strip_type::values values[Count];
#pragma unroll
  for (int turn = 0; turn < Count; ++turn)
    strips[first + turn * blockDim.x].template load<Suits>(values[turn], each);
#pragma unroll
  for (int turn = 0; turn < Count; ++turn) {
    strips[first + turn * blockDim.x].template store<Suits>(
        values[turn], [&](int, const auto&... elements) { return op(elements...); }, each);
  }
}

template <class Block, class Strips, class Op>
__global__ __launch_bounds__(Block::threads) void transform_kernel(Strips strips, Op op) {
  using strip_type = typename Strips::strip_type;
  constexpr int count = strips_a_thread<Block, strip_type>;
  const int64_t first = int64_t{blockIdx.x} * (count * blockDim.x) + threadIdx.x;
  bool suits = true;
#pragma unroll
  for (int turn = 0; turn < count; ++turn)
    suits &= strips[first + turn * blockDim.x].suits(typename strip_type::each_input());
  if (suits) {
    transform_strips<true, count>(strips, first, op);
  } else {
    transform_strips<false, count>(strips, first, op);
  }
}

template <class Block, class Strips, class Op>
void transform_all(const Strips& strips, Op op, cudaStream_t stream) {
  const auto kernel = transform_kernel<Block, Strips, Op>;
  const int64_t all_threads = divide_up(strips.count(), strips_a_thread<Block, typename Strips::strip_type>);
  const int threads = spread_block(all_threads, Block::threads, fit_of(kernel, Block::threads));
  launch(kernel, {divide_up(all_threads, threads), threads}, stream, strips, op);
}

template <class Block, class Inputs, class Out, class Op>
void transform_flat(Inputs in, Out out, int64_t size, Op op, cudaStream_t stream) {
  if (size != 0) transform_all<Block>(flat_strips<Inputs, Out>{in, out, size}, op, stream);
}

}  // namespace detail

// out[i] = op(in[i]), or op(a[i], b[i], ...) for inputs(a, b, ...). `out` may be one of the inputs.
template <class In, class Out, class Size, class Op, std::enable_if_t<std::is_integral_v<Size>, int> = 0>
void transform(In in, Out out, Size n, Op op, execution where = {}) {
  detail::transform_flat<tuning::transform>(detail::input_tuple(in), detail::unwrap(out),
                                            detail::checked_size(n, "n"), op, where.stream);
}

}  // namespace warpfit
