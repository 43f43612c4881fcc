// A resource's degree is the number of times that uncoloured items name it.
#pragma once

#include "../for_each.cuh"
#include "progress.cuh"

namespace warpfit::detail {

template <class Footprints>
struct count_uses {
  __device__ void operator()(int item) const {
    if (colours[item] != uncoloured) return;
    items.visit_named(item, [&](int64_t resource) {
      if (resource < 0 || resource >= items.resource_count) {
        atomicMax(&report->items_from_first_fault, items.lists.count - item);
      } else if (!items.is_exempt(static_cast<int>(resource))) {
        atomicAdd(degrees + resource, 1);
      }
    });
  }

  Footprints items;
  const int* colours;
  int* degrees;
  progress* report;
};

// A call has every `calls`-th resource, as atomics on one place take turns.
struct find_highest {
  __device__ void operator()(int call) const {
    int own = 0;
    for (int64_t resource = call; resource < resources; resource += calls) own = max(own, degrees[resource]);
    atomicMax(highest, own);
  }

  const int* degrees;
  int resources;
  int calls;
  int* highest;
};

template <class Footprints>
struct find_faulty_index {
  __device__ void operator()(int) const {
    items.visit_named(item, [&](int64_t resource) {
      if (resource < 0 || resource >= items.resource_count) report->faulty_index = resource;
    });
  }

  Footprints items;
  int item;
  progress* report;
};

// Returns the highest degree. Throws where an index is out of range, so that later kernels can trust them.
template <class Footprints>
int count_degrees(const Footprints& items, const int* colours, int* degrees, progress* report,
                  cudaStream_t stream) {
  fill_bytes(degrees, items.resource_count, 0, stream);
  for_each(items.lists.count, count_uses<Footprints>{items, colours, degrees, report}, stream);
  const auto calls = static_cast<int>(divide_up(items.resource_count, tuning::degrees_a_thread));
  for_each(calls, find_highest{degrees, items.resource_count, calls, &report->highest_degree}, stream);
  const progress counted = wait_for(report, stream);
  if (counted.items_from_first_fault == 0) return counted.highest_degree;

  const int item = items.lists.count - counted.items_from_first_fault;
  for_each(1, find_faulty_index<Footprints>{items, item, report}, stream);
  throw error("item " + std::to_string(item) + " names resource " +
              std::to_string(wait_for(report, stream).faulty_index) + ", but there are " +
              std::to_string(items.resource_count) + " resources");
}

}  // namespace warpfit::detail
