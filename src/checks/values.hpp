#pragma once

#include "checks/doubts.hpp"
#include "checks/findings.hpp"

namespace warpfit::checks {

// The first instruction that writes each buffer, by the buffer's address.
struct Writers {
  std::mutex mutex;
  std::map<std::uint64_t, const cpu::Op*> ops;
};

// uninitialized-read, absent-lane and index-overflow.
//
// Correct code often loads a whole tile, or shuffles a whole warp, and drops the part that means nothing. So
// such values are followed, and a fault only once they decide a branch, form an address or leave the kernel.
class Values final : public cpu::Observer {
 public:
  Values(cpu::Block& block, Findings& findings, Writers& writers);

  void on_block_start() override;
  void on_instruction(const cpu::Warp& warp, const cpu::Op& op) override;
  void on_access(const cpu::Warp& warp, const cpu::Access& access) override;
  void on_wrap(const cpu::Warp& warp, const cpu::Op& op, cpu::Mask lanes) override;
  void on_exchange(const cpu::Warp& warp, const cpu::Exchange& exchange) override;
  void on_pass(const cpu::Warp& warp, const cpu::Operand& from, std::uint32_t to_row) override;

 private:
  enum class Use : std::uint8_t { decides, addresses, leaves };

  struct Reason {
    enum class Kind : std::uint8_t { unwritten, absent, wrapped } kind;
    const cpu::Op* op;
    std::uint32_t thread;
    std::uint64_t detail = 0;  // an offset into the region, or the absent lane
    cpu::Region region{};
  };

  // values.cpp
  Doubt doubt_for(const Reason& reason);
  bool is_wrap(Doubt doubt) const { return reasons_[doubt].kind == Reason::Kind::wrapped; }
  cpu::Mask doubtful(const cpu::Warp& warp, const cpu::Operand& operand) const;
  Doubt doubt_of(const cpu::Warp& warp, const cpu::Operand& operand, int lane) const;
  void propagate(const cpu::Warp& warp, const cpu::Op& op);
  void use(const cpu::Warp& warp, const cpu::Op& op, const cpu::Operand& operand, Use how, cpu::Mask lanes);
  void use_printed(const cpu::Warp& warp, const cpu::Op& op);
  void report(Doubt doubt, const cpu::Op& user, Use how);

  // values_in_memory.cpp
  bool may_hold_doubt(const cpu::Warp& warp, const cpu::Access& access) const;
  Doubt doubt_in_memory(const cpu::Warp& warp, const cpu::Access& access, int lane, std::uint32_t first,
                        std::uint32_t bytes);
  void follow_read(const cpu::Warp& warp, const cpu::Access& access);
  void follow_write(const cpu::Warp& warp, const cpu::Access& access);
  void mark_written(const cpu::Access& access);

  static constexpr Doubt never_written = 1;

  cpu::Block& block_;
  Findings& findings_;
  Writers& writers_;
  std::vector<Reason> reasons_;
  std::map<const cpu::Op*, Doubt> last_reasons_;
  std::vector<WarpDoubts> warps_;
  std::vector<Doubt> shared_;                     // by byte
  cpu::PerLane<std::array<Doubt, 16>> copied_{};  // by byte, between the two halves of a cp.async
  std::array<std::pair<std::uint64_t, const cpu::Op*>, 16> known_writers_{};  // by serial
};

}  // namespace warpfit::checks
