#pragma once

#include <mutex>

#include "exec/memory.hpp"

namespace warpfit::exec {

// Keeps each page as it was before its first write, so that a launch can be undone.
class Journal {
 public:
  static constexpr std::uint64_t page_bytes = 16 << 10;

  Journal();

  // Once for each allocation by each thread, before `save`.
  void open(Allocation& allocation);
  void save(Allocation& allocation, std::uint64_t page) {
    if (std::atomic_ref(allocation.saved_in[page]).load(std::memory_order_acquire) != number_)
      copy(allocation, page);
  }

  void undo();

 private:
  struct Page {
    Allocation* allocation;
    std::uint64_t offset;
    bool was_unwritten;
    std::vector<std::byte> content;  // empty where it was all zeros
    std::vector<std::uint64_t> written;
  };

  void copy(Allocation& allocation, std::uint64_t page);

  std::uint32_t number_;
  std::mutex mutex_;
  std::deque<Page> pages_;
};

}  // namespace warpfit::exec
