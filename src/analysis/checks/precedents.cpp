#include "analysis/checks/precedents.hpp"

#include "exec/block.hpp"
#include "support/mix.hpp"

namespace warpfit::checks {

class AccessPattern::Tracer final : public exec::Observer {
 public:
  Tracer(const exec::Block& block, AccessPattern& pattern) : block_(block), pattern_(pattern) {}

  void on_block_start() override { digest_ = mix(block_.number() + 1); }
  void on_block_end() override { pattern_.sum_ += digest_; }

  void on_access(const exec::Warp& warp, const exec::Access& access) override {
    const exec::Region& region = access.region;
    if (access.lanes == 0 || (region.space != ptx::Space::shared && region.space != ptx::Space::global))
      return;
    // A sum, so that the terms need not wait for each other.
    std::uint64_t places =
        term(exec::lane_count, region.allocation != nullptr ? region.allocation->serial << 32 : region.base);
    if (access.is_contiguous) {
      places += term(exec::lane_count + 1, access.offsets[0]);
    } else if (access.form != nullptr) {
      places += term(exec::lane_count + 2, access.offsets[0]);
      for (int bit = 0; bit < exec::Affine::lane_bits; ++bit) places += term(bit, access.form->steps[bit]);
    } else {
      for (const int lane : exec::Lanes{access.lanes}) places += term(lane, access.offsets[lane]);
    }
    add(warp, block_.program().index_of(access.op), access.lanes, places);
  }

  void on_exchange(const exec::Warp& warp, const exec::Exchange& exchange) override {
    if (exchange.kind != exec::Collective::sync) return;
    std::uint64_t members = 0;
    for (const int lane : exec::Lanes{exchange.lanes}) members += term(lane, exchange.members[lane]);
    add(warp, 0, exchange.lanes, members);
  }

  void on_arrival(const exec::Warp& warp, const exec::Op& op, int barrier) override {
    add(warp, block_.program().index_of(op), warp.frame.lanes,
        term(barrier, block_.barrier(barrier).threads));
  }

  void on_opening(int barrier, bool /*is_stuck*/) override { digest_ = mix(digest_ + barrier + 1); }

 private:
  static std::uint64_t term(int position, std::uint64_t value) {
    return mix(value ^ std::uint64_t{1U + position} << 58);
  }

  void add(const exec::Warp& warp, std::uint32_t op, exec::Mask lanes, std::uint64_t detail) {
    digest_ = mix(digest_ + detail + mix(std::uint64_t{lanes} << 32 | op << 5 | warp.index));
  }

  const exec::Block& block_;
  AccessPattern& pattern_;
  std::uint64_t digest_ = 0;
};

std::unique_ptr<exec::Observer> AccessPattern::observer(const exec::Block& block) {
  return std::make_unique<Tracer>(block, *this);
}

Precedent* Precedents::find(const exec::Job& job) {
  constexpr std::size_t most_precedents = 128;
  const exec::Program& program = job.program;
  if (program.has_strong_access || program.has_release || program.has_copy || program.has_agent ||
      program.has_heap_call || volume(job.cluster) > 1)
    return nullptr;
  std::vector<std::uint64_t> pointers;
  for (std::uint64_t offset = 0, word = 0; offset + sizeof word <= job.parameters.size();
       offset += sizeof word) {
    std::memcpy(&word, &job.parameters[offset], sizeof word);
    if (job.memory.near(word) != nullptr) pointers.push_back(word);
  }
  const std::tuple key(&program, job.shape, std::move(pointers));
  // A loop's launches come again sooner than those that set it up.
  if (known_.size() == most_precedents && !known_.contains(key))
    std::erase_if(known_, [](const auto& own) { return own.second.state == Precedent::State::repeated; });
  return known_.size() < most_precedents || known_.contains(key) ? &known_[key] : nullptr;
}

}  // namespace warpfit::checks
