#include "exec/written_bytes.hpp"

#include <algorithm>
#include <bit>

namespace warpfit::exec {

void WrittenBytes::mark(std::uint64_t offset, std::uint64_t bytes, bool is_written) {
  if (bytes == 0 || (is_written && is_whole())) return;
  if (is_written && bytes == bytes_) return words_.reset();
  if (is_whole()) {
    words_ = zeroed<std::uint64_t>(bytes_ / 64 + 1);
    std::fill_n(words_.get(), bytes_ / 64 + 1, ~std::uint64_t{0});
  }
  for_each_word(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    words_[index] = is_written ? words_[index] | bits : words_[index] & ~bits;
  });
}

void WrittenBytes::copy(std::uint64_t offset, const WrittenBytes& from, std::uint64_t from_offset,
                        std::uint64_t bytes) {
  const std::uint64_t end = from_offset + bytes;
  bool is_written = true;
  for (std::uint64_t at = from_offset; at < end; is_written = !is_written) {
    const std::uint64_t next = from.find(!is_written, at, end);
    mark(offset + at - from_offset, next - at, is_written);
    at = next;
  }
}

std::uint64_t WrittenBytes::find(bool is_written, std::uint64_t offset, std::uint64_t end) const {
  if (is_whole()) return is_written ? offset : end;
  for (; offset < end; offset += 64 - offset % 64) {
    const std::uint64_t bits = (is_written ? words_[offset / 64] : ~words_[offset / 64]) >> offset % 64;
    if (bits != 0) return std::min(end, offset + std::countr_zero(bits));
  }
  return end;
}

}  // namespace warpfit::exec
