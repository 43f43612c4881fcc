#pragma once

#include <functional>
#include <mutex>

#include "analysis/checks/happens_before.hpp"

// The accesses that each piece of memory remembers, for finding races.
namespace warpfit::checks {

enum Trait : std::uint8_t {
  writes = 1,
  is_volatile = 2,
  is_atomic = 4,  // or a relaxed load or store, or a volatile load that polls
  is_block_scoped = 8,
  polls = 16,       // a loop waits for its value
  may_signal = 32,  // a volatile store after a fence, as of a flag
  is_cluster_scoped = 64,
};

// An access by a warp. All the memory that it touched refers to it.
struct AccessRecord {
  Epoch epoch;
  std::uint32_t op : 23;
  std::uint32_t changes_nothing : 1;  // known only of a library's own kernels
  std::uint32_t traits : 8;
};

// The number of a record, then five bits for the lane. 0 is none.
using Mark = std::uint32_t;
inline constexpr std::uint32_t most_records = 1 << 27;

// Among 32 marks.
inline exec::Mask lanes_of_record(const Mark* marks, std::uint32_t number) {
  return exec::lanes_where([&](int lane) { return marks[lane] / exec::lane_count == number; });
}

inline constexpr int write_plane = 0;
// Each is the first of two.
inline constexpr int read_planes = 1;
inline constexpr int atomic_planes = 3;

// The marks of a page. A cell is as wide as the narrowest access so far. It has a mark for the last plain
// write, two for reads since, and two for atomics. Each such plane takes memory only once it is used.
class ShadowPage {
 public:
  static constexpr int planes = 5;
  static constexpr int page_bits = 12;
  static constexpr std::uint32_t page_bytes = 1 << page_bits;

  int cell_bits() const { return page_bits - count_bits_; }
  bool is_new() const { return count_bits_ == 0 && read_bytes_ == nullptr; }
  void fit(int access_bits) {
    if (access_bits < cell_bits()) split(access_bits);
  }
  bool has(int plane) const { return planes_[plane] != nullptr; }
  Mark get(int plane, std::uint32_t cell) const {
    return planes_[plane] != nullptr ? planes_[plane][cell] : 0;
  }
  void set(int plane, std::uint32_t cell, Mark mark) { marks(plane)[cell] = mark; }
  Mark* marks(int plane) { return planes_[plane] != nullptr ? planes_[plane] : add(plane); }

  // In a buffer that nothing writes, a bit for each byte that was read. Null until the second is called.
  std::uint64_t* read_bytes() { return std::atomic_ref(read_bytes_).load(std::memory_order_acquire); }
  void add_read_bytes();

  void prefetch(std::uint32_t byte) const {
    for (const Mark* const plane : planes_) {
      if (plane != nullptr && !is_packed_) __builtin_prefetch(plane + (byte >> cell_bits()));
    }
  }
  void clear();

  // Marks of cells narrower than a word outweigh the data, but mostly form runs: they count up by lane, or
  // repeat. A page that is out of use can be kept as those runs.
  bool is_worth_packing() const { return cell_bits() < 2 && !is_packed_ && packings_ < most_packings; }
  bool is_packed() const { return is_packed_; }
  void pack();
  void unpack();

  void lock();
  void unlock() { std::atomic_ref(is_locked_).store(false, std::memory_order_release); }

 private:
  // A page that is taken up again and again stays as it is.
  static constexpr int most_packings = 4;

  void split(int cell_bits);
  Mark* add(int plane);

  // All zeros is a new page, so that a table of them costs nothing until it is touched.
  std::array<Mark*, planes> planes_;
  std::uint64_t* read_bytes_;
  std::uint8_t count_bits_;
  std::uint8_t packings_;
  bool is_packed_;
  bool is_locked_;
};

class PageTable {
 public:
  explicit PageTable(std::uint64_t bytes)
      : pages_(exec::zeroed<ShadowPage>(bytes >> ShadowPage::page_bits)) {}
  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable() { clear(); }

  ShadowPage& operator[](std::uint64_t page) { return pages_[page]; }
  void note_use(ShadowPage& page);
  // In order.
  std::vector<std::uint64_t> used_pages() const;
  void clear();

  // Reads of a buffer that nothing writes cannot race, so they need no history. Each gives false where the
  // other has been called before.
  bool presume_read_only() { return claim(Use::read_only); }
  bool note_write() { return claim(Use::written); }
  // `base` is where the buffer starts in its first page.
  void note_read(const exec::Access& access, std::uint64_t base, bool is_parallel);

 private:
  enum class Use : std::uint8_t { unknown, read_only, written };

  bool claim(Use wanted) {
    Use known = use_.load(std::memory_order_relaxed);
    return (known == Use::unknown && use_.compare_exchange_strong(known, wanted)) || known == wanted;
  }
  [[gnu::noinline]] std::uint64_t* add_read_bytes(ShadowPage& page);

  std::atomic<Use> use_ = Use::unknown;
  exec::Zeroed<ShadowPage> pages_;
  std::mutex mutex_;
  std::vector<ShadowPage*> used_;
};

// Thrown at a write to a buffer that was presumed to be read-only. The launch must then be checked again.
struct WrittenAfterAll {};

// Global memory's history over one launch. All cores share it.
class ShadowMemory {
 public:
  static constexpr std::uint32_t batch = 256;

  PageTable& pages_of(exec::Allocation& allocation);
  void for_each_page(const std::function<void(exec::Allocation&, std::uint64_t number, ShadowPage&)>& visit);
  // The first of `batch` numbers, or 0 once there are no more.
  std::uint32_t reserve_records();
  AccessRecord& record(std::uint32_t number) { return segments_[number / segment][number % segment]; }
  bool is_exhausted() const { return next_ == most_records; }

  Releases releases;
  bool presumes_read_only = false;

 private:
  static constexpr std::uint32_t segment = 1 << 16;

  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, exec::Allocation*>, PageTable> tables_;  // by serial
  std::array<std::unique_ptr<AccessRecord[]>, most_records / segment> segments_;
  std::uint32_t next_ = batch;
};

}  // namespace warpfit::checks
