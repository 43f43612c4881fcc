#include "analysis/checks/accesses.hpp"

#include <algorithm>

#include "analysis/checks/shadow_memory.hpp"
#include "exec/observer.hpp"

namespace warpfit::checks {
namespace {

using Words = std::array<std::uint64_t, page_bytes / 64>;

Touch touch_of(unsigned traits) {
  const bool is_strong = (traits & (is_volatile | is_atomic)) != 0;
  return (traits & writes) != 0 ? is_strong ? Touch::atomic_write : Touch::write
         : is_strong            ? Touch::atomic_read
                                : Touch::read;
}

template <class TouchOf>
void add_plane(std::array<PageBytes, 4>& touched, const ShadowPage& page, int plane,
               const TouchOf& touch_at) {
  const int cell_bits = page.cell_bits();
  const std::uint32_t cells = page_bytes >> cell_bits;
  std::array<std::vector<std::pair<std::uint32_t, std::uint32_t>>, 4> runs;
  for (std::uint32_t first = 0, end = 0; first < cells; first = end) {
    end = first + 1;
    if (page.get(plane, first) == 0) continue;
    const Touch touch = touch_at(page.get(plane, first));
    while (end < cells && page.get(plane, end) != 0 && touch_at(page.get(plane, end)) == touch) ++end;
    runs[static_cast<int>(touch)].emplace_back(first << cell_bits, end << cell_bits);
  }
  for (std::size_t touch = 0; touch < runs.size(); ++touch) {
    if (runs[touch].size() == 1) touched[touch].add({runs[touch][0].first, runs[touch][0].second});
    if (runs[touch].size() <= 1) continue;
    PageBytes::Bits bits;
    for (const auto& [first, end] : runs[touch]) {
      for (std::uint32_t byte = first; byte < end; ++byte) bits[byte] = true;
    }
    touched[touch].add(PageBytes(bits));
  }
}

}  // namespace

PageBytes::PageBytes(const Bits& bits) {
  const auto words = std::bit_cast<Words>(bits);
  for (std::uint32_t word = 0; word < words.size(); ++word) {
    if (words[word] == 0) continue;
    if (end_ == 0) first_ = 64 * word + std::countr_zero(words[word]);
    end_ = 64 * word + std::bit_width(words[word]);
  }
  if (bits.count() != end_ - first_) bits_ = std::make_shared<Bits>(bits);
}

PageBytes::Bits PageBytes::bits() const {
  return bits_ ? *bits_ : ~Bits() >> (page_bytes - (end_ - first_)) << first_;
}

std::optional<std::uint32_t> PageBytes::first_shared_with(const PageBytes& other) const {
  const std::uint32_t first = std::max(first_, other.first_);
  if (first >= std::min(end_, other.end_)) return std::nullopt;
  if (!bits_ && !other.bits_) return first;
  const Bits both = bits() & other.bits();
  return both.none() ? std::nullopt : std::optional(PageBytes(both).first_);
}

void PageBytes::add(const PageBytes& other) {
  const bool is_one_run =
      !bits_ && !other.bits_ && std::max(first_, other.first_) <= std::min(end_, other.end_);
  *this = is_empty()   ? other
          : is_one_run ? PageBytes(std::min(first_, other.first_), std::max(end_, other.end_))
                       : PageBytes(bits() | other.bits());
}

void PageBytes::remove(const PageBytes& other) {
  const bool is_covered = !other.bits_ && other.first_ <= first_ && end_ <= other.end_;
  *this = is_covered ? PageBytes() : PageBytes(bits() & ~other.bits());
}

Touch touch_by(const exec::Access& access) {
  return static_cast<Touch>((access.kind != exec::AccessKind::read ? 1 : 0) +
                            (access.op.order.strength != exec::Strength::weak ? 2 : 0));
}

void add_range(Accesses& accesses, exec::Allocation& allocation, std::uint64_t address, std::uint64_t bytes,
               Touch touch) {
  for (const std::uint64_t end = address + bytes; address < end;) {
    const std::uint64_t page = address / page_bytes;
    const std::uint64_t next = std::min(end, (page + 1) * page_bytes);
    if (accesses.empty() || accesses.back().page != page || accesses.back().touch != touch ||
        accesses.back().allocation != &allocation)
      accesses.push_back({&allocation, page, touch, {}});
    accesses.back().bytes.add({static_cast<std::uint32_t>(address % page_bytes),
                               static_cast<std::uint32_t>(next - page * page_bytes)});
    address = next;
  }
}

Accesses accesses_in(ShadowMemory& shadow, bool has_strong_access) {
  Accesses accesses;
  shadow.for_each_page([&](exec::Allocation& allocation, std::uint64_t number, ShadowPage& page) {
    if (page.is_packed()) page.unpack();
    std::array<PageBytes, 4> touched;
    for (int plane = 0; plane < ShadowPage::planes; ++plane) {
      if (!page.has(plane)) continue;
      if (has_strong_access) {
        add_plane(touched, page, plane,
                  [&](Mark mark) { return touch_of(shadow.record(mark / exec::lane_count).traits); });
      } else {
        add_plane(touched, page, plane,
                  [&](Mark) { return plane == write_plane ? Touch::write : Touch::read; });
      }
    }
    page.clear();
    for (std::size_t touch = 0; touch < touched.size(); ++touch) {
      if (!touched[touch].is_empty())
        accesses.push_back({&allocation, allocation.address / page_bytes + number, static_cast<Touch>(touch),
                            touched[touch]});
    }
  });
  return accesses;
}

}  // namespace warpfit::checks
