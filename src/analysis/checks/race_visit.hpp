#pragma once

#include "analysis/checks/conflict.hpp"
#include "analysis/checks/races.hpp"
#include "exec/cluster.hpp"
#include "support/error.hpp"

namespace warpfit::checks {

inline std::uint8_t traits_of(const exec::Access& access, bool has_fenced) {
  const exec::Op& op = access.op;
  const bool is_write = access.kind != exec::AccessKind::read;
  const int traits = (is_write ? writes : 0) | (op.order.scope == exec::Scope::block ? is_block_scoped : 0) |
                     (op.order.scope == exec::Scope::cluster ? is_cluster_scoped : 0);
  if (op.order.strength == exec::Strength::weak) return op.source->seeds_swap ? traits | is_atomic : traits;
  if (op.source->polls) return traits | is_atomic | polls;
  if (op.order.strength == exec::Strength::relaxed) return traits | is_atomic;
  return traits | is_volatile | (is_write && has_fenced ? may_signal : 0);
}

// A bulk copy's reads end before its writes do.
inline exec::Agent agent_of(const exec::Access& access) {
  return access.op.agent == exec::Agent::bulk_write && access.kind == exec::AccessKind::read
             ? exec::Agent::bulk_read
             : access.op.agent;
}

inline bool changes_nothing(const exec::Access& access) {
  if (access.values == nullptr || access.region.allocation == nullptr) return false;
  for (const int lane : exec::Lanes{access.lanes}) {
    if (std::memcmp(access.values + lane * access.bytes, access.region.data + access.offsets[lane],
                    access.bytes) != 0)
      return false;
  }
  return true;
}

inline bool is_same(const AccessRecord& one, const AccessRecord& other) {
  return one.op == other.op && one.changes_nothing == other.changes_nothing && one.traits == other.traits &&
         one.epoch.time == other.epoch.time && one.epoch.warp == other.epoch.warp &&
         one.epoch.block == other.epoch.block;
}

inline std::uint8_t slot_of(const AccessRecord& record) {
  return static_cast<std::uint8_t>(record.op + 37 * record.epoch.warp);
}

// Checks one access against the history of what it touches, and enters it there.
class Races::Visit {
 public:
  Visit(Races& races, const exec::Warp& warp, const exec::Access& access)
      : races_(races),
        owner_(races.owner_of(access.region)),
        warp_(warp),
        access_(access),
        is_shared_(access.region.allocation == nullptr),
        first_mark_((is_shared_ ? owner_.first_shared_record_ : 1) * exec::lane_count),
        agent_(agent_of(access)),
        now_(races.order_.now(warp.index)),
        record_{agent_ == exec::Agent::none
                    ? now_
                    : races.order_.now(warp.index, exec::first_lane(access.lanes), agent_),
                races.block_.program().index_of(access.op) & 0x7fffff,
                races.is_library_kernel_ && changes_nothing(access),
                traits_of(access, races.order_.has_fenced(warp.index))},
        has_finer_order_(races.order_.has_finer_order(warp.index)),
        observes_(
            (record_.traits & is_atomic) != 0 &&
            (access.kind == exec::AccessKind::atomic ? !access.op.out.empty() : access.op.source->polls)) {}

  void run() {
    PageTable& pages = is_shared_ ? owner_.shared_pages_ : races_.pages_of(*access_.region.allocation);
    const bool must_lock = !is_shared_ && races_.block_.is_parallel();
    const bool synchronises = access_.op.order.strength != exec::Strength::weak && !access_.op.is_copy() &&
                              races_.block_.program().has_release;
    // Counted from an aligned address, so that no access straddles a page or a cell.
    const std::uint64_t base =
        is_shared_ ? access_.region.base : access_.region.address % ShadowPage::page_bytes;
    const int access_bits =
        std::countr_zero(access_.bytes | static_cast<std::uint32_t>(is_shared_ ? base | 32 : 32));
    if (is_scattered()) prefetch(pages, base, must_lock);
    for (exec::Mask left = access_.lanes; left != 0;) {
      const std::uint64_t number = (base + access_.offsets[exec::first_lane(left)]) >> ShadowPage::page_bits;
      ShadowPage& page = pages[number];
      const std::unique_lock lock = must_lock ? std::unique_lock(page) : std::unique_lock<ShadowPage>();
      if (page.is_new()) pages.note_use(page);
      const bool was_worth_packing = page.is_worth_packing();
      if (page.is_packed()) page.unpack();
      page.fit(access_bits);
      if (!is_shared_ && !was_worth_packing && page.is_worth_packing()) races_.narrow_pages_.push_back(&page);
      const int cell_bits = page.cell_bits();
      const std::uint32_t cells = access_.bytes >> cell_bits;
      left &= ~visit_together(page, base - (number << ShadowPage::page_bits), left);
      if (!is_shared_ && cells == 1)
        left &= ~lanes_of_full_cells(page, base - (number << ShadowPage::page_bits), left);
      for (; left != 0; left &= left - 1) {
        const int lane = exec::first_lane(left);
        const std::uint64_t place = base + access_.offsets[lane] - (number << ShadowPage::page_bits);
        if (place >= ShadowPage::page_bytes) break;
        const auto first = static_cast<std::uint32_t>(place >> cell_bits);
        if (synchronises && access_.kind != exec::AccessKind::write && !access_.op.out.empty()) {
          races_.order_.observe(warp_, access_, lane);
          has_finer_order_ = races_.order_.has_finer_order(warp_.index);
        }
        const std::uint32_t end = std::min(first + cells, ShadowPage::page_bytes >> cell_bits);
        for (std::uint32_t cell = first; cell < end; ++cell)
          visit(page, cell, lane, (cell - first) << cell_bits);
        if (synchronises && access_.kind != exec::AccessKind::read)
          races_.order_.publish(warp_, access_, lane);
      }
    }
    if (races_.spare_threads_ && !is_shared_) tell_spare_threads();
    for (const Race& race : races_found_) report_race(races_.findings_, races_.block_, warp_, access_, race);
  }

 private:
  // What holds for all lanes of an earlier record. Neighbouring cells mostly have the same.
  struct Earlier {
    std::uint32_t number = 0;
    AccessRecord record;
    Distance distance;
    Conflict conflict;
    bool is_settled;
    bool lacks_proxy_fence = false;
  };

  bool is_scattered() const {
    const std::uint64_t first = access_.offsets[exec::first_lane(access_.lanes)];
    const std::uint64_t last = access_.offsets[exec::last_lane(access_.lanes)];
    return std::max(first, last) - std::min(first, last) >
           std::uint64_t{exec::lane_count} * ShadowPage::page_bytes;
  }

  // Lane by lane, each would wait for the processor's memory in turn.
  [[gnu::noinline]] void prefetch(PageTable& pages, std::uint64_t base, bool must_lock) const {
    for (const int lane : exec::Lanes{access_.lanes})
      __builtin_prefetch(&pages[(base + access_.offsets[lane]) >> ShadowPage::page_bits]);
    for (const int lane : exec::Lanes{access_.lanes}) {
      ShadowPage& page = pages[(base + access_.offsets[lane]) >> ShadowPage::page_bits];
      const std::unique_lock lock = must_lock ? std::unique_lock(page) : std::unique_lock<ShadowPage>();
      page.prefetch((base + access_.offsets[lane]) % ShadowPage::page_bytes);
    }
  }

  [[gnu::noinline]] void tell_spare_threads() {
    SpareThreads& spare = *races_.spare_threads_;
    if (access_.kind == exec::AccessKind::read) {
      if (mark(0) != 0) spare.note_read(access_, mark(0));
      return;
    }
    for (const int lane : exec::Lanes{held_lanes_}) {
      for (const auto& read : spare.reads_of(access_.region.address + access_.offsets[lane], access_.bytes))
        check(earlier(read_planes, read.mark), read.mark, lane, 0, 0);
    }
  }

  const Earlier& earlier(int plane, Mark mark) {
    Earlier& known = earlier_[plane];
    const std::uint32_t number = mark / exec::lane_count;
    if (known.number != number) look_up(known, number);
    return known;
  }

  void look_up(Earlier& known, std::uint32_t number) const {
    known.number = number;
    known.record = is_shared_ ? owner_.shared_records_[number - owner_.first_shared_record_]
                              : races_.shadow_.record(number);
    known.distance = distance_between(known.record.epoch, now_);
    known.conflict = conflict_between(known.record.traits, record_.traits, known.distance, is_shared_);
    known.is_settled = races_.order_.is_settled(known.record.epoch, warp_.index);
    if (agent_ != exec::Agent::none) look_up_for_agent(known);
  }

  [[gnu::noinline]] void look_up_for_agent(Earlier& known) const {
    const Epoch& then = known.record.epoch;
    const exec::Op& op = races_.block_.program().ops[known.record.op];
    known.is_settled |= agent_ == exec::Agent::warpgroup && then.warp == record_.epoch.warp &&
                        then.block == now_.block && then.time <= record_.epoch.time;
    known.lacks_proxy_fence = is_shared_ && (known.record.traits & writes) != 0 &&
                              op.action == exec::Action::store && races_.order_.lacks_proxy_fence(then);
  }

  // Says whether the mark happens before this lane, and notes a race where it must but does not.
  bool check(const Earlier& then, Mark mark, int lane, std::uint32_t byte, int cell_bits) {
    const int then_lane = static_cast<int>(mark % exec::lane_count);
    if (access_.op.order.is_read_only && (then.record.traits & writes) != 0 && !then.record.changes_nothing)
      note({Conflict::read_only, then.record, then_lane, lane});
    if (then.lacks_proxy_fence) note({Conflict::no_proxy_fence, then.record, then_lane, lane});
    if (then.is_settled || (then.distance == Distance::same_warp && then_lane == lane)) return true;
    const Ordered ordered = has_finer_order_
                                ? races_.order_.finer_order(then.record.epoch, then_lane, warp_.index, lane)
                                : Ordered::no;
    if (ordered != Ordered::yes && then.conflict != Conflict::none)
      note_race(then, then_lane, lane, ordered, byte, 1U << cell_bits);
    return ordered != Ordered::no;
  }

  bool writes_same_value(const Earlier& then, int then_lane, int lane, std::uint32_t byte,
                         std::uint32_t bytes) const {
    if (access_.kind != exec::AccessKind::write || access_.values == nullptr ||
        races_.block_.program().ops[then.record.op].action == exec::Action::atomic ||
        (then.record.traits & writes) == 0)
      return false;
    const bool is_this_instruction = then.number == mark_ / exec::lane_count && then_lane < lane &&
                                     exec::has_lane(access_.lanes, then_lane) &&
                                     access_.offsets[then_lane] == access_.offsets[lane];
    const std::byte* const before = is_this_instruction ? access_.values + then_lane * access_.bytes
                                                        : access_.region.data + access_.offsets[lane];
    return std::memcmp(before + byte, access_.values + lane * access_.bytes + byte, bytes) == 0;
  }

  [[gnu::noinline]] void note_race(const Earlier& then, int then_lane, int lane, Ordered ordered,
                                   std::uint32_t byte, std::uint32_t bytes) {
    if (then.distance == Distance::other_block) races_.block_.require_order();
    Conflict conflict = then.conflict;
    // An algorithm that works in place may write back what a neighbour reads.
    if ((then.record.changes_nothing && record_.traits == 0) ||
        (record_.changes_nothing && then.record.traits == 0))
      return;
    const exec::Op& earlier = races_.block_.program().ops[then.record.op];
    if (ordered == Ordered::but_for_fence) {
      // CUDA's own guide hands on volatile results so: what goes past the L1 cache meets no old value. A lock
      // must also keep the accesses inside it from starting early.
      if (access_.op.order.skips_l1 && !races_.order_.has_taken_lock()) return;
      conflict = Conflict::no_acquire;
    } else if (writes_same_value(then, then_lane, lane, byte, bytes)) {
      // Cooperative groups let all lanes of a warp store its result.
      if (conflict != Conflict::plain || (is_shared_ && then.distance == Distance::same_warp &&
                                          &earlier == &access_.op && races_.findings_.is_in_library(earlier)))
        return;
      conflict = Conflict::same_value;
    } else if (races_.set_once_.matches(earlier, access_.op) ||
               races_.set_once_.matches(access_.op, earlier)) {
      conflict = Conflict::same_value;
    }
    note({conflict, then.record, then_lane, lane});
  }

  [[gnu::noinline]] void note(const Race& race) {
    if (races_.spare_threads_ && races_.spare_threads_->holds_back(races_.block_, warp_, access_, race)) {
      held_lanes_ |= exec::lane_bit(race.lane);
      return;
    }
    for (Race& known : races_found_) {
      if (known.earlier.op != race.earlier.op) continue;
      if (race.conflict > known.conflict) known = race;
      return;
    }
    races_found_.push_back(race);
  }

  Mark mark(int lane) {
    if (mark_ == 0) mark_ = is_shared_ ? owner_.record_shared(record_) : races_.record_global(record_);
    return mark_ == 0 ? 0 : mark_ + lane;
  }

  // How readily a mark gives way: not at all, to an access that comes after it, or with nothing lost.
  enum Claim { stands, is_ordered, is_covered };

  [[gnu::always_inline]] Claim examine(ShadowPage& page, int plane, std::uint32_t cell, int lane,
                                       std::uint32_t byte) {
    const Mark old = page.get(plane, cell);
    if (old < first_mark_) return is_covered;
    const Earlier& then = earlier(plane, old);
    const bool is_before = check(then, old, lane, byte, page.cell_bits());
    // Whatever comes after an atomic that was read also comes after the atomics that led to its value.
    const bool is_observed =
        observes_ && then.conflict == Conflict::none && (then.record.traits & writes) != 0;
    if (!is_observed && record_.traits != writes)
      return !is_before ? stands : then.record.traits == record_.traits ? is_covered : is_ordered;
    page.set(plane, cell, 0);
    return is_covered;
  }

  [[gnu::always_inline]] void visit(ShadowPage& page, std::uint32_t cell, int lane, std::uint32_t byte) {
    const int own = (record_.traits & writes) != 0 ? atomic_planes : read_planes;
    const int other = atomic_planes + read_planes - own;
    if (page.get(write_plane, cell) >= first_mark_) examine(page, write_plane, cell, lane, byte);
    if (page.has(other)) {
      examine(page, other, cell, lane, byte);
      examine(page, other + 1, cell, lane, byte);
    }
    const bool has_own = page.has(own);
    const Claim first = has_own ? examine(page, own, cell, lane, byte) : is_covered;
    const Claim second = has_own && page.has(own + 1) ? examine(page, own + 1, cell, lane, byte) : is_covered;
    if ((record_.traits & (writes | is_atomic)) == writes) return page.set(write_plane, cell, mark(lane));
    if (first != stands || second != stands)
      return page.set(first >= second ? own : own + 1, cell, mark(lane));
    // Of three that are unordered, the two furthest apart are kept: no barrier comes after only those.
    const Earlier& one = earlier_[own];
    const Earlier& two = earlier_[own + 1];
    if (one.distance > distance_between(one.record.epoch, two.record.epoch) ||
        (one.record.traits == two.record.traits && one.record.traits != record_.traits))
      page.set(own + 1, cell, mark(lane));
  }

  // With nothing to order blocks, whatever would race with this atomic races with one of two like it from
  // different blocks.
  bool is_full(Mark first, Mark second) const {
    if (first == 0 || second == 0) return false;
    const AccessRecord& one = races_.shadow_.record(first / exec::lane_count);
    const AccessRecord& two = races_.shadow_.record(second / exec::lane_count);
    return one.traits == record_.traits && two.traits == record_.traits &&
           distance_between(one.epoch, two.epoch) == Distance::other_block;
  }

  // Among the lanes up to the first that leaves the page.
  exec::Mask lanes_of_full_cells(ShadowPage& page, std::uint64_t base, exec::Mask lanes) {
    if (record_.traits != (writes | is_atomic) || races_.block_.program().has_release ||
        !page.has(atomic_planes + 1) || page.has(write_plane) || page.has(read_planes))
      return 0;
    constexpr std::uint32_t known_cells = 1024;
    races_.full_cells_.resize(known_cells, ~std::uint64_t{0});
    std::uint64_t* const known = races_.full_cells_.data();
    const Mark* const firsts = page.marks(atomic_planes);
    const Mark* const seconds = page.marks(atomic_planes + 1);
    const int cell_bits = page.cell_bits();
    exec::Mask full = 0;
    for (const int lane : exec::Lanes{lanes}) {
      const std::uint64_t place = base + access_.offsets[lane];
      if (place >= ShadowPage::page_bytes) break;
      const std::uint64_t cell = place >> cell_bits;
      const std::uint64_t marks = std::uint64_t{firsts[cell]} << 32 | seconds[cell];
      if (known[cell % known_cells] != marks) [[unlikely]] {
        if (!is_full(firsts[cell], seconds[cell])) continue;
        known[cell % known_cells] = marks;
      }
      full |= exec::lane_bit(lane);
    }
    return full;
  }

  // The marks of one cell for each lane, where those cells lie in a row.
  struct InRow {
    const Mark* read(ShadowPage& page, int plane) const { return page.marks(plane) + first; }
    void write(ShadowPage& page, int plane, exec::Mask lanes, Mark start, Mark step) const {
      Mark* const marks = page.marks(plane) + first;
      for (Mark lane = 0; lane < exec::lane_count; ++lane) {
        const Mark kept = (lanes >> lane & 1) - 1;
        marks[lane] = (marks[lane] & kept) | ((start + lane) & -step & ~kept);
      }
    }

    std::uint32_t first;
  };

  // The same where they lie anywhere in the page.
  struct Apart {
    const Mark* read(ShadowPage& page, int plane) {
      const Mark* const marks = page.marks(plane) + part;
      for (int lane = 0; lane < exec::lane_count; ++lane) copies[lane] = marks[firsts[lane]];
      return copies.data();
    }
    void write(ShadowPage& page, int plane, exec::Mask lanes, Mark start, Mark step) const {
      Mark* const marks = page.marks(plane) + part;
      for (const int lane : exec::Lanes{lanes}) marks[firsts[lane]] = (start + lane) & -step;
    }

    exec::PerLane<std::uint32_t> firsts;
    std::uint32_t part = 0;  // which of each lane's cells
    exec::PerLane<Mark> copies;
  };

  // Of these lanes, those whose mark is void, or that of a plain access which comes before the lane's.
  // `stand` gets the other plain ones.
  template <class Cells>
  exec::Mask lanes_after(ShadowPage& page, int plane, Cells& cells, exec::Mask lanes, exec::Mask& stand) {
    if (!page.has(plane) || lanes == 0) return lanes;
    const Mark* const marks = cells.read(page, plane);
    exec::Mask after = lanes & exec::lanes_where([&](int lane) { return marks[lane] < first_mark_; });
    for (exec::Mask left = lanes & ~after; left != 0;) {
      const Earlier& then = earlier(plane, marks[exec::first_lane(left)]);
      const exec::Mask alike = left & lanes_of_record(marks, then.number);
      left &= ~alike;
      if (then.record.traits != (plane == write_plane ? writes : 0)) continue;
      const auto own = [&] {
        return exec::lanes_where([&](Mark lane) { return marks[lane] % exec::lane_count == lane; });
      };
      after |= alike & (then.is_settled ? exec::all_lanes : then.distance == Distance::same_warp ? own() : 0);
      stand |= alike & ~after;
    }
    return after;
  }

  // Does what `visit` would for lanes whose cells all differ, and gives those that need no closer look.
  template <class Cells>
  exec::Mask visit_cells(ShadowPage& page, Cells& cells, exec::Mask lanes) {
    const auto set = [&](int plane, exec::Mask own, Mark step) {
      if (own != 0 && (step != 0 || page.has(plane))) cells.write(page, plane, own, mark_, step);
    };
    exec::Mask ignored = 0;
    exec::Mask first_stands = 0;
    exec::Mask second_stands = 0;
    const exec::Mask after_write = lanes_after(page, write_plane, cells, lanes, ignored);
    const exec::Mask after_first = lanes_after(page, read_planes, cells, after_write, first_stands);
    const exec::Mask after_second = lanes_after(
        page, read_planes + 1, cells, record_.traits == writes ? after_first : first_stands, second_stands);
    if (record_.traits == writes) {
      set(read_planes, after_second, 0);
      set(read_planes + 1, after_second, 0);
      set(write_plane, after_second, 1);
      return after_second;
    }
    set(read_planes, after_first, 1);
    set(read_planes + 1, after_second, 1);
    return after_first | after_second;
  }

  // Enters a plain access for many lanes at once, and gives those. `base` turns an offset into a place in the
  // page.
  exec::Mask visit_together(ShadowPage& page, std::uint64_t base, exec::Mask lanes) {
    constexpr int fewest_lanes = 6;
    if (std::popcount(lanes) < fewest_lanes || (record_.traits & ~writes) != 0 ||
        agent_ != exec::Agent::none || has_finer_order_ || page.has(atomic_planes) ||
        access_.op.order.is_read_only || is_scattered() || mark(0) == 0)
      return 0;
    const int cell_bits = page.cell_bits();
    const std::uint32_t parts = access_.bytes >> cell_bits;
    const std::uint64_t last_place = ShadowPage::page_bytes - access_.bytes;
    if (lanes == exec::all_lanes && parts == 1 && access_.is_contiguous &&
        base + access_.offsets.back() <= last_place) {
      InRow cells{static_cast<std::uint32_t>((base + access_.offsets[0]) >> cell_bits)};
      return visit_cells(page, cells, lanes);
    }
    Apart cells;
    cells.firsts = {};
    exec::Mask rising = 0;
    std::uint64_t end = 0;
    // A lane that does not lie beyond all before it may share a cell with one, and so comes after them.
    for (const int lane : exec::Lanes{lanes}) {
      const std::uint64_t place = base + access_.offsets[lane];
      if (place >= ShadowPage::page_bytes) break;
      if (place < end) continue;
      end = place + access_.bytes;
      cells.firsts[lane] = static_cast<std::uint32_t>(place >> cell_bits);
      rising |= exec::lane_bit(lane);
    }
    if (end > ShadowPage::page_bytes || std::popcount(rising) < fewest_lanes) return 0;
    for (; cells.part < parts; ++cells.part) rising = visit_cells(page, cells, rising);
    return rising;
  }

  Races& races_;
  Races& owner_;  // of shared memory
  const exec::Warp& warp_;
  const exec::Access& access_;
  const bool is_shared_;
  const Mark first_mark_;
  const exec::Agent agent_;
  const Epoch now_;
  const AccessRecord record_;
  bool has_finer_order_;
  const bool observes_;
  Mark mark_ = 0;
  exec::Mask held_lanes_ = 0;  // with a race that waits for a spare thread
  std::array<Earlier, ShadowPage::planes> earlier_;
  boost::container::small_vector<Race, 2> races_found_;
};

}  // namespace warpfit::checks
