// The buffers of a --launch line. This is compiled into the user's program, by the user's nvcc.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "npy.hpp"

namespace warpfit::buffers {

[[noreturn]] inline void refuse(const std::string& message) {
  std::fprintf(stderr, "warpfit: %s\n", message.c_str());
  std::exit(2);
}

template <class... Values>
auto pick(const char* index, Values... values) {
  using Common = std::common_type_t<Values...>;
  const Common all[] = {static_cast<Common>(values)...};
  return all[std::atoi(index)];
}

// For results: the content is undefined.
template <class T>
T* output(long long count) {
  T* buffer = nullptr;
  if (count < 0 || static_cast<unsigned long long>(count) > SIZE_MAX / sizeof(T)) {
    refuse("a buffer cannot have " + std::to_string(count) + " elements");
  }
  if (const cudaError_t error = cudaMalloc(&buffer, count * sizeof(T)); error != cudaSuccess) {
    refuse("cannot allocate " + std::to_string(count * sizeof(T)) + " bytes: " + cudaGetErrorString(error));
  }
  return buffer;
}

template <class T>
T* zeros(long long count) {
  T* buffer = output<T>(count);
  cudaMemset(buffer, 0, count * sizeof(T));
  return buffer;
}

template <class T, class Make>
T* generate(long long count, Make make) {
  T* buffer = output<T>(count);
  const long long piece = std::min<long long>(count, 1 + (4 << 20) / sizeof(T));
  std::vector<unsigned char> staging(piece * sizeof(T));
  T* values = reinterpret_cast<T*>(staging.data());
  for (long long first = 0; first < count; first += piece) {
    const long long length = std::min(piece, count - first);
    for (long long index = 0; index < length; ++index) values[index] = make(first + index);
    cudaMemcpy(buffer + first, values, length * sizeof(T), cudaMemcpyHostToDevice);
  }
  return buffer;
}

template <class T>
T* iota(long long count) {
  return generate<T>(count, [](long long index) { return static_cast<T>(index); });
}

// In [0, 1), and the same in every run. Knuth's MMIX generator, of which the high bits are good.
inline double next_fraction() {
  static std::uint64_t state = 0;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return static_cast<double>(state >> 40) / (1 << 24);
}

// In [low, high).
template <class T>
T* random(long long count, double low, double high) {
  return generate<T>(count, [=](long long) {
    const double offset = (high - low) * next_fraction();
    return static_cast<T>(
        low + (std::is_integral_v<T> ? static_cast<double>(static_cast<long long>(offset)) : offset));
  });
}

// Floats in [0, 1), bytes of any value, other integers in [0, 100). A struct is filled like its field x, or
// with floats.
template <class T>
T* random(long long count) {
  if constexpr (std::is_integral_v<T>) {
    return random<T>(count, 0, std::is_same_v<T, bool> ? 2 : std::is_same_v<T, unsigned char> ? 256 : 100);
  } else if constexpr (std::is_convertible_v<double, T>) {
    return random<T>(count, 0, 1);
  } else {
    using Field = typename npy::Part<T>::Type;
    using Part = std::conditional_t<std::is_arithmetic_v<Field>, Field, float>;
    static_assert(sizeof(T) % sizeof(Part) == 0, "random cannot fill this type: use load or zeros");
    return reinterpret_cast<T*>(random<Part>(count * static_cast<long long>(sizeof(T) / sizeof(Part))));
  }
}

// An array from a file, which becomes the pointer that the kernel takes.
struct Loaded {
  std::string path;

  template <class T>
  operator T*() const {
    using Value = std::conditional_t<std::is_void_v<T>, char, std::remove_cv_t<T>>;
    const npy::Array array = npy::read(path);
    if (!array.problem.empty()) refuse(path + " " + array.problem);
    // NumPy has no bfloat16, and its half would pass for one.
    const std::string name = typeid(Value).name();
    const bool is_other_half = name.find("__half") != std::string::npos
                                   ? array.type != "f2"
                                   : name.find("bfloat16") != std::string::npos && array.type == "f2";
    if (!std::is_void_v<T> && (is_other_half || !npy::holds<Value>(array.type))) {
      refuse(path + " holds " + array.type +
             ", which is not the type that the kernel takes. Convert it with astype");
    }
    char* buffer = output<char>(static_cast<long long>(array.bytes.size()));
    cudaMemcpy(buffer, array.bytes.data(), array.bytes.size(), cudaMemcpyHostToDevice);
    return reinterpret_cast<Value*>(buffer);
  }
};

inline Loaded load(const char* path) { return {path}; }

// For kernels that deduce their type from the pointer.
template <class T>
T* load(const char* path) {
  return load(path);
}

}  // namespace warpfit::buffers
