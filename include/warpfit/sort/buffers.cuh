#pragma once

#include "../ragged/arrays.cuh"

namespace warpfit::detail {

// Stands for the values of a sort that has none.
struct nothing {};

// What the elements of `array` are found in by their index.
template <class Data, class Offsets>
__device__ auto indexed(const Data& data, const Offsets& offsets, int array) {
  if constexpr (is_separate<Data>) {
    return data.pointers[array] - offsets[array];
  } else {
    return data;
  }
}

// The keys of a sort, or its values. Long arrays move back and forth between the output and a spare.
template <class In, class Out>
struct buffers {
  static_assert(std::is_pointer_v<Out> || is_separate<Out>,
                "sort writes to pointers, device vectors or separate arrays");
  using type = typename data_traits<Out>::value_type;
  static_assert(std::is_same_v<type, typename data_traits<In>::value_type>,
                "sort's input and output have one type");
  static_assert(std::is_trivially_copyable_v<type> && sizeof(type) <= 64,
                "sort moves trivially copyable elements of up to 64 bytes");
  static constexpr int bytes = std::is_same_v<type, nothing> ? 0 : sizeof(type);

  template <class Offsets>
  __device__ type* side(bool is_spare, const Offsets& offsets, int array) const {
    if constexpr (bytes == 0) {
      return nullptr;
    } else {
      return is_spare ? spare - offsets[0] : indexed(out, offsets, array);
    }
  }

  In in;
  Out out;
  type* spare = nullptr;
};

}  // namespace warpfit::detail
