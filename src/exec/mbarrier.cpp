#include "exec/mbarrier.hpp"

#include "exec/arithmetic.hpp"
#include "exec/program.hpp"

namespace warpfit::exec {
namespace {

enum Flag : std::uint8_t {
  initialises = 1,
  arrives = 2,
  drops = 4,
  expects = 8,
  completes = 16,
  tests = 32,
  by_parity = 64
};

constexpr std::uint64_t count_mask = (1 << 21) - 1;

struct BarrierWord {
  std::uint64_t pending : 21;
  std::uint64_t expected : 21;
  std::uint64_t bytes_due : 21;
  std::uint64_t phase : 1;
};

}  // namespace

Action decode_mbarrier(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  if (spelling.has("inval")) return Action::nothing;
  if (op.in.empty() ||
      !has_only(spelling,
                "init arrive arrive_drop noComplete expect_tx complete_tx test_wait try_wait parity shared "
                "shared::cta shared::cluster cta cluster acquire release relaxed"))
    return Action::unsupported;
  const auto flag = [&](Flag value, std::initializer_list<std::string_view> words) {
    return spelling.which(words) >= 0 ? value : 0;
  };
  op.mode.choice = static_cast<std::uint8_t>(Atomic::mbarrier);
  op.mode.variant = flag(initialises, {"init"}) | flag(arrives, {"arrive", "arrive_drop"}) |
                    flag(drops, {"arrive_drop"}) | flag(expects, {"expect_tx"}) |
                    flag(completes, {"complete_tx"}) | flag(tests, {"test_wait", "try_wait"}) |
                    flag(by_parity, {"parity"});
  op.bytes = sizeof(BarrierWord);
  op.space = spelling.space();
  const bool orders = !spelling.has("relaxed");
  // CUTLASS signals other blocks with the default scope, which is the block's, and the hardware allows it.
  op.order = {Strength::relaxed, Scope::cluster, orders && (op.mode.variant & tests) != 0,
              orders && (op.mode.variant & (arrives | completes)) != 0};
  // A third input is a hint for how long to wait, unless the signal of a multicast has its blocks between.
  if (op.in.size() > 2 && op.mode.variant != completes) op.in.resize(2);
  return Action::atomic;
}

bool initialises_mbarrier(const Op& op) {
  return choice_of<Atomic>(op) == Atomic::mbarrier && op.mode.variant == initialises;
}

bool tests_mbarrier(const Op& op) {
  return op.action == Action::atomic && choice_of<Atomic>(op) == Atomic::mbarrier &&
         (op.mode.variant & tests) != 0;
}

std::uint64_t changed_mbarrier(const Op& op, std::uint64_t word, std::uint64_t given) {
  const auto is = [&](Flag flag) { return (op.mode.variant & flag) != 0; };
  if (is(tests)) return word;
  given &= count_mask;
  if (is(initialises)) return std::bit_cast<std::uint64_t>(BarrierWord{given, given, 0, 0});
  auto state = std::bit_cast<BarrierWord>(word);
  const std::uint64_t arrivals = !is(arrives) ? 0 : is(expects) || op.in.size() == 1 ? 1 : given;
  state.pending -= arrivals;
  state.expected -= is(drops) ? arrivals : 0;
  state.bytes_due += is(expects) ? given : is(completes) ? -given : 0;
  if (state.pending == 0 && state.bytes_due == 0) {
    state.pending = state.expected;
    state.phase ^= 1;
  }
  return std::bit_cast<std::uint64_t>(state);
}

std::uint64_t mbarrier_result(const Op& op, std::uint64_t word, std::uint64_t given) {
  if ((op.mode.variant & tests) == 0) return word;
  const std::uint64_t awaited =
      (op.mode.variant & by_parity) != 0 ? given % 2 : std::bit_cast<BarrierWord>(given).phase;
  return std::bit_cast<BarrierWord>(word).phase != awaited ? ~0U : 0;
}

}  // namespace warpfit::exec
