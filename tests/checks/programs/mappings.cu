// Needs -lcuda, for virtual memory.
#include <cuda.h>

#include "twins.cuh"

constexpr size_t page = 2 << 20, page_ints = page / sizeof(int);
constexpr CUmemLocation device{CU_MEM_LOCATION_TYPE_DEVICE, 0};

__global__ void fill(int* out) { out[threadIdx.x] = 7; }  // past_the_range finds out-of-bounds
__global__ void scatter(int* out, const int* places) {
  out[threadIdx.x + (places[threadIdx.x] & 1) * 32] = 7;  // fresh_memory finds uninitialized-read
}

int* ints_at(CUdeviceptr address) { return reinterpret_cast<int*>(address); }

CUdeviceptr reserved(size_t pages) {
  CUdeviceptr range = 0;
  cudaFree(nullptr);
  cuMemAddressReserve(&range, pages * page, 0, 0, 0);
  return range;
}

CUmemGenericAllocationHandle new_page() {
  CUmemAllocationProp kind{CU_MEM_ALLOCATION_TYPE_PINNED};
  CUmemGenericAllocationHandle memory = 0;
  kind.location = device;
  cuMemCreate(&memory, page, &kind, 0);
  return memory;
}

void map(CUdeviceptr address, CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
         CUmemGenericAllocationHandle memory = new_page()) {
  const CUmemAccessDesc access{device, flags};
  cuMemMap(address, page, 0, memory, 0);  // mapped_again finds api-error
  if (flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) cuMemSetAccess(address, page, &access, 1);
}

void fill_at(int* place) {
  // not_yet_grown finds out-of-bounds, no_access finds out-of-bounds, read_only finds out-of-bounds
  fill<<<1, 32>>>(place);
  expect(place + 31, 7);
}

void past_the_range(bool fixed) {
  const CUdeviceptr range = reserved(1);
  map(range);
  fill_at(ints_at(range) + page_ints - (fixed ? 32 : 31));
}

// A pool reserves far more than it will ever map.
void not_yet_grown(bool fixed) {
  const CUdeviceptr range = reserved(2048);
  map(range);
  if (fixed) map(range + page);
  fill_at(ints_at(range) + page_ints - 31);
}

void with_access(CUmemAccess_flags flags) {
  const CUdeviceptr range = reserved(1);
  map(range, flags);
  fill_at(ints_at(range));
}

void no_access(bool fixed) {
  with_access(fixed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}
void read_only(bool fixed) {
  with_access(fixed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ);
}

void unmapped(bool fixed) {
  const CUdeviceptr range = reserved(1);
  map(range);
  fill_at(ints_at(range));
  cudaDeviceSynchronize();
  if (!fixed) cuMemUnmap(range, page);
  cudaMemset(ints_at(range), 0, 128);  // unmapped finds out-of-bounds
}

// What was written goes with the memory, and does not stay at its address.
void fresh_memory(bool fixed) {
  const CUdeviceptr range = reserved(2);
  const CUmemGenericAllocationHandle memory = new_page();
  int* out = unwritten<int>(64);
  map(range, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, memory);
  cudaMemset(ints_at(range), 1, page);
  cudaDeviceSynchronize();
  cuMemUnmap(range, page);
  map(range);
  map(range + page, CU_MEM_ACCESS_FLAGS_PROT_READ, memory);
  scatter<<<1, 32>>>(out, ints_at(fixed ? range + page : range));
  expect(out + 63, 7);
}

// cuMemUnmap does not wait, as cudaFree does. Work on another mapping may go on.
void unmapped_early(bool fixed) {
  const CUdeviceptr range = reserved(2);
  map(range);
  map(range + page);
  fill<<<1, 32>>>(ints_at(range));
  cuMemUnmap(fixed ? range + page : range, page);  // unmapped_early finds stream-race
  cudaDeviceSynchronize();
}

void mapped_again(bool fixed) {
  const CUdeviceptr range = reserved(2);
  map(range);
  map(fixed ? range + page : range);
  fill_at(ints_at(range));
}

void odd_size(bool fixed) {
  CUdeviceptr range = 0;
  fill_at(unwritten<int>(32));
  cuMemAddressReserve(&range, fixed ? page : 1000, 0, 0, 0);  // odd_size finds api-error
}

int main(int, char** words) {
  return run_case(
      words, {CASE(past_the_range), CASE(not_yet_grown), CASE(no_access), CASE(read_only), CASE(unmapped),
              CASE(unmapped_early), CASE(fresh_memory), CASE(mapped_again), CASE(odd_size)});
}
