#include "exec/journal.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/arithmetic.hpp"

namespace warpfit::exec {
namespace {

std::uint32_t next_number() {
  static std::atomic<std::uint32_t> numbers{0};
  return ++numbers;
}

std::uint64_t length_at(const Allocation& allocation, std::uint64_t offset) {
  return std::min(Journal::page_bytes, allocation.bytes - offset);
}

}  // namespace

Journal::Journal() : number_(next_number()) {}

void Journal::open(Allocation& allocation) {
  const std::scoped_lock lock(mutex_);
  if (!allocation.saved_in) allocation.saved_in = zeroed<std::uint32_t>(allocation.bytes / page_bytes);
}

void Journal::copy(Allocation& allocation, std::uint64_t page) {
  const std::scoped_lock lock(mutex_);
  if (allocation.saved_in[page] == number_) return;
  const std::uint64_t offset = page * page_bytes;
  const std::uint64_t end = offset + length_at(allocation, offset);
  Page& saved = pages_.emplace_back(
      Page{&allocation, offset, allocation.written.find(true, offset, end) == end, {}, {}});
  if (!saved.was_unwritten) {
    static constexpr std::array<std::byte, page_bytes> zeros{};
    if (std::memcmp(allocation.data + offset, zeros.data(), end - offset) != 0)
      saved.content.assign(allocation.data + offset, allocation.data + end);
    for (std::uint64_t word = offset / 64; !allocation.written.is_whole() && word < divide_up(end, 64);
         ++word)
      saved.written.push_back(allocation.written.word(word));
  }
  std::atomic_ref(allocation.saved_in[page]).store(number_, std::memory_order_release);
}

void Journal::undo() {
  for (const Page& page : pages_) {
    Allocation& allocation = *page.allocation;
    if (allocation.is_freed) continue;
    const std::uint64_t length = length_at(allocation, page.offset);
    if (page.content.empty()) std::memset(allocation.data + page.offset, 0, length);
    if (page.was_unwritten) allocation.written.mark(page.offset, length, false);
    std::ranges::copy(page.content, allocation.data + page.offset);
    for (std::size_t word = 0; word < page.written.size(); ++word)
      allocation.written.word(page.offset / 64 + word) = page.written[word];
  }
  pages_.clear();
  number_ = next_number();
}

}  // namespace warpfit::exec
