// Times a program's loop. Link with -lcupti -Xlinker --wrap=__cudaPushCallConfiguration.
// With SWEEP="GRID_X GRID_Y BLOCK_X BLOCK_Y" set, it holds that shape against a sweep in the same loop
// instead.
#pragma once

#include <cupti.h>

#include <algorithm>
#include <optional>

struct Shape {
  dim3 grid;
  dim3 block;
};

inline Shape own_shape;
inline std::optional<Shape> other_shape;
inline double kernel_microseconds = 0;

extern "C" unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
extern "C" unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                       cudaStream_t stream) {
  own_shape = {grid, block};
  const Shape shape = other_shape.value_or(own_shape);
  return __real___cudaPushCallConfiguration(shape.grid, shape.block, shared, stream);
}

inline void start_counting_kernel_time() {
  cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* bytes, size_t* records) {
        *buffer = static_cast<uint8_t*>(std::calloc(*bytes = 1 << 22, 1));
        *records = 0;
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t bytes) {
        for (CUpti_Activity* record = nullptr;
             cuptiActivityGetNextRecord(buffer, bytes, &record) == CUPTI_SUCCESS;) {
          const auto* kernel = reinterpret_cast<CUpti_ActivityKernel10*>(record);
          kernel_microseconds += (kernel->end - kernel->start) / 1e3;
        }
        std::free(buffer);
      });
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

template <class Step>
double microseconds_of(int steps, const Step& step) {
  cudaEvent_t start;
  cudaEvent_t stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  for (int done = 0; done < 3; ++done) step();
  cudaEventRecord(start);
  for (int done = 0; done < steps; ++done) step();
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  return cudaGetLastError() == cudaSuccess ? 1e3 * milliseconds / steps : 1e30;
}

inline std::vector<Shape> sweep_shapes(Grid kind, Shape own) {
  std::vector<Shape> shapes;
  const auto cover = [](unsigned threads, unsigned block) { return (threads + block - 1) / block; };
  for (unsigned x = 4; x <= 1024; x += x < 32 ? x : 32) {
    for (unsigned y = 1; x * y <= 1024 && (y == 1 || own.block.y > 1); y *= 2) {
      if (x * y % 32 != 0) continue;
      if (kind == Grid::stays) shapes.push_back({own.grid, x});
      if (kind == Grid::covers)
        shapes.push_back({{cover(own.grid.x * own.block.x, x), cover(own.grid.y * own.block.y, y)}, {x, y}});
      for (unsigned blocks = 132; kind == Grid::strides && x % 128 == 0 && blocks < 70000; blocks *= 2)
        shapes.insert(shapes.end(), {{blocks, x}, {blocks * 3 / 2, x}});
    }
  }
  return shapes;
}

template <class Step>
void sweep(Grid kind, const char* given, const Step& step) {
  step();
  Shape pick;
  std::sscanf(given, "%u %u %u %u", &pick.grid.x, &pick.grid.y, &pick.block.x, &pick.block.y);
  std::vector<std::pair<double, Shape>> times;
  for (const Shape& shape : sweep_shapes(kind, own_shape)) {
    other_shape = shape;
    times.emplace_back(microseconds_of(8, step), shape);
  }
  std::sort(times.begin(), times.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  times.resize(6);
  times.emplace_back(0, pick);
  std::vector<std::vector<double>> turns(times.size());
  for (int turn = 0; turn < 5; ++turn) {
    for (size_t index = 0; index < times.size(); ++index) {
      other_shape = times[index].second;
      turns[index].push_back(microseconds_of(40, step));
    }
  }
  for (size_t index = 0; index < times.size(); ++index) {
    std::sort(turns[index].begin(), turns[index].end());
    const Shape& shape = times[index].second;
    std::printf("%s %f %ux%u,%ux%u\n", index + 1 == times.size() ? "pick" : "sweep", turns[index][2],
                shape.grid.x, shape.grid.y, shape.block.x, shape.block.y);
  }
  std::exit(0);
}

template <class Step>
void loop(Grid kind, int steps, const Step& step) {
  if (const char* given = std::getenv("SWEEP")) sweep(kind, given, step);
  std::printf("loop %f\n", microseconds_of(steps, step));
  start_counting_kernel_time();
  for (int done = 0; done < steps; ++done) step();
  cudaDeviceSynchronize();
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("kernels %f\n", kernel_microseconds / steps);
}
