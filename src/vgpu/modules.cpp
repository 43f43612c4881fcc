#include "vgpu/modules.hpp"

#include <algorithm>
#include <set>

#include "core/signature.hpp"
#include "exec/variables.hpp"
#include "ptx/fatbin.hpp"
#include "support/error.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/optimised_code.hpp"

namespace warpfit::vgpu {
namespace {

// nvcc wraps the fatbin's address with a magic number and a version.
std::string ptx_in(const void* wrapper) {
  const char* const fatbin = static_cast<const char* const*>(wrapper)[1];
  return std::string(ptx::ptx_in_fatbin(ptx::fatbin_at(fatbin)));
}

}  // namespace

Image& Modules::image_of(const void* wrapper) {
  const auto found = std::ranges::find(images_.rbegin(), images_.rend(), wrapper, &Image::wrapper);
  return found != images_.rend() ? *found : images_.emplace_back(Image{wrapper});
}

void Modules::add_kernel(const void* wrapper, const void* handle, const char* symbol) {
  kernels_.try_emplace(handle, Kernel{&image_of(wrapper), symbol});
}

void Modules::add_variable(const void* wrapper, const void* handle, const char* name, bool is_managed) {
  variables_.try_emplace(handle, Variable{&image_of(wrapper), name, is_managed});
}

void Modules::load() {
  std::vector<const ptx::Module*> added;
  for (Image& image : images_) {
    if (std::exchange(image.is_loaded, true)) continue;
    if (!image.ptx.empty()) {
      const std::vector<const ptx::Module*> linked = linkage_.add_linked(image.ptx);
      image.module = linked.front();
      added.insert(added.end(), linked.begin(), linked.end());
    } else if (std::string text = ptx_in(image.wrapper); !text.empty()) {
      added.push_back(image.module = &linkage_.add(ptx::parse_module(std::move(text))));
    }
  }
  exec::place_variables(added, linkage_, memory_);
  for (const ptx::Module* module : added) {
    for (const ptx::Variable& variable : module->variables) {
      if (variable.space == ptx::Space::shared || variable.is_extern) continue;
      exec::Allocation* const allocation = memory_.near(*linkage_.address_of(*module, variable.name));
      const std::size_t bytes = variable.relocations.empty() ? variable.initial.size() : variable.bytes;
      if (allocation != nullptr)
        first_values_.try_emplace(allocation, allocation->data,
                                  allocation->data + std::min(bytes, allocation->bytes));
    }
  }
  for (const auto& [handle, variable] : variables_) {
    if (!variable.is_managed || added.empty()) continue;
    if (current_device != 0) not_covered("__managed__ variables on several GPUs");
    *static_cast<std::uint64_t*>(const_cast<void*>(handle)) = address_of(variable);
  }
}

void Modules::reset() {
  std::set<std::uint64_t> managed;
  for (const auto& [handle, variable] : variables_) {
    if (variable.is_managed && variable.image->module != nullptr) managed.insert(address_of(variable));
  }
  for (const auto& [allocation, first] : first_values_) {
    if (managed.contains(allocation->address)) continue;
    std::fill(std::ranges::copy(first, allocation->data).out, allocation->data + allocation->bytes,
              std::byte{});
    allocation->written.mark(0, allocation->bytes);
  }
}

std::uint64_t Modules::address_of(const Variable& variable) const {
  if (variable.image->module == nullptr)
    not_covered("the variable " + variable.name + " of an object that was built without it");
  const auto address = linkage_.address_of(*variable.image->module, variable.name);
  require(address.has_value(), Status::invalid_symbol);
  return *address;
}

exec::Allocation& Modules::variable(const void* handle) {
  load();
  const auto found = variables_.find(handle);
  if (found != variables_.end()) return *memory_.near(address_of(found->second));
  // The host knows a managed variable by its own address.
  exec::Allocation* const managed = memory_.holding(reinterpret_cast<std::uint64_t>(handle));
  if (managed == nullptr || managed->source.name.empty())
    throw Failure{
        Status::invalid_symbol, "it is not given a __device__ or __constant__ variable",
        "pass the variable itself, and not an address or a name; the call takes an offset for the rest"};
  return *managed;
}

Kernel& Modules::kernel_at(std::uint64_t address) {
  const ptx::Function* const entry = linkage_.kernel_at(address);
  if (entry == nullptr)
    end_program("a kernel launches through a pointer that holds no kernel, so nothing after it was checked");
  Image& image = *std::ranges::find(images_, entry->module, &Image::module);
  // The host may have set its attributes, or may never have heard of it.
  const auto known = std::ranges::find_if(kernels_, [&](const auto& each) {
    return each.second.image == &image && each.second.symbol == entry->name;
  });
  return kernel((known != kernels_.end()
                     ? known
                     : kernels_.try_emplace(entry, Kernel{&image, std::string(entry->name)}).first)
                    ->first);
}

Kernel& Modules::kernel(const void* handle) {
  const auto found = kernels_.find(handle);
  require(found != kernels_.end(), Status::invalid_handle);
  Kernel& kernel = found->second;
  if (kernel.program) return kernel;
  load();
  const ptx::Module* const module = kernel.image->module;
  const ptx::Function* const entry =
      module == nullptr ? nullptr : linkage_.find_function(*module, kernel.symbol);
  if (entry == nullptr)
    not_covered("the kernel " + parse_signature(kernel.symbol).name +
                " from a binary, and not from its source");
  kernel.cluster = entry->cluster;
  kernel.device = current_device;
  kernel.name = parse_signature(kernel.symbol).name;
  for (const ptx::Variable& variable : module->variables) {
    if (const auto address = linkage_.address_of(*module, variable.name))
      kernel.variables.emplace(variable.name, *address);
  }

  const auto optimised = std::ranges::find(request_.resources, kernel.symbol, &KernelResources::symbol);
  kernel.has_resources = optimised != request_.resources.end();
  if (kernel.has_resources) kernel.optimised_ptx = optimised->ptx_file;
  try {
    kernel.program = std::make_unique<exec::Program>(ptx::prepare_kernel(linkage_, *entry));
  } catch (const Error& error) {
    // The debug code of CUTLASS, for one, has a larger frame than a GPU allows.
    if (!request_.checks || kernel.optimised_ptx.empty()) throw;
    kernel.program = optimised_program(kernel);
    kernel.why_optimised = error.what();
  }
  constexpr int usual_registers = 32;
  kernel.resources =
      kernel.has_resources
          ? optimised->resources
          : Resources{usual_registers, static_cast<int>(kernel.program->kernel.static_shared_bytes),
                      entry->max_threads == 0 ? max_block_threads : entry->max_threads};
  if (kernel.image->registers != 0) {
    kernel.resources.registers = kernel.image->registers;
    kernel.has_resources = true;
  }
  return kernel;
}

}  // namespace warpfit::vgpu
