#pragma once

#include "analysis/checks/findings.hpp"
#include "analysis/checks/first_nan.hpp"
#include "analysis/checks/taints.hpp"

namespace warpfit::checks {

// What the blocks of a launch left in global memory.
struct Writers {
  // Stands for a buffer's serial.
  static constexpr std::uint64_t printed = 0;

  const NanOrigins& earlier_nans;
  std::atomic<bool> reads_unknown = false;
  std::mutex mutex{};
  std::map<std::uint64_t, const exec::Op*> ops{};  // the first that writes each buffer, by its address
  std::map<std::uint64_t, std::pair<std::uint64_t, NanOrigin>> nans{};  // by serial, with the block's rank
};

// uninitialized-read, absent-lane, index-overflow, division-by-zero, first-nan, and out-of-bounds for a row.
//
// Correct code often loads a whole tile, or shuffles a whole warp, and drops the part that means nothing. So
// such values are followed, and a fault only once they decide a branch, form an address or leave the kernel.
class Values final : public exec::Observer {
 public:
  Values(exec::Block& block, Findings& findings, Writers& writers);

  void on_block_start() override;
  void on_instruction(const exec::Warp& warp, const exec::Op& op) override;
  void on_access(const exec::Warp& warp, const exec::Access& access) override;
  void on_wrap(const exec::Warp& warp, const exec::Op& op, exec::Mask lanes) override;
  void on_undefined(const exec::Warp& warp, const exec::Op& op, exec::Mask lanes) override;
  void on_float(const exec::Warp& warp, const exec::Op& op, const exec::NonFinite& results) override;
  void on_product(const exec::Warp& warp, const exec::Op& op, const exec::Product& product) override;
  void on_exchange(const exec::Warp& warp, const exec::Exchange& exchange) override;
  void on_pass(const exec::Warp& warp, const exec::Operand& from, std::uint32_t to_row) override;

 private:
  enum class Use : std::uint8_t { decides, addresses, leaves };

  // What may be done with an unwritten value.
  enum class Leeway : std::uint8_t {
    none,
    padding,  // it is part of a struct or a vector that is partly written, and may be copied
    masked,   // some of its bits were cleared, as for a bit-field, and it may go back to its place
  };

  struct Reason {
    enum class Kind : std::uint8_t {
      unwritten,
      absent,
      divided_by_zero,
      unknown,
      not_finite,
      wrapped,
      off_row
    } kind;
    const exec::Op* op;
    std::uint32_t thread;
    std::uint64_t detail = 0;  // an offset into the region or the row, the absent lane, or 1 for a NaN
    exec::Region region{};
    Leeway leeway = Leeway::none;
    const ptx::Object* copy = nullptr;  // the local struct that shared memory was copied to
    const NanOrigin* origin = nullptr;  // of a NaN that was loaded
  };

  // values.cpp
  Taint taint_for(const Reason& reason);
  // Such a taint matters in fewer uses, and gives way to any other.
  bool is_mild(Taint taint) const { return reasons_[taint].kind >= Reason::Kind::not_finite; }
  Taint after(const exec::Op& op, Taint taint);
  exec::Mask tainted_lanes(const exec::Warp& warp, const exec::Operand& operand) const;
  Taint taint_of(const exec::Warp& warp, const exec::Operand& operand, int lane) const;
  void propagate(const exec::Warp& warp, const exec::Op& op);
  void use(const exec::Warp& warp, const exec::Op& op, const exec::Operand& operand, Use how,
           exec::Mask lanes);
  void use_printed(const exec::Warp& warp, const exec::Op& op);
  void report(Taint taint, const exec::Op& user, Use how);
  Message word_unwritten(const Reason& reason, const char* role) const;

  // first_nan.cpp
  const NanOrigin* nan_origin_of(const exec::Allocation& allocation) const;
  NanOrigin origin_of(const Reason& reason) const;
  void store_nan(const Reason& reason, const exec::Allocation* allocation, std::uint32_t bytes,
                 std::uint64_t bits);

  // values_in_matrices.cpp
  Taint worse(Taint one, Taint other) const { return one == 0 || (is_mild(one) && other != 0) ? other : one; }
  Taint of_halves(Taint low, Taint high) const;
  void follow_transposition(const exec::Warp& warp, const exec::Op& op);
  std::vector<Taint> taints_in(const exec::Warp& warp, const exec::Op& op, const exec::MatrixOperand& operand,
                               const std::vector<std::uint32_t>& addresses);
  Taint if_not_finite(const exec::Warp& warp, const exec::Op& op, const exec::Product& product, int lane,
                      int cell, Taint given);

  // values_in_memory.cpp
  Values& owner_of(const exec::Region& region);
  Taint adopt(const Values& other, Taint taint);
  bool follows_unwritten(const exec::Access& access);
  bool may_hold_taint(const exec::Warp& warp, const exec::Access& access);
  bool is_written(const exec::Warp& warp, const exec::Region& region, int lane, std::uint64_t offset);
  bool is_padding(const exec::Warp& warp, const exec::Access& access, int lane, std::uint64_t offset);
  Taint taint_in_memory(const exec::Warp& warp, const exec::Access& access, int lane, std::uint32_t first,
                        std::uint32_t bytes);
  void follow_read(const exec::Warp& warp, const exec::Access& access);
  void follow_write(const exec::Warp& warp, const exec::Access& access);
  void leave_kernel(const exec::Warp& warp, const exec::Access& access);
  void copy_out(const exec::Access& access);
  Taint stored_taint(const exec::Warp& warp, const exec::Access& access, int lane, std::size_t element);
  void mark_written(const exec::Access& access);

  static constexpr Taint never_written = 1;
  static constexpr Taint unknown = 2;  // from a buffer that a skipped command may have written

  exec::Block& block_;
  Findings& findings_;
  Writers& writers_;
  bool is_steered_ = false;  // by an unknown value
  std::vector<Reason> reasons_;
  std::map<std::pair<const exec::Op*, Leeway>, Taint> last_reasons_;
  std::map<std::pair<Taint, Leeway>, Taint> derived_;
  NanOrigins stored_nans_;                                // by this block
  std::map<const char*, bool> is_library_;                // by file
  std::map<std::uint64_t, std::uint32_t> element_bytes_;  // by serial
  std::vector<WarpTaints> warps_;
  std::vector<Taint> shared_;                            // by byte
  exec::PerLane<std::array<Taint, 16>> copied_{};        // by byte, between the two halves of a cp.async
  std::unordered_map<std::uint32_t, Taint> in_factors_;  // by address, of what the wgmma in hand has read
  std::array<std::pair<std::uint64_t, const exec::Op*>, 16> known_writers_{};  // by serial
};

}  // namespace warpfit::checks
