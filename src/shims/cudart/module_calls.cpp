// Code that a program loads itself, by the driver API or as a library of the runtime.
#include <set>

#include "elf/elf.hpp"
#include "ptx/fatbin.hpp"
#include "ptx/own_lines.hpp"
#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"
#include "trace/hooks.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

// The handle of a kernel or a variable is the address of its name here, so a module is never destroyed.
struct LoadedModule {
  std::set<std::string> names;
  bool is_unloaded = false;
};

// Its cubin is the PTX of its inputs, one after another.
struct Link {
  std::string ptx;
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
void load_module(Handle* handle, const Image& image) {
  Handles<LoadedModule>::create(handle, {});
  for (Context& context : gpu().contexts) context.modules.add(*handle, image);
}

template <class Handle>
void load_module_data(Handle* handle, const void* data) {
  const hooks::Code* const code = hooks::code_of(&out(static_cast<const char*>(data)));
  load_module(handle,
              code != nullptr
                  ? Image{.ptx = code->ptx, .dialect = code->dialect, .registers = registers_in(code->cubin)}
                  : Image{.ptx = ptx_of(data)});
}

std::string ptx_in_file(const char* file) {
  require(fs::is_regular_file(&out(file)), Status::file_not_found);
  return ptx::with_own_lines(ptx_of(read_file(file).c_str()), fs::absolute(file));
}

template <class Handle>
void load_module_file(Handle* handle, const char* file) {
  load_module(handle, {.ptx = ptx_in_file(file)});
}

// Of the compiler's options, only the logs matter, which the program goes on to print.
void clear_logs(unsigned count, const CUjit_option* options, void** values) {
  for (unsigned index = 0; index < count; ++index) {
    if ((options[index] == CU_JIT_INFO_LOG_BUFFER || options[index] == CU_JIT_ERROR_LOG_BUFFER) &&
        values[index] != nullptr)
      *static_cast<char*>(values[index]) = 0;
  }
}

LoadedModule& module_at(const void* handle) {
  if (!Handles<LoadedModule>::all().contains(handle) || Handles<LoadedModule>::at(handle).is_unloaded)
    throw Failure{Status::invalid_handle, "its module was unloaded, or never loaded",
                  "load it first, and unload it later"};
  return Handles<LoadedModule>::at(handle);
}

const ptx::Linkage& linkage() { return gpu().context().modules.linkage(); }

const ptx::Module& code_of(const void* handle) {
  module_at(handle);
  Modules& modules = gpu().context().modules;
  modules.load();
  return *modules.image_of(handle).module;
}

template <class Handle>
void find_kernel(Handle* kernel, const void* handle, const char* name) {
  const ptx::Function* const entry = linkage().own_function(code_of(handle), &out(name));
  require(entry != nullptr && entry->is_kernel, Status::not_found);
  const std::string& symbol = *module_at(handle).names.insert(name).first;
  for (Context& context : gpu().contexts) context.modules.add_kernel(handle, &symbol, name);
  out(kernel) = reinterpret_cast<Handle>(const_cast<std::string*>(&symbol));
}

template <class Address>
void find_variable(Address* address, std::size_t* bytes, const void* handle, const char* name) {
  const ptx::Variable* const declared = linkage().own_variable(code_of(handle), &out(name));
  require(declared != nullptr && declared->space != ptx::Space::shared, Status::not_found);
  const std::string& symbol = *module_at(handle).names.insert(name).first;
  Modules& modules = gpu().context().modules;
  modules.add_variable(handle, &symbol, name, false);
  const exec::Allocation& variable = modules.variable(&symbol);
  if (address != nullptr) *address = std::bit_cast<Address>(variable.address);
  if (bytes != nullptr) *bytes = variable.bytes;
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* file) {
  return as_driver(foreign_call([&] { load_module_file(module, file); }));
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return as_driver(foreign_call([&] { load_module_data(module, image); }));
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                            void** values) {
  clear_logs(count, options, values);
  return cuModuleLoadData(module, image);
}

CUresult cuLinkCreate(unsigned count, CUjit_option* options, void** values, CUlinkState* state) {
  clear_logs(count, options, values);
  return as_driver(foreign_call([&] { Handles<Link>::create(state, {}); }));
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType /*type*/, void* data, size_t bytes,
                       const char* /*name*/, unsigned /*count*/, CUjit_option* /*options*/,
                       void** /*values*/) {
  return as_driver(foreign_call([&] {
    const std::string content(&out(static_cast<const char*>(data)), bytes);
    Handles<Link>::at(state).ptx += ptx_of(content.c_str()) + '\n';
  }));
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType /*type*/, const char* file, unsigned /*count*/,
                       CUjit_option* /*options*/, void** /*values*/) {
  return as_driver(foreign_call([&] {
    Link& link = Handles<Link>::at(state);
    // The executor has a device runtime of its own.
    if (fs::path(&out(file)).filename() != "libcudadevrt.a") link.ptx += ptx_in_file(file) + '\n';
  }));
}

CUresult cuLinkComplete(CUlinkState state, void** cubin, size_t* bytes) {
  return as_driver(foreign_call([&] {
    std::string& ptx = Handles<Link>::at(state).ptx;
    out(cubin) = ptx.data();
    if (bytes != nullptr) *bytes = ptx.size() + 1;
  }));
}

CUresult cuLinkDestroy(CUlinkState state) {
  return as_driver(foreign_call([&] { Handles<Link>::destroy(state); }));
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
  return api([&] { load_module_data(library, image); });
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

// A library is a module here, and its kernels are functions.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*options*/,
                           void** /*values*/, unsigned /*count*/, CUlibraryOption* /*own_options*/,
                           void** /*own_values*/, unsigned /*own_count*/) {
  return as_driver(foreign_call([&] { load_module_data(library, image); }));
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* file, CUjit_option* /*options*/,
                               void** /*values*/, unsigned /*count*/, CUlibraryOption* /*own_options*/,
                               void** /*own_values*/, unsigned /*own_count*/) {
  return as_driver(foreign_call([&] { load_module_file(library, file); }));
}

CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(reinterpret_cast<CUmodule>(library)); }

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return as_driver(foreign_call([&] { out(module) = reinterpret_cast<CUmodule>(&module_at(library)); }));
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return as_driver(foreign_call([&] { find_kernel(kernel, library, name); }));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  return as_driver(foreign_call([&] { find_variable(address, bytes, library, name); }));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return as_driver(cudaGetFuncBySymbol(function, kernel));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return api([&] { out(function) = static_cast<cudaFunction_t>(const_cast<void*>(stub)); });
}
