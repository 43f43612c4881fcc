// The calls that look up the driver's other calls by name.
#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#include "shims/cudart/driver.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

void* own_library() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&cuInit), &own);
  return dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

// The address of one of this library's own functions, which may have a later version under another name.
void* own_function(std::string name, std::int64_t cuda_version) {
  if (name == "cuCtxCreate" && cuda_version < 13000) name += "_v2";
  void* const library = own_library();
  for (const char* version : {"_v4", "", "_v2"}) {
    if (void* const function = dlsym(library, (name + version).c_str())) return function;
  }
  return nullptr;
}

constexpr std::size_t most_missing = 768;
std::array<std::atomic<const std::string*>, most_missing> missing_names;

[[gnu::noinline]] CUresult refuse_missing(std::size_t number) {
  return as_driver(foreign_call([&] { not_covered(*missing_names[number]); }));
}

template <std::size_t Number>
CUresult missing() {
  return refuse_missing(Number);
}

// One that fails when it is called, and says which it is.
void* missing_function(const char* name) {
  static constexpr auto functions = []<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
    return std::array<CUresult (*)(), most_missing>{missing<Numbers>...};
  }
  (std::make_index_sequence<most_missing>());
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (std::size_t number = 0; number < most_missing; ++number) {
    if (missing_names[number] == nullptr) missing_names[number] = new std::string(name);
    if (*missing_names[number] == name) return reinterpret_cast<void*>(functions[number]);
  }
  return nullptr;
}

}  // namespace

// The program's own dlopen and dlsym ask these two first. They give null for all but the driver.
WARPFIT_EXPORT void* warpfit_open_driver(const char* file) {
  return file != nullptr && fs::path(file).filename().string().starts_with("libcuda.so") ? own_library()
                                                                                         : nullptr;
}

WARPFIT_EXPORT void* warpfit_find_in_driver(void* library, const char* name) {
  static void* const own = own_library();
  if (library != own || !std::string_view(name).starts_with("cu")) return nullptr;
  void* const function = dlsym(own, name);
  // A call that is missing must leave no error behind.
  dlerror();
  return function != nullptr ? function : missing_function(name);
}

// The tables are not documented. Without them NVRTC leaves its cache off, and the real runtime, which PyTorch
// loads, finds no GPU.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) { return CUDA_ERROR_NO_DEVICE; }

// Bindings ask for every call as they load, and refuse a driver that lacks one.
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* found) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = own_function(name, version);
  if (*function == nullptr) *function = missing_function(name);
  if (found != nullptr)
    *found = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* found) {
  return api([&] {
    out(function) = own_function(&out(name), version);
    if (found != nullptr)
      *found = *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    if (*function == nullptr) not_covered(name);
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, found);
}
