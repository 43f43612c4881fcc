#include "vgpu/transfers.hpp"

#include <fmt/format.h>

#include "model/host_costs.hpp"
#include "vgpu/host_buffers.hpp"
#include "vgpu/host_view.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::vgpu {
namespace {

// A box, found in memory. With no allocation, it lies in the host's ordinary memory.
struct Side {
  exec::Allocation* allocation;
  Box box;

  std::uint64_t address(std::size_t row, std::size_t layer) const {
    return box.address + row * box.pitch + layer * box.layer_pitch;
  }
  std::uint64_t offset(std::size_t row, std::size_t layer) const {
    return address(row, layer) - allocation->address;
  }
  std::byte* data(std::size_t row, std::size_t layer) const {
    return allocation != nullptr ? allocation->data + offset(row, layer)
                                 : reinterpret_cast<std::byte*>(address(row, layer));
  }
  bool is_on_device() const { return allocation != nullptr && !allocation->is_on_host(); }
};

enum class Moment : std::uint8_t { preparing, running };

Side locate(const Box& box, const Extent& extent, bool must_be_known, Moment moment, const SourceLine& site) {
  const auto refuse_transfer = [&](const std::string& message, const std::string& fix) {
    gpu().log.add(
        Finding{FindingId::out_of_bounds, Severity::error, message + ", so the call fails", fix, site});
    throw reported(Status::invalid_value);
  };
  const auto address = box.address;
  const bool is_device_address = ptx::slot_of(address) >= ptx::first_device_slot;
  const Side side{is_device_address ? gpu().memory.near(address) : gpu().memory.holding(address), box};
  if (address == 0)
    throw Failure{Status::invalid_value, "one of its pointers is null",
                  "allocate the buffer first, and check that this succeeded"};
  require(extent.height == 1 || box.pitch >= extent.width, Status::invalid_pitch);
  const std::uint64_t bytes = side.address(extent.height - 1, extent.depth - 1) + extent.width - address;
  if (side.allocation == nullptr) {
    if (must_be_known || is_device_address)
      throw Failure{Status::invalid_value, "it is given a host pointer where it needs a device pointer",
                    "check the order of the pointers and the direction of the copy; a __device__ variable "
                    "needs cudaMemcpyToSymbol"};
    if (const std::optional<std::size_t> size = host_buffer_size(address); size && *size < bytes) {
      gpu().log.add(Finding{FindingId::out_of_bounds, Severity::error,
                            fmt::format("this copy takes {} bytes of a host buffer of {}", bytes, *size),
                            "give both this call and the allocation their size in bytes", site});
      end_program("the program was ended at that copy, so nothing after it was checked");
    }
    return side;
  }
  if (side.allocation->is_freed) {
    // A graph may allocate it again before this runs.
    if (moment == Moment::preparing && side.allocation->is_renewable) return side;
    refuse_transfer("this call uses a buffer that was freed", "free it later");
  }
  if (!side.allocation->holds(address, bytes) && side.allocation->placement != exec::Placement::registered) {
    refuse_transfer(fmt::format("this call takes {} bytes from byte {} of a buffer of {}", bytes,
                                static_cast<std::int64_t>(side.offset(0, 0)), side.allocation->bytes),
                    "give both this call and the allocation their size in bytes");
  }
  if (side.allocation->is_reserved && !gpu().reservations.is_accessible(address, extent.width))
    refuse_transfer("this call uses a reserved range where no memory is mapped, or none may be accessed",
                    "call cuMemMap and cuMemSetAccess for all of it first");
  return side;
}

template <class Visit>
void for_each_row(const Extent& extent, const Visit& visit) {
  for (std::size_t layer = 0; layer < extent.depth; ++layer) {
    for (std::size_t row = 0; row < extent.height; ++row) visit(row, layer);
  }
}

void add_rows(checks::Accesses& accesses, const Side& side, const Extent& extent, checks::Touch touch) {
  if (side.allocation == nullptr || !gpu().request.checks) return;
  for_each_row(extent, [&](std::size_t row, std::size_t layer) {
    add_range(accesses, *side.allocation, side.address(row, layer), extent.width, touch);
  });
}

void follow_nans(const Side& to, const Side& from, const Extent& extent, const SourceLine& site) {
  const auto origin =
      from.allocation == nullptr ? gpu().nans.end() : gpu().nans.find(from.allocation->serial);
  if (origin == gpu().nans.end()) return;
  bool is_among = false;
  for_each_row(extent, [&](std::size_t row, std::size_t layer) {
    is_among = is_among || origin->second.is_among({from.data(row, layer), extent.width});
  });
  if (is_among && to.is_on_device()) gpu().nans[to.allocation->serial] = origin->second;
  if (is_among && !to.is_on_device()) gpu().log.add(origin->second, site);
}

// With no source, for a fill.
void follow_unknown(const Side& to, const exec::Allocation* from, const Extent& extent) {
  if (from != nullptr && from->is_unknown)
    return to.allocation != nullptr ? mark_unknown(*to.allocation) : gpu().log.doubt_host();
  if (to.allocation != nullptr && extent.width * extent.height * extent.depth >= to.allocation->bytes)
    to.allocation->is_unknown = false;
}

void move_bytes(const Side& to, const Side& from, const Extent& extent, const SourceLine& site) {
  const auto [low, high] = std::minmax({to.address(0, 0), from.address(0, 0)});
  if (to.is_on_device() && low != high && high - low < extent.width) {
    gpu().log.add(Finding{FindingId::race, Severity::error,
                          "this copy overwrites its own source, in no set order",
                          "copy through a second buffer", site});
  }
  const bool is_copy_back = from.is_on_device() && !to.is_on_device() && gpu().request.checks;
  for (std::size_t layer = 0; layer < extent.depth && is_copy_back; ++layer)
    gpu().log.check_copy_back(*from.allocation,
                              {from.offset(0, layer), extent.width, extent.height, from.box.pitch}, site);
  follow_nans(to, from, extent, site);
  for_each_row(extent, [&](std::size_t row, std::size_t layer) {
    std::memmove(to.data(row, layer), from.data(row, layer), extent.width);
    if (!to.is_on_device()) return;
    if (from.is_on_device()) {
      to.allocation->written.copy(to.offset(row, layer), from.allocation->written, from.offset(row, layer),
                                  extent.width);
    } else {
      to.allocation->written.mark(to.offset(row, layer), extent.width);
    }
  });
  if (!gpu().readbacks) return;
  if (from.allocation != nullptr && !to.is_on_device()) {
    std::string content;
    for_each_row(extent, [&](std::size_t row, std::size_t layer) {
      content.append(reinterpret_cast<const char*>(to.data(row, layer)), extent.width);
    });
    gpu().readbacks->add_copy(content);
  }
  after_wait();
}

}  // namespace

Transfer transfer_of(const Command& command) {
  Transfer transfer;
  const auto add = [&](const Box& box, const Extent& extent, bool& is_pageable) {
    if (extent.is_empty()) return;
    const exec::Allocation* const allocation = gpu().memory.holding(box.address);
    is_pageable = allocation == nullptr;
    transfer.touches_pinned |= allocation != nullptr && allocation->is_on_host();
    transfer.touches_gpu |= allocation != nullptr && allocation->placement <= exec::Placement::managed;
    if (allocation != nullptr && allocation->placement == exec::Placement::device)
      transfer.devices.insert(allocation->device);
  };
  if (const auto* const copy = std::get_if<Copy>(&command.operation)) {
    add(copy->from, copy->extent, transfer.reads_pageable);
    add(copy->to, copy->extent, transfer.writes_pageable);
  } else if (const auto* const fill = std::get_if<Fill>(&command.operation)) {
    add(fill->to, fill->extent, transfer.writes_pageable);
  }
  return transfer;
}

void stage(Copy& copy) {
  const Side from{nullptr, copy.from};
  const std::byte* const end = from.data(copy.extent.height - 1, copy.extent.depth - 1) + copy.extent.width;
  const auto staged =
      std::make_shared<std::vector<std::byte>>(static_cast<const std::byte*>(from.data(0, 0)), end);
  copy.from.address = reinterpret_cast<std::uint64_t>(staged->data());
  copy.staged = staged;
}

void validate(const Copy& copy, const SourceLine& site) {
  if (copy.extent.is_empty()) return;
  try {
    locate(copy.to, copy.extent, copy.is_to_device, Moment::preparing, site);
    locate(copy.from, copy.extent, copy.is_from_device, Moment::preparing, site);
  } catch (const Failure&) {
    // That it stays unwritten follows from this fault. The two sides may be swapped.
    for (const Box& side : {copy.to, copy.from}) {
      if (exec::Allocation* const allocation = gpu().memory.holding(side.address))
        allocation->written.mark(0, allocation->bytes);
    }
    throw;
  }
}

void validate(const Fill& fill, const SourceLine& site) {
  if (fill.extent.is_empty()) return;
  require(fill.extent.height == 1 || fill.to.pitch >= fill.extent.width);
  locate(fill.to, fill.extent, true, Moment::preparing, site);
}

void run(const Copy& copy, const Task& task) {
  if (copy.extent.is_empty()) return;
  const SourceLine& site = task.command.site;
  const Side to = locate(copy.to, copy.extent, copy.is_to_device, Moment::running, site);
  const Side from = locate(copy.from, copy.extent, copy.is_from_device, Moment::running, site);
  move_bytes(to, from, copy.extent, site);
  follow_unknown(to, from.allocation, copy.extent);
  if (const Side& host = to.is_on_device() ? from : to;
      gpu().request.counts_repeated_calls && to.is_on_device() != from.is_on_device() &&
      (task.command.is_synchronous || host.allocation == nullptr))
    gpu().repeated_calls.note_copy(site, reinterpret_cast<std::uint64_t>(host.data(0, 0)),
                                   copy.extent.bytes());
  const auto bytes = static_cast<double>(copy.extent.bytes());
  if (to.is_on_device() == from.is_on_device()) {
    gpu().clock.charge(Activity::Kind::copy_on_device, "", microseconds_to_move(2 * bytes));
  } else {
    gpu().clock.charge(to.is_on_device() ? Activity::Kind::copy_to_device : Activity::Kind::copy_to_host, "",
                       transfer_microseconds(gpu().device, 1, bytes));
  }
  checks::Accesses accesses;
  add_rows(accesses, from, copy.extent, checks::Touch::read);
  add_rows(accesses, to, copy.extent, checks::Touch::write);
  const bool is_staged = task.command.is_synchronous && from.allocation == nullptr;
  note_accesses({is_staged ? checks::Actor::Kind::staged_copy : checks::Actor::Kind::copy, task.step, site},
                accesses, task.device);
}

void run(const Fill& fill, const Task& task) {
  if (fill.extent.is_empty()) return;
  const Side side = locate(fill.to, fill.extent, true, Moment::running, task.command.site);
  checks::Accesses accesses;
  add_rows(accesses, side, fill.extent, checks::Touch::write);
  note_accesses({checks::Actor::Kind::fill, task.step, task.command.site}, accesses, task.device);
  follow_unknown(side, nullptr, fill.extent);
  gpu().clock.charge(Activity::Kind::fill, "",
                     microseconds_to_move(static_cast<double>(fill.extent.bytes())));
  const std::size_t width = fill.extent.width;
  for_each_row(fill.extent, [&](std::size_t row, std::size_t layer) {
    std::byte* const data = side.data(row, layer);
    if (fill.element_bytes == 1) std::memset(data, static_cast<int>(fill.value), width);
    for (std::size_t byte = 0; fill.element_bytes > 1 && byte < width; byte += fill.element_bytes)
      std::memcpy(data + byte, &fill.value, fill.element_bytes);
    side.allocation->written.mark(side.offset(row, layer), width);
  });
}

}  // namespace warpfit::vgpu
