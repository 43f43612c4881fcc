// Code that a program loads itself, by the driver API or as a library of the runtime, and its launches.
#include <algorithm>
#include <set>

#include "ptx/fatbin.hpp"
#include "ptx/own_lines.hpp"
#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

// The handle of a kernel or a variable is the address of its name here, so a module is never destroyed.
struct LoadedModule {
  std::set<std::string> names;
  bool is_unloaded = false;
};

std::string ptx_of(const void* image) {
  const char* const bytes = &out(static_cast<const char*>(image));
  const std::string_view fatbin_mark = "\x50\xed\x55\xba";
  const std::string_view text =
      std::string_view(bytes).starts_with(fatbin_mark) ? ptx::ptx_in_fatbin(ptx::fatbin_at(bytes)) : bytes;
  if (text.find(".version") == std::string_view::npos)
    not_covered("a module that is no PTX, or is compressed");
  return std::string(text);
}

template <class Handle>
void load_module(Handle* handle, const std::string& text) {
  Handles<LoadedModule>::create(handle, {});
  for (Context& context : gpu().contexts) context.modules.add_ptx(*handle, text);
}

template <class Handle>
void load_module_file(Handle* handle, const char* file) {
  require(fs::is_regular_file(&out(file)), Status::file_not_found);
  load_module(handle, ptx::with_own_lines(ptx_of(read_file(file).c_str()), fs::absolute(file)));
}

LoadedModule& module_at(const void* handle) {
  if (!Handles<LoadedModule>::all().contains(handle) || Handles<LoadedModule>::at(handle).is_unloaded)
    throw Failure{Status::invalid_handle, "its module was unloaded, or never loaded",
                  "load it first, and unload it later"};
  return Handles<LoadedModule>::at(handle);
}

const ptx::Module& code_of(const void* handle) {
  module_at(handle);
  Modules& modules = gpu().context().modules;
  modules.load();
  return *modules.image_of(handle).module;
}

template <class Handle>
void find_kernel(Handle* kernel, const void* handle, const char* name) {
  const auto is_it = [&](const ptx::Function& function) {
    return function.is_kernel && function.name == &out(name);
  };
  require(std::ranges::any_of(code_of(handle).functions, is_it), Status::not_found);
  const std::string& symbol = *module_at(handle).names.insert(name).first;
  for (Context& context : gpu().contexts) context.modules.add_kernel(handle, &symbol, name);
  out(kernel) = reinterpret_cast<Handle>(const_cast<std::string*>(&symbol));
}

template <class Address>
void find_variable(Address* address, std::size_t* bytes, const void* handle, const char* name) {
  const auto is_it = [&](const ptx::Variable& variable) {
    return variable.space != ptx::Space::shared && variable.name == &out(name);
  };
  require(std::ranges::any_of(code_of(handle).variables, is_it), Status::not_found);
  const std::string& symbol = *module_at(handle).names.insert(name).first;
  Modules& modules = gpu().context().modules;
  modules.add_variable(handle, &symbol, name, false);
  const exec::Allocation& variable = modules.variable(&symbol);
  if (address != nullptr) *address = std::bit_cast<Address>(variable.address);
  if (bytes != nullptr) *bytes = variable.bytes;
}

const std::vector<ptx::Parameter>& parameters_of(CUfunction function) {
  return gpu().context().modules.kernel(function).program->kernel.parameters;
}

int attribute_in(const cudaFuncAttributes& all, CUfunction_attribute which) {
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return all.maxThreadsPerBlock;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return static_cast<int>(all.sharedSizeBytes);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return static_cast<int>(all.constSizeBytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return static_cast<int>(all.localSizeBytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return all.numRegs;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return all.ptxVersion;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return all.binaryVersion;
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return all.cacheModeCA;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return all.maxDynamicSharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return all.preferredShmemCarveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return all.clusterDimMustBeSet;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return all.requiredClusterWidth;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return all.requiredClusterHeight;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return all.requiredClusterDepth;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return all.nonPortableClusterSizeAllowed;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return all.clusterSchedulingPolicyPreference;
    default: throw Failure{Status::invalid_value};
  }
}

// From the list that gives all arguments in one buffer.
std::vector<void*> unpacked_arguments(CUfunction function, void** extra) {
  std::byte* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = out(static_cast<std::size_t*>(extra[1]));
  }
  std::vector<void*> arguments;
  for (const ptx::Parameter& parameter : parameters_of(function)) {
    if (buffer == nullptr || parameter.offset + parameter.variable->bytes > bytes)
      throw Failure{Status::invalid_value, "its buffer is too small for the kernel's arguments",
                    "align each argument as its type is"};
    arguments.push_back(buffer + parameter.offset);
  }
  return arguments;
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* file) {
  return as_driver(foreign_call([&] { load_module_file(module, file); }));
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return as_driver(foreign_call([&] { load_module(module, ptx_of(image)); }));
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

// Of the options, only the logs matter, which the program goes on to print.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                            void** values) {
  for (unsigned index = 0; index < count; ++index) {
    if ((options[index] == CU_JIT_INFO_LOG_BUFFER || options[index] == CU_JIT_ERROR_LOG_BUFFER) &&
        values[index] != nullptr)
      *static_cast<char*>(values[index]) = 0;
  }
  return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule module) {
  return as_driver(foreign_call([&] { module_at(module).is_unloaded = true; }));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return as_driver(foreign_call([&] { find_kernel(function, module, name); }));
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return as_driver(foreign_call([&] { find_variable(address, bytes, module, name); }));
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* /*options*/,
                                void** /*values*/, unsigned /*count*/, cudaLibraryOption* /*own_options*/,
                                void** /*own_values*/, unsigned /*own_count*/) {
  return api([&] { load_module(library, ptx_of(image)); });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* file, cudaJitOption* /*options*/,
                                    void** /*values*/, unsigned /*count*/, cudaLibraryOption* /*own_options*/,
                                    void** /*own_values*/, unsigned /*own_count*/) {
  return api([&] { load_module_file(library, file); });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return api([&] { module_at(library).is_unloaded = true; });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return api([&] { find_kernel(kernel, library, name); });
}

cudaError_t cudaLibraryGetGlobal(void** address, size_t* bytes, cudaLibrary_t library, const char* name) {
  return api([&] { find_variable(address, bytes, library, name); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return api([&] { out(function) = static_cast<cudaFunction_t>(const_cast<void*>(stub)); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction function, void** arguments, void** extra) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  cudaLaunchConfig_t config{};
  std::vector<void*> unpacked;
  const cudaError_t error = foreign_call([&] {
    const CUlaunchConfig& with = out(given);
    config = {{with.gridDimX, with.gridDimY, with.gridDimZ},
              {with.blockDimX, with.blockDimY, with.blockDimZ},
              with.sharedMemBytes,
              with.hStream,
              reinterpret_cast<cudaLaunchAttribute*>(with.attrs),
              with.numAttrs};
    if (arguments != nullptr || extra == nullptr) return;
    unpacked = unpacked_arguments(function, extra);
    arguments = unpacked.data();
  });
  return as_driver(error != cudaSuccess ? error : cudaLaunchKernelExC(&config, function, arguments));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                              block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void** arguments) {
  return as_driver(cudaLaunchCooperativeKernel(function, {grid_x, grid_y, grid_z},
                                               {block_x, block_y, block_z}, arguments, shared_bytes, stream));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all{};
  const cudaError_t error = cudaFuncGetAttributes(&all, function);
  return as_driver(error != cudaSuccess ? error
                                        : foreign_call([&] { out(value) = attribute_in(all, attribute); }));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  bool exists = false;
  const cudaError_t error = foreign_call([&] {
    const std::vector<ptx::Parameter>& parameters = parameters_of(function);
    exists = index < parameters.size();
    if (!exists) return;
    out(offset) = parameters[index].offset;
    if (bytes != nullptr) *bytes = parameters[index].variable->bytes;
  });
  // Programs count the parameters by asking until this fails, so that is no mistake to report.
  return as_driver(error != cudaSuccess || exists ? error : cudaErrorInvalidValue);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return as_driver(cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return as_driver(cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes));
}
