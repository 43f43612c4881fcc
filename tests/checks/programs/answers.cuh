// For programs whose output is held against what an H100 printed.
#pragma once

#include <cstdint>
#include <cstdio>
#include <vector>

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))

inline void show(const char* call, cudaError_t error) {
  std::printf("%s: %s\n", call, cudaGetErrorName(error));
  cudaGetLastError();
}

// Prints a fingerprint of device memory.
inline void show_words(const char* what, const void* data, size_t count) {
  std::vector<unsigned> words(count);
  const cudaError_t error = cudaMemcpy(words.data(), data, 4 * count, cudaMemcpyDefault);
  std::uint64_t print = 0;
  for (const unsigned word : words) print = (print ^ print >> 29 ^ word) * 0x9e3779b97f4a7c15;
  std::printf("%s: %s %016lx\n", what, cudaGetErrorName(error), print);
}

inline unsigned random_word() {
  static std::uint64_t state = 1;
  return (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
}
