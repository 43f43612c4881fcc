#include "analysis/checks/footprint.hpp"

#include <bit>

namespace warpfit::checks {

class Footprint::Tracer final : public exec::Observer {
 public:
  explicit Tracer(Footprint& footprint) : footprint_(footprint) {}

  void on_access(const exec::Warp& /*warp*/, const exec::Access& access) override {
    const exec::Allocation* const allocation = access.region.allocation;
    // What a kernel allocates itself is another buffer in every run.
    if (allocation == nullptr || allocation->placement == exec::Placement::heap) return;
    Bytes& bytes = footprint_.bytes_of(*allocation);
    const exec::WrittenBytes& marks = access.kind == exec::AccessKind::read ? bytes.read : bytes.written;
    exec::for_each_word(access, 0, [&](std::uint64_t index, std::uint64_t bits) {
      if ((bits & ~marks.word(index).load(std::memory_order_relaxed)) != 0)
        marks.word(index).fetch_or(bits, std::memory_order_relaxed);
    });
  }

 private:
  Footprint& footprint_;
};

std::unique_ptr<exec::Observer> Footprint::observer() { return std::make_unique<Tracer>(*this); }

Footprint::Bytes& Footprint::bytes_of(const exec::Allocation& allocation) {
  const std::scoped_lock lock(mutex_);
  return buffers_.try_emplace(allocation.serial, allocation.bytes).first->second;
}

bool Footprint::includes(const Footprint& other, exec::WrittenBytes Bytes::*kind) const {
  for (const auto& [serial, theirs] : other.buffers_) {
    const auto own = buffers_.find(serial);
    for (std::uint64_t word = 0; word <= theirs.size / 64; ++word) {
      const std::uint64_t held = own == buffers_.end() ? 0 : (own->second.*kind).word(word).load();
      if (((theirs.*kind).word(word) & ~held) != 0) return false;
    }
  }
  return true;
}

std::optional<std::uint64_t> Footprint::first_conflict(const exec::Allocation& one,
                                                       const exec::Allocation& other) {
  const Bytes& first = bytes_of(one);
  const Bytes& second = bytes_of(other);
  for (std::uint64_t word = 0; word <= one.bytes / 64; ++word) {
    const std::uint64_t both =
        (first.written.word(word) & (second.written.word(word) | second.read.word(word))) |
        (first.read.word(word) & second.written.word(word));
    if (both != 0) return 64 * word + std::countr_zero(both);
  }
  return std::nullopt;
}

std::string Footprint::shortfall_against(const Footprint& original) const {
  if (!includes(original, &Bytes::written)) return "leaves part of the output unwritten";
  if (!original.includes(*this, &Bytes::written)) return "writes to more addresses";
  return includes(original, &Bytes::read) ? "" : "leaves part of the input unread";
}

}  // namespace warpfit::checks
