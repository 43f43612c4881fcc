#include "model/occupancy.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();

int blocks_by_registers(const Architecture& sm, int registers, int warps) {
  if (registers > sm.registers_per_thread) return 0;
  const int per_warp = round_up(registers * warp_size, sm.register_unit());
  if (per_warp == 0) return unlimited;
  // 6.0 has two register files, but refuses what its four-file siblings would refuse.
  const int files_at_launch = sm.capability == 60 ? 4 : sm.register_files;
  if (per_warp * round_up(warps, files_at_launch) > sm.registers_per_block) return 0;
  const int warps_per_file = sm.registers_per_sm / sm.register_files / per_warp;
  return warps_per_file * sm.register_files / warps;
}

int blocks_by_shared(const Architecture& sm, std::int64_t bytes) {
  if (bytes > sm.shared_per_block) return 0;
  const int per_block = round_up(static_cast<int>(bytes) + sm.shared_reserved(), sm.shared_unit());
  return per_block == 0 ? unlimited : sm.shared_per_sm / per_block;
}

int blocks_by_barriers(const Architecture& sm, int barriers) {
  return sm.barriers_per_sm == 0 || barriers == 0 ? unlimited : sm.barriers_per_sm / barriers;
}

}  // namespace

std::string_view to_string(Limiter limiter) {
  constexpr std::array names{"block size", "warp slots",    "block slots",
                             "registers",  "shared memory", "barriers"};
  return names.at(static_cast<std::size_t>(limiter));
}

Occupancy occupancy(const Architecture& sm, const Resources& kernel, int threads, int dynamic_shared) {
  if (threads < 1 || threads > std::min(kernel.max_threads, max_block_threads)) return {};
  const int warps = divide_up(threads, warp_size);
  // A tie goes to the earlier limiter: one that shedding resources would not lift.
  const auto [blocks, limiter] = std::min({
      std::pair{sm.warps_per_sm / warps, Limiter::warps},
      std::pair{sm.blocks_per_sm, Limiter::blocks},
      std::pair{blocks_by_registers(sm, kernel.registers, warps), Limiter::registers},
      std::pair{blocks_by_shared(sm, std::int64_t{kernel.static_shared} + dynamic_shared),
                Limiter::shared_memory},
      std::pair{blocks_by_barriers(sm, kernel.barriers), Limiter::barriers},
  });
  return {blocks, blocks * warps, 1.0 * blocks * warps / sm.warps_per_sm, limiter};
}

std::optional<NextStep> next_step(const Architecture& sm, const Resources& kernel, int threads,
                                  int dynamic_shared) {
  const int now = occupancy(sm, kernel, threads, dynamic_shared).blocks_per_sm;
  Resources lean{0, 0, kernel.max_threads, kernel.barriers};
  if (occupancy(sm, lean, threads, 0).blocks_per_sm <= now) return std::nullopt;

  lean.registers = std::min(kernel.registers, sm.registers_per_thread);
  while (blocks_by_registers(sm, lean.registers, divide_up(threads, warp_size)) <= now) --lean.registers;
  const int shared = kernel.static_shared + dynamic_shared;
  const int room = round_down(sm.shared_per_sm / (now + 1), sm.shared_unit()) - sm.shared_reserved();
  lean.static_shared = std::min({shared, room, sm.shared_per_block});
  return NextStep{kernel.registers - lean.registers, shared - lean.static_shared,
                  occupancy(sm, lean, threads, 0).blocks_per_sm};
}

int largest_block(const Architecture& sm, const Resources& kernel, int dynamic_shared) {
  int threads = max_block_threads;
  while (threads > 0 && occupancy(sm, kernel, threads, dynamic_shared).blocks_per_sm == 0) --threads;
  return threads;
}

}  // namespace warpfit
