// What the examples need on the host, so that each shows only its kernels and their launches.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

[[noreturn]] inline void fail(const std::string& cause) {
  std::fprintf(stderr, "%s\n", cause.c_str());
  std::exit(1);
}

inline void must(cudaError_t code) {
  if (code != cudaSuccess) fail(cudaGetErrorString(code));
}

inline int argument(int argc, char** argv, int place, int usual, int most) {
  if (place >= argc) return usual;
  char* end = nullptr;
  const long value = std::strtol(argv[place], &end, 10);
  if (*end != 0 || value < 1 || value > most)
    fail(std::string(argv[place]) + " is no number from 1 to " + std::to_string(most));
  return static_cast<int>(value);
}

inline int divide_up(int count, int unit) { return (count + unit - 1) / unit; }

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t count) : count_(count) { must(cudaMalloc(&data_, count * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    must(cudaMemcpy(data_, values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }

  // Also reports a launch that failed.
  std::vector<T> read() const {
    must(cudaGetLastError());
    std::vector<T> values(count_);
    must(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
  T* data_ = nullptr;
};

template <class T>
void require_equal(const char* name, const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual != expected) fail(std::string(name) + ": wrong");
  std::printf("%s: all %zu right\n", name, actual.size());
}
