#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace warpfit::exec {

template <class T>
using Zeroed = std::unique_ptr<T[], decltype(&std::free)>;

// Pages that are never touched cost nothing.
template <class T>
Zeroed<T> zeroed(std::uint64_t count) {
  Zeroed<T> array(static_cast<T*>(std::calloc(count + 1, sizeof(T))), std::free);
  if (!array) throw std::bad_alloc();
  return array;
}

// Calls visit(index, bits) for each word of a bitmap that holds some of these bits.
template <class Visit>
void for_each_word(std::uint64_t first, std::uint64_t count, const Visit& visit) {
  for (const std::uint64_t end = first + count; first < end; first += 64 - first % 64)
    visit(first / 64, ~std::uint64_t{0} >> (64 - std::min(64 - first % 64, end - first)) << first % 64);
}

// Which bytes of a buffer were ever written: one bit each.
class WrittenBytes {
 public:
  explicit WrittenBytes(std::uint64_t bytes) : bytes_(bytes), words_(zeroed<std::uint64_t>(bytes / 64 + 1)) {}

  bool is_whole() const { return !words_; }
  void mark(std::uint64_t offset, std::uint64_t bytes, bool is_written = true);
  void copy(std::uint64_t offset, const WrittenBytes& from, std::uint64_t from_offset, std::uint64_t bytes);

  // The first offset in this state, or `end`.
  std::uint64_t find(bool is_written, std::uint64_t offset, std::uint64_t end) const;

  // The bits of 64 bytes, unless the buffer is whole. Several threads may use these at once.
  std::atomic_ref<std::uint64_t> word(std::uint64_t index) const { return std::atomic_ref(words_[index]); }

 private:
  std::uint64_t bytes_;
  Zeroed<std::uint64_t> words_;
};

}  // namespace warpfit::exec
