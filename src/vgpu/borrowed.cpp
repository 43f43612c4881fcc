#include "vgpu/borrowed.hpp"

#include <cstring>

namespace warpfit::vgpu {

void Borrowed::add(const exec::Allocation& allocation) {
  by_data_[reinterpret_cast<std::uint64_t>(allocation.data)] = &allocation;
}

void Borrowed::forget(const exec::Allocation& allocation) {
  const auto found = by_data_.find(reinterpret_cast<std::uint64_t>(allocation.data));
  if (found != by_data_.end() && found->second == &allocation) by_data_.erase(found);
}

std::uint64_t Borrowed::on_device(std::uint64_t address) const {
  const auto after = by_data_.upper_bound(address);
  if (after == by_data_.begin()) return address;
  const auto& [data, allocation] = *std::prev(after);
  // A pointer to its end belongs to it.
  return address - data <= allocation->bytes ? allocation->address + (address - data) : address;
}

void Borrowed::translate(Operation& operation) const {
  if (by_data_.empty()) return;
  if (auto* const copy = std::get_if<Copy>(&operation)) {
    for (Box* const side : {&copy->to, &copy->from}) side->address = on_device(side->address);
  } else if (auto* const fill = std::get_if<Fill>(&operation)) {
    fill->to.address = on_device(fill->to.address);
  } else if (auto* const launch = std::get_if<KernelLaunch>(&operation)) {
    for (std::uint64_t at = 0, word = 0; at + sizeof word <= launch->parameters.size(); at += sizeof word) {
      std::memcpy(&word, &launch->parameters[at], sizeof word);
      word = on_device(word);
      std::memcpy(&launch->parameters[at], &word, sizeof word);
    }
  }
}

}  // namespace warpfit::vgpu
