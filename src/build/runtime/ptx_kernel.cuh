// Launches a kernel of a .ptx file from a --launch line. This is compiled into the user's program.
#pragma once

#include "buffers.cuh"

#if CUDART_VERSION < 12080
#error "a .ptx target needs CUDA 12.8 or later"
#endif

namespace warpfit::buffers {

struct PtxParameter {
  char kind;  // f, u, s or b, as in PTX
  size_t bytes;
};

// kernel(grid, block)(arguments) stands for kernel<<<grid, block>>>(arguments).
struct PtxKernel {
  auto operator()(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr) const {
    return [=, *this](const auto&... arguments) {
      if (sizeof...(arguments) != parameters.size())
        refuse(symbol + " takes " + std::to_string(parameters.size()) + " arguments");
      std::vector<std::string> values;
      (values.push_back(converted(arguments, values.size())), ...);
      std::vector<void*> pointers;
      for (std::string& value : values) pointers.push_back(value.data());
      const void* const kernel = load();
      if (shared_bytes > 48 << 10)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes));
      cudaLaunchKernel(kernel, grid, block, pointers.data(), shared_bytes, stream);
    };
  }

  // As C++ would convert it, if the parameter's type were known.
  template <class T>
  std::string converted(const T& value, size_t index) const {
    static_assert(!std::is_same_v<T, Loaded>, "PTX does not say what a pointer holds: write load<T>");
    const auto [kind, bytes] = parameters[index];
    const auto bytes_of = [](const auto& any, size_t count) {
      return std::string(reinterpret_cast<const char*>(&any), count);
    };
    if constexpr (std::is_arithmetic_v<T>) {
      const bool is_float = kind == 'f' || (kind == 'b' && std::is_floating_point_v<T>);
      if (is_float && bytes == 4) return bytes_of(static_cast<float>(value), 4);
      if (is_float && bytes == 8) return bytes_of(static_cast<double>(value), 8);
      if (!is_float && std::is_integral_v<T> && bytes <= 8)
        return bytes_of(static_cast<long long>(value), bytes);
    } else if (bytes == sizeof value && kind != 'f') {
      return bytes_of(value, bytes);
    }
    refuse("argument " + std::to_string(index + 1) + " of " + symbol +
           " does not fit its parameter, which is ." + kind + std::to_string(8 * bytes));
  }

  // The kernels of one file share its variables.
  const void* load() const {
    cudaKernel_t kernel = nullptr;
    cudaError_t error = library != nullptr ? cudaSuccess
                                           : cudaLibraryLoadFromFile(&library, file, nullptr, nullptr, 0,
                                                                     nullptr, nullptr, 0);
    if (error == cudaSuccess) error = cudaLibraryGetKernel(&kernel, library, symbol.c_str());
    if (error != cudaSuccess) refuse(std::string("cannot load ") + file + ": " + cudaGetErrorString(error));
    return kernel;
  }

  cudaLibrary_t& library;
  const char* file;
  std::string symbol;
  std::vector<PtxParameter> parameters;
};

}  // namespace warpfit::buffers
