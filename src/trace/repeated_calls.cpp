#include "trace/repeated_calls.hpp"

#include <bit>

namespace warpfit {

void RepeatedCalls::note_copy(const SourceLine& site, std::uint64_t host_address, std::uint64_t bytes,
                              double microseconds) {
  note({RepeatedCall::Kind::copy, site, 1, bytes, microseconds}, host_address);
}

void RepeatedCalls::note_free(const SourceLine& site, std::uint64_t bytes, double microseconds) {
  note({RepeatedCall::Kind::free, site, 1, bytes, microseconds}, bytes);
}

void RepeatedCalls::note_wait(const std::function<SourceLine()>& site) {
  if (has_launched_) note({RepeatedCall::Kind::wait, site(), 1}, 0);
}

void RepeatedCalls::note(const RepeatedCall& call, std::uint64_t what) {
  constexpr std::size_t most_remembered = 4096;
  has_launched_ = false;
  Line& line = lines_.try_emplace({call.kind, call.site}, Line{{call.kind, call.site}}).first->second;
  if (!line.seen.contains(what)) {
    if (line.seen.size() < most_remembered) line.seen.insert(what);
    return;
  }
  ++line.repeats.count;
  line.repeats.bytes += call.bytes;
  line.repeats.microseconds += call.microseconds;
  // A program that is cut short still leaves half of its count.
  if (std::has_single_bit(line.repeats.count)) writer_.set(line.repeats);
}

void RepeatedCalls::write_all() const {
  for (const auto& [key, line] : lines_) {
    if (line.repeats.count != 0) writer_.set(line.repeats);
  }
}

}  // namespace warpfit
