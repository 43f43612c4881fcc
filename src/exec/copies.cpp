#include <algorithm>

#include "exec/block.hpp"

namespace warpfit::exec {

void Block::start_copy(Warp& warp, const Op& op) {
  Copy& copy = warp.copies.emplace_back(Copy{&op,
                                             warp.frame.lanes,
                                             addresses_of(warp, op.in[0], ptx::Space::shared),
                                             addresses_of(warp, op.in[1], ptx::Space::global),
                                             {},
                                             warp.commits});
  for (const int lane : Lanes{copy.lanes}) {
    // The last operand is a size, or a predicate that says to read nothing.
    const auto given = static_cast<std::uint32_t>(warp.frame.get(op.in.back(), lane));
    copy.bytes_read[lane] = given == ~0U                   ? 0
                            : op.source->ends_in_predicate ? op.bytes
                                                           : std::min(given, op.bytes);
  }
  Access destination(op, AccessKind::write, op.bytes);
  for (Mask left = observers_.empty() ? 0 : copy.lanes; left != 0;) {
    left = resolve(warp, destination, copy.to, left);
    tell(&Observer::on_copy_start, warp, destination);
  }
}

// Leaves the copies of the newest groups pending, of which the one not yet committed is the first.
void Block::finish_copies(Warp& warp, Mask lanes, std::uint32_t groups_left) {
  for (Copy& copy : warp.copies) {
    Mask due = copy.lanes & lanes & lanes_where([&](int lane) {
                 return warp.commits[lane] - copy.commits_before[lane] >= groups_left;
               });
    copy.lanes &= ~due;
    while (due != 0) {
      const std::uint32_t bytes = copy.bytes_read[first_lane(due)];
      const Mask alike = due & lanes_where([&](int lane) { return copy.bytes_read[lane] == bytes; });
      std::array<std::byte, std::size_t{16} * lane_count> values{};
      if (bytes != 0) read_memory(warp, *copy.op, copy.from, alike, bytes, values.data());
      write_memory(warp, *copy.op, copy.to, alike, values.data());
      due &= ~alike;
    }
  }
  std::erase_if(warp.copies, [](const Copy& copy) { return copy.lanes == 0; });
}

}  // namespace warpfit::exec
