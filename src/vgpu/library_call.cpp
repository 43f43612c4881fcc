#include "vgpu/library_call.hpp"

#include <fmt/format.h>

#include "vgpu/allocation.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::vgpu {

void CallMemory::require_written(const char* name, const exec::Allocation& allocation, std::uint64_t offset,
                                 std::uint64_t bytes) {
  if (!unwritten_severity_) return;
  const std::uint64_t gap = allocation.written.find(false, offset, offset + bytes);
  if (gap == offset + bytes || has_failed_ || std::exchange(reads_unwritten_, true)) return;
  gpu().log.add(
      Finding{FindingId::uninitialized_read, *unwritten_severity_,
              fmt::format("{} reads memory of `{}` that nothing has written, such as byte {} of its buffer",
                          call_, name, gap),
              "fill it first; a product reads its result too, unless beta is 0", site_});
}

void CallMemory::fail(const std::string& fault, const std::string& fix) {
  if (!std::exchange(has_failed_, true))
    gpu().log.add(Finding{FindingId::out_of_bounds, Severity::error, call_ + " " + fault, fix, site_});
}

std::byte* CallMemory::take(const char* name, const std::string& sizes, Box box, const Extent& extent,
                            Use use) {
  if (extent.is_empty()) return nullptr;
  box.address = gpu().borrowed.on_device(box.address);
  exec::Allocation* const allocation = gpu().memory.near(box.address);
  const bool is_on_device = ptx::slot_of(box.address) >= ptx::first_device_slot;
  const auto refuse = [&](const std::string& fault, const std::string& fix) {
    // That the results stay unwritten follows from this.
    if (allocation != nullptr && use != Use::read) allocation->written.mark(0, allocation->bytes);
    fail(fmt::format("{} `{}`{}", use == Use::read ? "reads" : "writes", name, fault), fix);
    return nullptr;
  };
  if (allocation == nullptr || (!is_on_device && !allocation->holds(box.address, 1)))
    return refuse(box.address == 0 ? " through a null pointer" : ", which is not in the device's memory",
                  "pass a pointer from cudaMalloc");
  if (allocation->is_freed) return refuse(", which was freed", "free it later");
  const std::uint64_t offset = box.address - allocation->address;
  const std::uint64_t bytes = (extent.height - 1) * box.pitch + extent.width;
  if (!allocation->holds(box.address, bytes))
    return refuse(fmt::format(" up to byte {} of a buffer of {}", static_cast<std::int64_t>(offset + bytes),
                              allocation->bytes),
                  "check " + sizes);
  bytes_ += static_cast<double>(extent.bytes()) * (use == Use::update ? 2 : 1);
  reads_unknown_ |= use != Use::write && allocation->is_unknown;
  const Extent rows = box.pitch <= extent.width ? Extent{bytes} : extent;
  for (std::size_t row = 0; row < rows.height; ++row) {
    const std::uint64_t start = offset + row * box.pitch;
    if (gpu().request.checks) {
      if (use != Use::write) require_written(name, *allocation, start, rows.width);
      add_range(accesses_, *allocation, allocation->address + start, rows.width,
                use == Use::read ? checks::Touch::read : checks::Touch::write);
    }
    if (use != Use::read) allocation->written.mark(start, rows.width);
  }
  return allocation->data + offset;
}

void CallMemory::note_host_result() const {
  if (reads_unknown_) gpu().log.doubt_host();
}

// A library is taken to reach the peak of the tensor cores on narrow types, and that of the SMs on others.
void CallMemory::note_multiply_adds(double count, std::size_t element_bytes) {
  const Speeds& speeds = gpu().speeds;
  const double per_cycle = element_bytes <= 2   ? half_multiply_adds_per_cycle * speeds.tensor_rate
                           : element_bytes == 4 ? warp_size * speeds.warps_issued_per_sm_cycle
                                                : warp_size * speeds.double_warps_per_sm_cycle;
  arithmetic_microseconds_ += count / (per_cycle * gpu().device.sms * speeds.clock_ghz * 1e3);
}

void CallMemory::finish(const Task& task) {
  gpu().clock.charge(Activity::Kind::library_call, call_,
                     std::max(microseconds_to_move(bytes_), arithmetic_microseconds_));
  note_accesses({checks::Actor::Kind::library, task.step, site_, call_}, accesses_, task.device);
  gpu().leaks.note_launch(accesses_);
  for (const checks::PageAccess& access : accesses_) {
    if (reads_unknown_ && is_write(access.touch) && !access.allocation->is_unknown)
      mark_unknown(*access.allocation);
  }
}

void run(const LibraryCall& call, const Task& task) {
  if (gpu().sticky_error != Status::success) return;
  follow_host_writes();
  gpu().log.note_library_call();
  CallMemory memory(call.name, task.command.site);
  call.work(memory);
  memory.finish(task);
}

}  // namespace warpfit::vgpu
