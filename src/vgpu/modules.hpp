#pragma once

#include <list>
#include <set>

#include "exec/memory.hpp"
#include "exec/program.hpp"
#include "trace/request.hpp"

namespace warpfit::vgpu {

// The device code of one source file.
struct Image {
  const void* wrapper = nullptr;
  const ptx::Module* module = nullptr;  // null also where it holds no PTX
  bool is_loaded = false;
  std::string ptx{};  // of one that the program gave as text, with what was linked to it
  Dialect dialect = Dialect::cuda;
  int registers = 0;  // of its one kernel, where the program assembled it
};

struct Kernel {
  Image* image;
  std::string symbol;
  std::unique_ptr<exec::Program> program{};
  Resources resources{};
  bool has_resources = false;  // from the optimised build
  int opted_in_shared = -1;
  int carveout = -1;
  Dim3 cluster{};  // that it requires, or all 0
  bool allows_large_clusters = false;
  int device = 0;
  std::string name{};
  std::map<std::string, std::uint64_t> variables{};  // of its module, with their addresses
  std::string optimised_ptx{};                       // a file
  std::string why_optimised{};                       // where that runs in place of the debug code
};

// What the program registers as it starts. PTX is read when it is first needed.
class Modules {
 public:
  Modules(exec::Memory& memory, const TraceRequest& request) : memory_(memory), request_(request) {}

  void add_kernel(const void* wrapper, const void* handle, const char* symbol);
  void add_variable(const void* wrapper, const void* handle, const char* name, bool is_managed);
  Image& image_of(const void* wrapper);
  // For code that the program loads itself. The handle stands in for a wrapper.
  void add(const void* handle, Image image) { images_.emplace_back(std::move(image)).wrapper = handle; }
  void load();
  const ptx::Linkage& linkage() const { return linkage_; }
  // Variables get their first values again. Managed ones keep theirs, as kernels do their attributes.
  void reset();

  // By the address of its host stub.
  Kernel& kernel(const void* handle);
  // By its address on the device.
  Kernel& kernel_at(std::uint64_t address);
  exec::Allocation& variable(const void* handle);
  bool is_variable(exec::Allocation& allocation) const { return first_values_.contains(&allocation); }

 private:
  struct Variable {
    Image* image;
    std::string name;
    bool is_managed;
  };

  std::uint64_t address_of(const Variable& variable) const;

  exec::Memory& memory_;
  const TraceRequest& request_;
  ptx::Linkage linkage_;
  std::list<Image> images_;
  std::map<const void*, Kernel> kernels_;
  std::map<const void*, Variable> variables_;
  std::map<exec::Allocation*, std::vector<std::byte>> first_values_;  // the rest of each is zeros
};

}  // namespace warpfit::vgpu
