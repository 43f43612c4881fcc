#include "vgpu/repeated_transfers.hpp"

#include <bit>

namespace warpfit::vgpu {

void RepeatedTransfers::note_copy(const SourceLine& site, std::uint64_t host_address, std::uint64_t bytes) {
  note(RepeatedCall::Kind::copy, site, host_address, bytes);
}

void RepeatedTransfers::note_free(const SourceLine& site, std::uint64_t bytes) {
  note(RepeatedCall::Kind::free, site, bytes, bytes);
}

void RepeatedTransfers::note(RepeatedCall::Kind kind, const SourceLine& site, std::uint64_t what,
                             std::uint64_t bytes) {
  constexpr std::size_t most_remembered = 4096;
  Line& line = lines_.try_emplace({kind, site}, Line{{kind, site}}).first->second;
  if (!line.seen.contains(what)) {
    if (line.seen.size() < most_remembered) line.seen.insert(what);
    return;
  }
  ++line.repeats.count;
  line.repeats.bytes += bytes;
  // A program that is cut short still leaves half of its count.
  if (std::has_single_bit(line.repeats.count)) writer_.set(line.repeats);
}

void RepeatedTransfers::write_all() const {
  for (const auto& [key, line] : lines_) {
    if (line.repeats.count != 0) writer_.set(line.repeats);
  }
}

}  // namespace warpfit::vgpu
