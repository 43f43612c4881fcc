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

using Touched = std::array<std::optional<Words>, 4>;

// Of the 32 cells from `first` on.
void add_cells(std::optional<Words>& words, exec::Mask cells, std::uint32_t first, int cell_bits) {
  if (cells != 0 && !words) words.emplace();
  for (std::uint64_t left = cells; left != 0; left &= left + (left & -left)) {
    const int start = std::countr_zero(left);
    exec::for_each_word((first + start) << cell_bits, std::countr_one(left >> start) << cell_bits,
                        [&](std::uint64_t index, std::uint64_t bits) { (*words)[index] |= bits; });
  }
}

void add_plane(Touched& touched, ShadowMemory& shadow, ShadowPage& page, int plane, bool has_strong_access) {
  for (std::uint32_t first = 0; first < page_bytes >> page.cell_bits(); first += exec::lane_count) {
    const Mark* const marks = page.marks(plane) + first;
    for (exec::Mask left = exec::lanes_where([&](int cell) { return marks[cell] != 0; }); left != 0;) {
      Touch touch = plane == write_plane ? Touch::write : Touch::read;
      exec::Mask alike = left;
      if (has_strong_access) {
        const std::uint32_t number = marks[exec::first_lane(left)] / exec::lane_count;
        touch = touch_of(shadow.record(number).traits);
        alike = lanes_of_record(marks, number);
      }
      add_cells(touched[static_cast<int>(touch)], alike, first, page.cell_bits());
      left &= ~alike;
    }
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
    Touched touched;
    if (const std::uint64_t* const read = page.read_bytes())
      std::copy_n(read, page_bytes / 64, touched[static_cast<int>(Touch::read)].emplace().begin());
    for (int plane = 0; plane < ShadowPage::planes; ++plane) {
      if (page.has(plane)) add_plane(touched, shadow, page, plane, has_strong_access);
    }
    page.clear();
    for (std::size_t touch = 0; touch < touched.size(); ++touch) {
      if (const std::optional<Words>& words = touched[touch])
        accesses.push_back({&allocation, allocation.address / page_bytes + number, static_cast<Touch>(touch),
                            PageBytes(std::bit_cast<PageBytes::Bits>(*words))});
    }
  });
  return accesses;
}

}  // namespace warpfit::checks
