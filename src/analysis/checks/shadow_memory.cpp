#include "analysis/checks/shadow_memory.hpp"

#include <algorithm>
#include <thread>

namespace warpfit::checks {

Mark* ShadowPage::add(int plane) {
  return planes_[plane] = exec::zeroed<Mark>(std::size_t{1} << count_bits_).release();
}

void ShadowPage::split(int cell_bits) {
  const int added_bits = this->cell_bits() - cell_bits;
  count_bits_ += added_bits;
  for (int plane = 0; plane < planes; ++plane) {
    const exec::Zeroed<Mark> old(planes_[plane], std::free);
    if (!old) continue;
    planes_[plane] = nullptr;
    Mark* const marks = add(plane);
    for (std::uint32_t cell = 0; cell < 1U << count_bits_; ++cell) marks[cell] = old[cell >> added_bits];
  }
}

void ShadowPage::add_read_bytes() {
  std::atomic_ref(read_bytes_)
      .store(exec::zeroed<std::uint64_t>(page_bytes / 64).release(), std::memory_order_release);
}

void ShadowPage::clear() {
  for (Mark*& plane : planes_) std::free(std::exchange(plane, nullptr));
  std::free(std::exchange(read_bytes_, nullptr));
  count_bits_ = packings_ = 0;
  is_packed_ = false;
}

// A run is two words: its first mark, then twice its length plus its step. An empty one ends the list.
void ShadowPage::pack() {
  const std::uint32_t cells = 1U << count_bits_;
  ++packings_;
  is_packed_ = true;
  std::array<std::vector<Mark>, planes> runs;
  for (int plane = 0; plane < planes; ++plane) {
    const Mark* const marks = planes_[plane];
    for (std::uint32_t first = 0, end = 0; marks != nullptr && first < cells; first = end) {
      const Mark step = first + 1 < cells && marks[first + 1] == marks[first] + 1 ? 1 : 0;
      for (end = first + 1; end < cells && marks[end] == marks[end - 1] + step;) ++end;
      runs[plane].insert(runs[plane].end(), {marks[first], 2 * (end - first) + step});
    }
    if (runs[plane].size() <= cells / 2) continue;
    packings_ = most_packings;
    is_packed_ = false;
    return;
  }
  for (int plane = 0; plane < planes; ++plane) {
    if (!has(plane)) continue;
    std::free(std::exchange(planes_[plane], exec::zeroed<Mark>(runs[plane].size() + 2).release()));
    std::ranges::copy(runs[plane], planes_[plane]);
  }
}

void ShadowPage::unpack() {
  is_packed_ = false;
  for (int plane = 0; plane < planes; ++plane) {
    const exec::Zeroed<Mark> runs(std::exchange(planes_[plane], nullptr), std::free);
    if (!runs) continue;
    Mark* marks = add(plane);
    for (const Mark* run = runs.get(); run[1] != 0; run += 2) {
      for (std::uint32_t cell = 0; cell < run[1] / 2; ++cell) *marks++ = run[0] + cell * (run[1] % 2);
    }
  }
}

void ShadowPage::lock() {
  constexpr int spins_before_yield = 256;
  const std::atomic_ref is_locked(is_locked_);
  for (int spins = 0;
       is_locked.load(std::memory_order_relaxed) || is_locked.exchange(true, std::memory_order_acquire);
       ++spins) {
    if (spins > spins_before_yield) std::this_thread::yield();
  }
}

void PageTable::note_use(ShadowPage& page) {
  const std::scoped_lock lock(mutex_);
  used_.push_back(&page);
}

std::uint64_t* PageTable::add_read_bytes(ShadowPage& page) {
  const std::scoped_lock lock(page);
  if (page.is_new()) note_use(page);
  if (page.read_bytes() == nullptr) page.add_read_bytes();
  return page.read_bytes();
}

void PageTable::note_read(const exec::Access& access, std::uint64_t base, bool is_parallel) {
  exec::for_each_word(access, base, [&](std::uint64_t index, std::uint64_t bits) {
    constexpr std::uint64_t words_in_page = ShadowPage::page_bytes / 64;
    ShadowPage& page = pages_[index / words_in_page];
    std::uint64_t* const words = page.read_bytes();
    std::uint64_t& word = (words != nullptr ? words : add_read_bytes(page))[index % words_in_page];
    if (!is_parallel) {
      word |= bits;
    } else if ((bits & ~std::atomic_ref(word).load(std::memory_order_relaxed)) != 0) {
      std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed);
    }
  });
}

void PageTable::clear() {
  for (ShadowPage* page : used_) page->clear();
  used_.clear();
}

std::vector<std::uint64_t> PageTable::used_pages() const {
  std::vector<std::uint64_t> numbers(used_.size());
  std::ranges::transform(used_, numbers.begin(), [&](const ShadowPage* page) { return page - pages_.get(); });
  std::ranges::sort(numbers);
  return numbers;
}

PageTable& ShadowMemory::pages_of(exec::Allocation& allocation) {
  const std::scoped_lock lock(mutex_);
  return tables_.try_emplace({allocation.serial, &allocation}, allocation.bytes + ShadowPage::page_bytes)
      .first->second;
}

void ShadowMemory::for_each_page(
    const std::function<void(exec::Allocation&, std::uint64_t, ShadowPage&)>& visit) {
  for (auto& [key, table] : tables_) {
    for (const std::uint64_t number : table.used_pages()) visit(*key.second, number, table[number]);
  }
}

std::uint32_t ShadowMemory::reserve_records() {
  const std::scoped_lock lock(mutex_);
  if (is_exhausted()) return 0;
  if (!segments_[next_ / segment])
    segments_[next_ / segment] = std::make_unique_for_overwrite<AccessRecord[]>(segment);
  return std::exchange(next_, next_ + batch);
}

}  // namespace warpfit::checks
