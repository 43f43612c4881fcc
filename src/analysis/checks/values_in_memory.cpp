#include <algorithm>
#include <numeric>

#include "analysis/checks/names.hpp"
#include "analysis/checks/values.hpp"
#include "exec/mbarrier.hpp"

// How taints enter and leave memory.
namespace warpfit::checks {
namespace {

using exec::Access;
using exec::AccessKind;
using exec::Lanes;
using exec::Warp;
using ptx::Space;

std::uint64_t bits_for(std::uint64_t offset, std::uint32_t bytes) {
  return ((std::uint64_t{1} << bytes) - 1) << offset % 64;
}

std::uint64_t written_among(const exec::WrittenBytes& written, std::uint64_t offset, std::uint32_t bytes) {
  return written.word(offset / 64).load(std::memory_order_relaxed) & bits_for(offset, bytes);
}

}  // namespace

Values& Values::owner_of(const exec::Region& region) {
  return region.peer < 0 ? *this : block_.observer_of_peer<Values>(region.peer);
}

// Each block numbers its own reasons.
Taint Values::adopt(const Values& other, Taint taint) {
  return &other == this || taint <= unknown ? taint : taint_for(other.reasons_[taint]);
}

// Libraries copy their own locals about before they set them, and know what they do.
bool Values::follows_unwritten(const Access& access) {
  if (access.region.object->source.name.empty()) return false;
  const auto [known, is_new] =
      is_library_.try_emplace(block_.program().kernel.places[access.op.source->place].file.data());
  if (is_new) known->second = findings_.is_in_library(access.op);
  return !known->second;
}

bool Values::may_hold_taint(const Warp& warp, const Access& access) {
  const exec::Region& region = access.region;
  if (region.space == Space::local) {
    exec::Mask unwritten = 0;
    for (const int lane : Lanes{access.lanes}) {
      for (std::uint32_t byte = 0; byte < access.bytes; byte += 4)
        unwritten |=
            exec::lane_bit(lane) & ~warp.stack_written[(region.base + access.offsets[lane] + byte) / 4];
    }
    return warps_[warp.index].has_local() || (unwritten != 0 && follows_unwritten(access));
  }
  if (region.space == Space::global && region.allocation->is_unknown) {
    writers_.reads_unknown = true;
    if (!is_steered_) block_.watch();
    return !is_steered_;
  }
  if (region.space == Space::global && nan_origin_of(*region.allocation) != nullptr) return true;
  std::uint64_t found = 0;
  if (region.space == Space::shared) {
    const Taint* const taints = owner_of(region).shared_.data() + region.base;
    constexpr std::uint32_t short_span = 512;
    if (access.form != nullptr && access.form->span <= short_span) {
      const Taint* const first = taints + access.offsets[0];
      if (std::reduce(first, first + access.form->span + access.bytes, Taint{0}, std::bit_or<Taint>()) == 0)
        return false;
    }
    for (std::uint32_t byte = 0; byte < access.bytes;
         byte += access.op.mode.type.bytes() == 0 ? 1 : access.op.mode.type.bytes()) {
      for (const int lane : Lanes{access.lanes}) found |= taints[access.offsets[lane] + byte];
    }
  } else if (region.space == Space::global && !region.allocation->written.is_whole()) {
    exec::for_each_word(access, 0, [&](std::uint64_t index, std::uint64_t bits) {
      found |= bits & ~region.allocation->written.word(index).load(std::memory_order_relaxed);
    });
  }
  return found != 0;
}

bool Values::is_written(const Warp& warp, const exec::Region& region, int lane, std::uint64_t offset) {
  if (region.space == Space::global) return written_among(region.allocation->written, offset, 1) != 0;
  const std::uint64_t byte = region.base + offset;
  return region.space == Space::shared ? owner_of(region).shared_[byte] == 0
                                       : exec::has_lane(warp.stack_written[byte / 4], lane);
}

// Whether another part of the same struct or vector was written.
bool Values::is_padding(const Warp& warp, const Access& access, int lane, std::uint64_t offset) {
  constexpr std::uint64_t usual_struct = 16;
  constexpr std::uint64_t reach = 256;
  const exec::Region& region = access.region;
  std::uint64_t element = region.object != nullptr ? region.object->source.element_bytes : 0;
  if (region.allocation != nullptr) {
    const auto [known, is_new] = element_bytes_.try_emplace(region.allocation->serial);
    element =
        is_new ? known->second = name_of(block_.job(), region, offset).source.element_bytes : known->second;
  }
  element = std::max<std::uint64_t>(element != 0 ? element : usual_struct, access.bytes);
  const std::uint64_t start = offset - offset % element;
  for (std::uint64_t byte = offset - std::min(offset - start, reach);
       byte < std::min({start + element, offset + reach, region.bytes}); ++byte) {
    if (is_written(warp, region, lane, byte)) return true;
  }
  return false;
}

// A value that is written in part is trusted: it may be a struct with padding.
Taint Values::taint_in_memory(const Warp& warp, const Access& access, int lane, std::uint32_t first,
                              std::uint32_t bytes) {
  const exec::Region& region = access.region;
  const std::uint64_t offset = access.offsets[lane] + first;
  Taint taint = never_written;
  if (region.space == Space::global) {
    if (region.allocation->is_unknown) return unknown;
    const exec::WrittenBytes& written = region.allocation->written;
    if (written.is_whole() || written_among(written, offset, bytes) != 0) {
      const NanOrigin* const origin = nan_origin_of(*region.allocation);
      std::uint64_t value = 0;
      if (origin == nullptr || origin->bytes != bytes) return 0;
      std::memcpy(&value, region.data + offset, bytes);
      if (!origin->matches(value)) return 0;
      return taint_for({.kind = Reason::Kind::not_finite,
                        .op = &access.op,
                        .thread = warp.thread(lane),
                        .origin = origin});
    }
  } else if (region.space == Space::local && !is_written(warp, region, lane, offset)) {
    if (!follows_unwritten(access) || is_written(warp, region, lane, offset + bytes - 1)) return 0;
  } else {
    const Values& owner = owner_of(region);
    for (std::uint64_t byte = region.base + offset; byte < region.base + offset + bytes; ++byte) {
      taint = region.space == Space::shared ? owner.shared_[byte] : warps_[warp.index].local(byte, lane);
      if (taint == 0) return 0;
    }
    taint = adopt(owner, taint);
  }
  if (taint != never_written) return taint;
  return taint_for({Reason::Kind::unwritten, &access.op, warp.thread(lane), offset, region,
                    is_padding(warp, access, lane, offset) ? Leeway::padding : Leeway::none});
}

void Values::follow_read(const Warp& warp, const Access& access) {
  const exec::Op& op = access.op;
  const std::uint32_t element = op.mode.type.bytes();
  for (const int lane : Lanes{access.lanes}) {
    if (op.is_copy() && access.kind == AccessKind::atomic) {
      if (const Taint taint = taint_in_memory(warp, access, lane, 0, access.bytes); taint != 0)
        report(taint, op, Use::leaves);
    } else if (op.is_copy()) {
      for (std::uint32_t byte = 0; byte < access.bytes; ++byte)
        copied_[lane][byte] = taint_in_memory(warp, access, lane, byte, 1);
    } else if (op.action == exec::Action::fetch) {
      const Taint taint = taint_in_memory(warp, access, lane, 0, access.bytes);
      for (const exec::Operand& output : op.out) {
        if (taint != 0) warps_[warp.index].set(warp.first_row + output.row, lane, taint);
      }
    } else if (op.action == exec::Action::multiply) {
      for (std::uint32_t byte = 0; byte < access.bytes; byte += element) {
        if (const Taint taint = taint_in_memory(warp, access, lane, byte, element); taint != 0)
          in_factors_[static_cast<std::uint32_t>(access.region.address + access.offsets[lane]) + byte] =
              taint;
      }
    } else if (access.kind == AccessKind::read) {
      for (std::uint32_t index = 0; index < op.out.size(); ++index)
        warps_[warp.index].set(warp.first_row + op.out[index].row, lane,
                               taint_in_memory(warp, access, lane, index * element, element));
    } else if (exec::choice_of<exec::Atomic>(op) != exec::Atomic::exchange &&
               !exec::initialises_mbarrier(op)) {
      if (const Taint taint = taint_in_memory(warp, access, lane, 0, element); taint != 0)
        report(taint, op, Use::leaves);
    }
  }
}

void Values::mark_written(const Access& access) {
  exec::Allocation& allocation = *access.region.allocation;
  if (allocation.written.is_whole()) return;
  if (auto& known = known_writers_[allocation.serial % known_writers_.size()];
      known.first != allocation.serial || known.second > &access.op) {
    known = {allocation.serial, &access.op};
    const std::scoped_lock lock(writers_.mutex);
    const exec::Op*& first = writers_.ops.try_emplace(allocation.address, &access.op).first->second;
    first = std::min(first, &access.op);
  }
  std::uint64_t word = 0;
  std::uint64_t bits = 0;
  const auto flush = [&] {
    const std::atomic_ref written = allocation.written.word(word);
    if ((bits & ~written.load(std::memory_order_relaxed)) != 0)
      written.fetch_or(bits, std::memory_order_relaxed);
    bits = 0;
  };
  exec::for_each_word(access, 0, [&](std::uint64_t index, std::uint64_t own) {
    if (index != word) flush();
    word = index;
    bits |= own;
  });
  flush();
}

// Of one element of a store. A bit-field that goes back to its place has none.
Taint Values::stored_taint(const Warp& warp, const Access& access, int lane, std::size_t element) {
  const Taint taint = taint_of(warp, access.op.in[1 + element], lane);
  Reason& reason = reasons_[taint];
  const exec::Region& region = access.region;
  if (reason.leeway == Leeway::masked &&
      reason.region.address + reason.detail == region.address + access.offsets[lane])
    return 0;
  const bool is_whole_struct =
      region.space == Space::local && region.bytes > 8 && region.object->source.element_bytes == region.bytes;
  if (is_whole_struct && reason.region.space == Space::shared &&
      reason.op->source->place == access.op.source->place && !region.object->source.name.empty() &&
      !findings_.is_in_library(access.op))
    reason.copy = region.object;
  return taint;
}

// For a store to global memory, or an atomic.
void Values::leave_kernel(const Warp& warp, const Access& access) {
  const exec::Op& op = access.op;
  exec::Allocation* const allocation = access.region.allocation;
  const std::uint32_t bytes = op.mode.type.bytes();
  for (std::size_t element = 0; element + 1 < op.in.size(); ++element) {
    for (const int lane : Lanes{access.lanes & tainted_lanes(warp, op.in[1 + element])}) {
      const Taint taint = stored_taint(warp, access, lane, element);
      const Reason& reason = reasons_[taint];
      if (reason.kind == Reason::Kind::not_finite && allocation != nullptr) {
        store_nan(reason, allocation, bytes,
                  warp.frame.get(op.in[1 + element], lane) & ~std::uint64_t{0} >> (64 - 8 * bytes));
      } else if (reason.leeway != Leeway::padding || access.kind == AccessKind::atomic) {
        if (taint != 0) report(taint, op, Use::leaves);
      } else if (const std::uint64_t offset = access.offsets[lane] + element * bytes;
                 !allocation->written.is_whole()) {
        allocation->written.word(offset / 64).fetch_and(~bits_for(offset, bytes), std::memory_order_relaxed);
      }
    }
  }
}

// The same for a bulk copy, which has one lane.
void Values::copy_out(const Access& access) {
  for (Taint& taint : copied_[exec::first_lane(access.lanes)]) {
    if (taint != 0 && reasons_[taint].leeway != Leeway::padding) report(taint, access.op, Use::leaves);
    taint = 0;
  }
}

void Values::follow_write(const Warp& warp, const Access& access) {
  const exec::Op& op = access.op;
  const exec::Region& region = access.region;
  const bool is_copy = op.is_copy();
  const bool leaves = region.space == Space::global || access.kind == AccessKind::atomic;
  if (region.space == Space::global) mark_written(access);
  if (leaves && block_.is_watched()) is_copy ? copy_out(access) : leave_kernel(warp, access);
  if (region.space == Space::global) return;
  exec::Mask tainted = is_copy ? access.lanes : 0;
  for (std::size_t index = 1; index < op.in.size() && block_.is_watched() && !is_copy && !leaves; ++index)
    tainted |= tainted_lanes(warp, op.in[index]) & access.lanes;
  WarpTaints& taints = warps_[warp.index];
  Values& owner = owner_of(region);
  if (region.space == Space::shared) {
    Taint* const first = owner.shared_.data() + region.base;
    if (access.is_contiguous && tainted == 0)
      return void(std::fill_n(first + access.offsets[0], exec::lane_count * access.bytes, 0));
    for (const int lane : Lanes{access.lanes & ~tainted}) {
      Taint* const bytes = first + access.offsets[lane];
      access.bytes == 4 ? std::fill_n(bytes, 4, 0) : std::fill_n(bytes, access.bytes, 0);
    }
  }
  for (const int lane : Lanes{region.space == Space::local && taints.has_local() ? access.lanes : tainted}) {
    for (std::uint32_t byte = 0; byte < access.bytes; ++byte) {
      const Taint taint = is_copy ? std::exchange(copied_[lane][byte], 0)
                                  : stored_taint(warp, access, lane, byte / op.mode.type.bytes());
      const std::uint64_t place = region.base + access.offsets[lane] + byte;
      if (region.space == Space::local) {
        taints.set_local(place, lane, taint);
      } else {
        owner.shared_[place] = owner.adopt(*this, taint);
      }
    }
  }
}

void Values::on_access(const Warp& warp, const Access& access) {
  if (access.lanes != 0 && access.kind != AccessKind::write && may_hold_taint(warp, access))
    follow_read(warp, access);
  if (access.lanes != 0 && access.kind != AccessKind::read) follow_write(warp, access);
  if (access.kind != AccessKind::atomic) return;
  for (const exec::Operand& output : access.op.out)
    warps_[warp.index].untaint(warp.first_row + output.row,
                               access.lanes | access.outside | access.misaligned);
}

}  // namespace warpfit::checks
