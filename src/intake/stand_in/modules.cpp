#include "intake/stand_in/modules.hpp"

#include <algorithm>

#include "cpu/variables.hpp"
#include "intake/stand_in/api.hpp"
#include "launch/signature.hpp"

namespace warpfit::stand_in {
namespace {

template <class T>
T field(const char* record, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), record + offset, sizeof value);
  return value;
}

// The uncompressed PTX in a fatbin, or nothing. nvcc wraps the fatbin's address with a magic number.
std::string ptx_in(const void* wrapper) {
  constexpr std::uint32_t fatbin_magic = 0xba55ed50;
  constexpr std::uint16_t ptx_kind = 1;
  const auto* const fatbin = field<const char*>(static_cast<const char*>(wrapper), 8);
  if (field<std::uint32_t>(fatbin, 0) != fatbin_magic) return "";
  const char* entry = fatbin + field<std::uint16_t>(fatbin, 6);
  for (const char* const end = entry + field<std::uint64_t>(fatbin, 8); entry < end;) {
    const char* const content = entry + field<std::uint32_t>(entry, 4);
    const auto bytes = field<std::uint64_t>(entry, 8);
    const bool is_compressed = field<std::uint32_t>(entry, 16) != 0;
    if (field<std::uint16_t>(entry, 0) == ptx_kind && !is_compressed)
      return {content, strnlen(content, bytes)};
    entry = content + bytes;
  }
  return "";
}

}  // namespace

void Modules::add_kernel(Image& image, const void* handle, const char* symbol) {
  kernels_.try_emplace(handle, Kernel{&image, symbol});
}

void Modules::add_variable(Image& image, const void* handle, const char* name, bool is_managed) {
  variables_.try_emplace(handle, Variable{&image, name, is_managed});
}

void Modules::load() {
  std::vector<const ptx::Module*> added;
  for (Image& image : images_) {
    if (std::exchange(image.is_loaded, true)) continue;
    if (std::string text = ptx_in(image.wrapper); !text.empty())
      added.push_back(image.module = &linkage_.add(ptx::parse_module(std::move(text))));
  }
  cpu::place_variables(added, linkage_, memory_);
  for (const auto& [handle, variable] : variables_) {
    if (variable.is_managed && !added.empty())
      *static_cast<std::uint64_t*>(const_cast<void*>(handle)) = address_of(variable);
  }
}

std::uint64_t Modules::address_of(const Variable& variable) const {
  if (variable.image->module == nullptr)
    not_covered("the variable " + variable.name + " of an object that was built without it");
  const auto address = linkage_.address_of(*variable.image->module, variable.name);
  require(address.has_value(), cudaErrorInvalidSymbol);
  return *address;
}

cpu::Allocation& Modules::variable(const void* handle) {
  load();
  const auto found = variables_.find(handle);
  if (found != variables_.end()) return *memory_.near(address_of(found->second));
  // The host knows a managed variable by its own address.
  cpu::Allocation* const managed = memory_.holding(reinterpret_cast<std::uint64_t>(handle));
  require(managed != nullptr && !managed->source.name.empty(), cudaErrorInvalidSymbol);
  return *managed;
}

std::map<std::string, std::uint64_t> Modules::variables_of(const Kernel& kernel) const {
  std::map<std::string, std::uint64_t> variables;
  for (const ptx::Variable& variable : kernel.image->module->variables) {
    if (const auto address = linkage_.address_of(*kernel.image->module, variable.name))
      variables.emplace(variable.name, *address);
  }
  return variables;
}

Kernel& Modules::kernel(const void* handle) {
  const auto found = kernels_.find(handle);
  require(found != kernels_.end(), cudaErrorInvalidResourceHandle);
  Kernel& kernel = found->second;
  if (kernel.program) return kernel;
  load();
  const ptx::Module* const module = kernel.image->module;
  const ptx::Function* const entry =
      module == nullptr ? nullptr : linkage_.find_function(*module, kernel.symbol);
  if (entry == nullptr)
    not_covered("the kernel " + parse_signature(kernel.symbol).name +
                " from a binary, and not from its source");
  kernel.program = std::make_unique<cpu::Program>(ptx::prepare_kernel(linkage_, *entry));

  const auto optimised = std::ranges::find(request_.resources, kernel.symbol, &KernelResources::symbol);
  kernel.has_resources = optimised != request_.resources.end();
  constexpr int usual_registers = 32;
  kernel.resources =
      kernel.has_resources
          ? optimised->resources
          : Resources{usual_registers, static_cast<int>(kernel.program->kernel.static_shared_bytes),
                      entry->max_threads == 0 ? max_block_threads : entry->max_threads};
  return kernel;
}

}  // namespace warpfit::stand_in
