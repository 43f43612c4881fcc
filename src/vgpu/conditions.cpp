#include "vgpu/conditions.hpp"

#include <cstring>

#include "vgpu/gpu.hpp"
#include "vgpu/library_call.hpp"

namespace warpfit::vgpu {

std::uint64_t add_condition(Graph& graph, std::optional<unsigned> initial) {
  exec::Allocation& word = gpu().memory.allocate(exec::Placement::device, sizeof(unsigned));
  word.device = current_device;
  return graph.conditions.emplace_back(Condition{word.address, initial}).address;
}

LibraryCall reset_conditions(std::vector<Condition> conditions) {
  return {"the launch of a graph", [conditions = std::move(conditions)](CallMemory& memory) {
            for (const auto& [address, initial] : conditions) {
              std::byte* const word =
                  memory.take("handle", "the handle", {address}, {sizeof(unsigned)}, CallMemory::Use::write);
              if (word == nullptr) continue;
              exec::Allocation& allocation = *gpu().memory.holding(address);
              allocation.is_unknown = false;
              allocation.written.mark(0, allocation.bytes, initial.has_value());
              if (initial) std::memcpy(word, &*initial, sizeof *initial);
            }
          }};
}

LibraryCall read_condition(std::uint64_t address, const SourceLine& site, std::optional<unsigned>& value) {
  return {"a conditional node", [address, site, &value](CallMemory& memory) {
            memory.report_unwritten_as(std::nullopt);
            const std::byte* const word =
                memory.take("handle", "the handle", {address}, {sizeof(unsigned)}, CallMemory::Use::read);
            if (word == nullptr) return;
            const exec::Allocation& allocation = *gpu().memory.holding(address);
            if (allocation.is_unknown)
              end_program("the program was ended at a conditional node, whose condition was not computed");
            if (gpu().request.checks && allocation.written.find(false, 0, 1) == 0)
              gpu().log.add(Finding{
                  FindingId::uninitialized_read, Severity::error,
                  "a conditional node reads a condition that nothing has set in this launch of its graph",
                  "call cudaGraphSetConditional in a kernel that the node depends on, or create the handle "
                  "with cudaGraphCondAssignDefault",
                  site});
            std::memcpy(&value.emplace(), word, sizeof(unsigned));
          }};
}

}  // namespace warpfit::vgpu
