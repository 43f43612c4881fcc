// Prints what the driver does with virtual memory. mapping_answers.txt is what an H100 printed.
#include <cuda.h>

#include "answers.cuh"

void show(const char* call, CUresult result) { std::printf("%s: %d\n", call, result); }

__global__ void count_up(unsigned* words, size_t step) { words[threadIdx.x * step] = threadIdx.x + 1; }

unsigned word_at(CUdeviceptr address) {
  unsigned word = 0;
  cuMemcpyDtoH(&word, address, sizeof word);
  return word;
}

int main() {
  cudaFree(nullptr);
  const CUmemLocation device{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc all{device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
      read{device, CU_MEM_ACCESS_FLAGS_PROT_READ};
  CUmemAllocationProp kind{}, found{};
  size_t page = 0;
  CUdeviceptr range = 0, other = 0;
  CUmemGenericAllocationHandle one = 0, two = 0;
  unsigned long long flags = 9;
  int supported = 0;
  cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
  kind.location = device;
  SHOW(cuMemCreate(&one, 2 << 20, &kind, 0));
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  SHOW(cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
  std::printf("supported: %d, granularity: %zu\n", supported, page);
  SHOW(cuMemAddressReserve(&range, 0, 0, 0, 0));
  SHOW(cuMemAddressReserve(&range, 1000, 0, 0, 0));
  SHOW(cuMemAddressReserve(&range, page / 2, 0, 0, 0));
  SHOW(cuMemAddressReserve(&range, page, 3, 0, 0));
  SHOW(cuMemAddressReserve(&range, 8 * page, 0, 0, 0));
  SHOW(cuMemCreate(&one, page / 2, &kind, 0));
  SHOW(cuMemCreate(&one, page, &kind, 0));
  SHOW(cuMemCreate(&two, 2 * page, &kind, 0));
  SHOW(cuMemGetAllocationPropertiesFromHandle(&found, two));
  std::printf("%d on %d\n", found.type, found.location.type);

  SHOW(cuMemMap(range, 2 * page, 0, one, 0));
  SHOW(cuMemMap(range, page, 0, two, 0));
  SHOW(cuMemMap(range, page, page, two, 0));
  SHOW(cuMemMap(range + 4096, page, 0, one, 0));
  SHOW(cuMemSetAccess(range, page, &all, 1));
  SHOW(cuMemMap(range, page, 0, one, 0));
  SHOW(cuMemMap(range, 2 * page, 0, two, 0));
  SHOW(cuMemMap(range + page, 2 * page, 0, two, 0));
  SHOW(cuMemGetAccess(&flags, &device, range));
  std::printf("access: %llu\n", flags);
  SHOW(cuMemsetD8(range, 0, 4));
  SHOW(cuMemcpyDtoH(&supported, range + 4 * page, 4));
  SHOW(cuMemSetAccess(range, 4 * page, &all, 1));
  SHOW(cuMemSetAccess(range, 2 * page, &all, 1));
  SHOW(cuMemSetAccess(range, 3 * page, &all, 1));
  count_up<<<1, 3>>>(reinterpret_cast<unsigned*>(range), page / 4);
  std::printf("%u %u %u\n", word_at(range), word_at(range + page), word_at(range + 2 * page));
  SHOW(cuMemSetAccess(range, page, &read, 1));
  SHOW(cuMemGetAccess(&flags, &device, range));
  std::printf("access: %llu\n", flags);

  SHOW(cuMemFree(range));
  SHOW(cuMemAddressFree(range, 8 * page));
  SHOW(cuMemUnmap(range + page, page));
  SHOW(cuMemUnmap(range + page, 2 * page));
  SHOW(cuMemUnmap(range + page, 2 * page));
  SHOW(cuMemAddressReserve(&other, 2 * page, 0, 0, 0));
  SHOW(cuMemMap(other, 2 * page, 0, two, 0));
  SHOW(cuMemRelease(two));
  SHOW(cuMemSetAccess(other, 2 * page, &read, 1));
  std::printf("%u %u\n", word_at(other), word_at(other + page));
  SHOW(cuMemUnmap(range + page, 7 * page));
  SHOW(cuMemUnmap(range, 8 * page));
  SHOW(cuMemUnmap(range, page));
  SHOW(cuMemAddressFree(range, page));
  SHOW(cuMemAddressFree(range, 8 * page));
}
