// With the driver shim that it links, this is a libcuda.so.1 on which the replay worker runs. The shim maps
// no memory at a chosen address, so here that is the host's memory, registered.
#include <sys/mman.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

namespace {

void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult result_of(int status) { return status == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

}  // namespace

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t /*alignment*/, CUdeviceptr wanted,
                             unsigned long long /*flags*/) {
  void* const start = mmap(pointer_to(wanted), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = reinterpret_cast<CUdeviceptr>(start);
  return start == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return result_of(munmap(pointer_to(address), bytes));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* memory, size_t bytes,
                     const CUmemAllocationProp* /*properties*/, unsigned long long /*flags*/) {
  *memory = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle /*memory*/) { return CUDA_SUCCESS; }

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle memory,
                  unsigned long long /*flags*/) {
  if (offset + bytes > memory) return CUDA_ERROR_INVALID_VALUE;
  return result_of(mprotect(pointer_to(address), bytes, PROT_READ | PROT_WRITE));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* /*access*/,
                        size_t /*count*/) {
  return result_of(cudaHostRegister(pointer_to(address), bytes, 0));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t /*bytes*/) {
  return result_of(cudaHostUnregister(pointer_to(address)));
}
