#include "checks/races.hpp"

#include "checks/conflict.hpp"
#include "support/error.hpp"

namespace warpfit::checks {
namespace {

using cpu::AccessKind;
using cpu::lane_count;
using cpu::Strength;

constexpr int write_plane = 0;
// Each is the first of two.
constexpr int read_planes = 1;
constexpr int atomic_planes = 3;

std::uint8_t traits_of(const cpu::Access& access, bool has_fenced) {
  const cpu::Op& op = access.op;
  const bool is_write = access.kind != AccessKind::read;
  const int traits = (is_write ? writes : 0) | (op.order.scope == cpu::Scope::block ? is_block_scoped : 0);
  if (op.order.strength == Strength::weak) return traits;
  if (op.source->polls) return traits | is_atomic | polls;
  if (op.order.strength == Strength::relaxed) return traits | is_atomic;
  return traits | is_volatile | (is_write && has_fenced ? may_signal : 0);
}

bool is_same(const Stamp& one, const Stamp& other) {
  return one.op == other.op && one.traits == other.traits && one.moment.time == other.moment.time &&
         one.moment.warp == other.moment.warp && one.moment.block == other.moment.block;
}

std::uint8_t slot_of(const Stamp& stamp) {
  return static_cast<std::uint8_t>(stamp.op + 37 * stamp.moment.warp);
}

}  // namespace

// Checks one access against the history of what it touches, and enters it there.
class Races::Visit {
 public:
  Visit(Races& races, const cpu::Warp& warp, const cpu::Access& access)
      : races_(races),
        warp_(warp),
        access_(access),
        is_shared_(access.region.allocation == nullptr),
        first_mark_((is_shared_ ? races.first_shared_stamp_ : 1) * lane_count),
        stamp_{races.ordering_.now(warp.index), races.block_.program().index_of(access.op) & 0xffffff,
               traits_of(access, races.ordering_.has_fenced(warp.index))},
        has_finer_order_(races.ordering_.has_finer_order(warp.index)),
        observes_((stamp_.traits & is_atomic) != 0 &&
                  (access.kind == AccessKind::atomic ? !access.op.out.empty() : access.op.source->polls)) {}

  void run() {
    PageTable& pages = is_shared_ ? races_.shared_pages_ : races_.pages_of(*access_.region.allocation);
    const bool must_lock = !is_shared_ && races_.block_.is_parallel();
    const bool synchronises =
        access_.op.order.strength != Strength::weak && races_.block_.program().has_release;
    // Counted from an aligned address, so that no access straddles a page or a cell.
    const std::uint64_t base =
        is_shared_ ? access_.region.base : access_.region.address % PageHistory::page_bytes;
    const int access_bits =
        std::countr_zero(access_.bytes | static_cast<std::uint32_t>(is_shared_ ? base | 32 : 32));
    if (is_scattered()) prefetch(pages, base, must_lock);
    for (cpu::Mask left = access_.lanes; left != 0;) {
      const std::uint64_t number = (base + access_.offsets[cpu::first_lane(left)]) >> PageHistory::page_bits;
      PageHistory& page = pages[number];
      const std::unique_lock lock = must_lock ? std::unique_lock(page) : std::unique_lock<PageHistory>();
      if (page.is_new()) pages.note_use(page);
      const bool was_worth_packing = page.is_worth_packing();
      if (page.is_packed()) page.unpack();
      page.fit(access_bits);
      if (!is_shared_ && !was_worth_packing && page.is_worth_packing()) races_.narrow_pages_.push_back(&page);
      const int cell_bits = page.cell_bits();
      const std::uint32_t cells = access_.bytes >> cell_bits;
      for (; left != 0; left &= left - 1) {
        const int lane = cpu::first_lane(left);
        const std::uint64_t place = base + access_.offsets[lane] - (number << PageHistory::page_bits);
        if (place >= PageHistory::page_bytes) break;
        const auto first = static_cast<std::uint32_t>(place >> cell_bits);
        if (synchronises && access_.kind != AccessKind::write && !access_.op.out.empty()) {
          races_.ordering_.observe(warp_, access_, lane);
          has_finer_order_ = races_.ordering_.has_finer_order(warp_.index);
        }
        const std::uint32_t end = std::min(first + cells, PageHistory::page_bytes >> cell_bits);
        for (std::uint32_t cell = first; cell < end; ++cell)
          visit(page, cell, lane, (cell - first) << cell_bits);
        if (synchronises && access_.kind != AccessKind::read) races_.ordering_.publish(warp_, access_, lane);
      }
    }
    for (const Race& race : races_found_) report_race(races_.findings_, races_.block_, warp_, access_, race);
  }

 private:
  // What holds for all lanes of an earlier stamp. Neighbouring cells mostly have the same.
  struct Earlier {
    std::uint32_t number = 0;
    Stamp stamp;
    Distance distance;
    Conflict conflict;
    bool is_settled;
  };

  bool is_scattered() const {
    const std::uint64_t first = access_.offsets[cpu::first_lane(access_.lanes)];
    const std::uint64_t last = access_.offsets[cpu::last_lane(access_.lanes)];
    return std::max(first, last) - std::min(first, last) >
           std::uint64_t{lane_count} * PageHistory::page_bytes;
  }

  // Lane by lane, each would wait for the processor's memory in turn.
  [[gnu::noinline]] void prefetch(PageTable& pages, std::uint64_t base, bool must_lock) const {
    for (const int lane : cpu::Lanes{access_.lanes})
      __builtin_prefetch(&pages[(base + access_.offsets[lane]) >> PageHistory::page_bits]);
    for (const int lane : cpu::Lanes{access_.lanes}) {
      PageHistory& page = pages[(base + access_.offsets[lane]) >> PageHistory::page_bits];
      const std::unique_lock lock = must_lock ? std::unique_lock(page) : std::unique_lock<PageHistory>();
      page.prefetch((base + access_.offsets[lane]) % PageHistory::page_bytes);
    }
  }

  const Earlier& earlier(int plane, Mark mark) {
    Earlier& known = earlier_[plane];
    const std::uint32_t number = mark / lane_count;
    if (known.number != number) look_up(known, number);
    return known;
  }

  void look_up(Earlier& known, std::uint32_t number) const {
    known.number = number;
    known.stamp = is_shared_ ? races_.shared_stamps_[number - races_.first_shared_stamp_]
                             : races_.history_.stamp(number);
    known.distance = distance_between(known.stamp.moment, stamp_.moment);
    known.conflict = conflict_between(known.stamp.traits, stamp_.traits, known.distance, is_shared_);
    known.is_settled = races_.ordering_.is_settled(known.stamp.moment, warp_.index);
  }

  // Says whether the mark happens before this lane, and notes a race where it must but does not.
  bool check(const Earlier& then, Mark mark, int lane, std::uint32_t byte, int cell_bits) {
    const int then_lane = static_cast<int>(mark % lane_count);
    if (then.is_settled || (then.distance == Distance::same_warp && then_lane == lane)) return true;
    const Ordered ordered =
        has_finer_order_ ? races_.ordering_.finer_order(then.stamp.moment, then_lane, warp_.index, lane)
                         : Ordered::no;
    if (ordered != Ordered::yes && then.conflict != Conflict::none)
      note_race(then, then_lane, lane, ordered, byte, 1U << cell_bits);
    return ordered != Ordered::no;
  }

  bool writes_same_value(const Earlier& then, int then_lane, int lane, std::uint32_t byte,
                         std::uint32_t bytes) const {
    if (access_.kind != AccessKind::write ||
        races_.block_.program().ops[then.stamp.op].action == cpu::Action::atomic ||
        (then.stamp.traits & writes) == 0)
      return false;
    const bool is_this_instruction = then.number == mark_ / lane_count && then_lane < lane &&
                                     cpu::has_lane(access_.lanes, then_lane) &&
                                     access_.offsets[then_lane] == access_.offsets[lane];
    const std::byte* const before = is_this_instruction ? access_.values + then_lane * access_.bytes
                                                        : access_.region.data + access_.offsets[lane];
    return std::memcmp(before + byte, access_.values + lane * access_.bytes + byte, bytes) == 0;
  }

  [[gnu::noinline]] void note_race(const Earlier& then, int then_lane, int lane, Ordered ordered,
                                   std::uint32_t byte, std::uint32_t bytes) {
    if (then.distance == Distance::other_block) races_.block_.require_order();
    Conflict conflict = then.conflict;
    if (ordered == Ordered::but_for_fence) {
      // CUDA's own guide hands on volatile results so: what goes past the L1 cache meets no old value.
      if (access_.op.order.skips_l1) return;
      conflict = Conflict::no_acquire;
    } else if (writes_same_value(then, then_lane, lane, byte, bytes)) {
      if (conflict != Conflict::plain) return;
      conflict = Conflict::same_value;
    }
    const Race race{conflict, then.stamp, then_lane, lane};
    for (Race& known : races_found_) {
      if (known.earlier.op != then.stamp.op) continue;
      if (conflict > known.conflict) known = race;
      return;
    }
    races_found_.push_back(race);
  }

  Mark mark(int lane) {
    if (mark_ == 0) mark_ = is_shared_ ? races_.stamp_shared(stamp_) : races_.stamp_global(stamp_);
    return mark_ == 0 ? 0 : mark_ + lane;
  }

  // How readily a mark gives way: not at all, to an access that comes after it, or with nothing lost.
  enum Claim { stands, is_ordered, is_covered };

  [[gnu::always_inline]] Claim examine(PageHistory& page, int plane, std::uint32_t cell, int lane,
                                       std::uint32_t byte) {
    const Mark old = page.get(plane, cell);
    if (old < first_mark_) return is_covered;
    const Earlier& then = earlier(plane, old);
    const bool is_before = check(then, old, lane, byte, page.cell_bits());
    // Whatever comes after an atomic that was read also comes after the atomics that led to its value.
    const bool is_observed =
        observes_ && then.conflict == Conflict::none && (then.stamp.traits & writes) != 0;
    if (!is_observed && stamp_.traits != writes)
      return !is_before ? stands : then.stamp.traits == stamp_.traits ? is_covered : is_ordered;
    page.set(plane, cell, 0);
    return is_covered;
  }

  [[gnu::always_inline]] void visit(PageHistory& page, std::uint32_t cell, int lane, std::uint32_t byte) {
    const int own = (stamp_.traits & writes) != 0 ? atomic_planes : read_planes;
    const int other = atomic_planes + read_planes - own;
    if (page.get(write_plane, cell) >= first_mark_) examine(page, write_plane, cell, lane, byte);
    if (page.has(other)) {
      examine(page, other, cell, lane, byte);
      examine(page, other + 1, cell, lane, byte);
    }
    const bool has_own = page.has(own);
    const Claim first = has_own ? examine(page, own, cell, lane, byte) : is_covered;
    const Claim second = has_own && page.has(own + 1) ? examine(page, own + 1, cell, lane, byte) : is_covered;
    if ((stamp_.traits & (writes | is_atomic)) == writes) return page.set(write_plane, cell, mark(lane));
    if (first != stands || second != stands)
      return page.set(first >= second ? own : own + 1, cell, mark(lane));
    // Of three that are unordered, the two furthest apart are kept: no barrier comes after only those.
    const Earlier& one = earlier_[own];
    const Earlier& two = earlier_[own + 1];
    if (one.distance > distance_between(one.stamp.moment, two.stamp.moment) ||
        (one.stamp.traits == two.stamp.traits && one.stamp.traits != stamp_.traits))
      page.set(own + 1, cell, mark(lane));
  }

  Races& races_;
  const cpu::Warp& warp_;
  const cpu::Access& access_;
  const bool is_shared_;
  const Mark first_mark_;
  const Stamp stamp_;
  bool has_finer_order_;
  const bool observes_;
  Mark mark_ = 0;
  std::array<Earlier, PageHistory::planes> earlier_;
  boost::container::small_vector<Race, 2> races_found_;
};

Races::Races(cpu::Block& block, Findings& findings, DeviceHistory& history)
    : block_(block),
      findings_(findings),
      history_(history),
      ordering_(block, history.releases),
      shared_pages_(block.shared_bytes()) {}

void Races::forget_shared() {
  first_shared_stamp_ += static_cast<std::uint32_t>(shared_stamps_.size());
  shared_stamps_.clear();
  if (first_shared_stamp_ < most_stamps / 2) return;
  shared_pages_.clear();
  recent_shared_ = {};
  first_shared_stamp_ = 1;
}

PageTable& Races::pages_of(const cpu::Allocation& allocation) {
  auto& [serial, table] = tables_[allocation.serial % tables_.size()];
  if (serial != allocation.serial) table = &history_.pages_of(allocation);
  serial = allocation.serial;
  return *table;
}

Mark Races::stamp_shared(const Stamp& stamp) {
  std::uint32_t& number = recent_shared_[slot_of(stamp)];
  if (number < first_shared_stamp_ || !is_same(shared_stamps_[number - first_shared_stamp_], stamp)) {
    number = first_shared_stamp_ + static_cast<std::uint32_t>(shared_stamps_.size());
    if (number == most_stamps)
      throw Error(
          "a block accesses shared memory more often between two barriers than the race check can follow");
    shared_stamps_.push_back(stamp);
  }
  return number * lane_count;
}

Mark Races::stamp_global(const Stamp& stamp) {
  std::uint32_t& number = recent_global_[slot_of(stamp)];
  if (number == 0 || !is_same(history_.stamp(number), stamp)) {
    if (next_stamp_ % DeviceHistory::batch == 0) next_stamp_ = history_.reserve_stamps();
    if (next_stamp_ == 0) return 0;
    history_.stamp(number = next_stamp_++) = stamp;
  }
  return number * lane_count;
}

void Races::on_block_start() {
  ordering_.start_block();
  forget_shared();
}

void Races::on_access(const cpu::Warp& warp, const cpu::Access& access) {
  if (access.region.space == ptx::Space::shared || access.region.space == ptx::Space::global) {
    if (access.lanes != 0) Visit(*this, warp, access).run();
  }
  constexpr std::size_t most_narrow_pages = 128;
  for (; narrow_pages_.size() > most_narrow_pages; narrow_pages_.pop_front()) {
    const std::scoped_lock lock(*narrow_pages_.front());
    narrow_pages_.front()->pack();
  }
}

void Races::on_fence(const cpu::Warp& warp, const cpu::Op& op) { ordering_.fence(warp, op.order.scope); }

void Races::on_exchange(const cpu::Warp& warp, const cpu::Exchange& exchange) {
  // Shuffles and votes do not order memory.
  for (cpu::Mask left = exchange.kind == cpu::Collective::sync ? exchange.lanes : 0; left != 0;) {
    const cpu::Mask members = exchange.members[cpu::first_lane(left)];
    ordering_.sync_lanes(warp, members);
    left &= ~members;
  }
}

void Races::on_arrival(const cpu::Warp& warp, const cpu::Op& /*op*/, int barrier) {
  if (block_.barrier(barrier).threads != 0) ordering_.arrive_at_counted(warp, barrier);
}

void Races::on_opening(int barrier, bool is_stuck) {
  if (block_.barrier(barrier).threads != 0 && !is_stuck) return ordering_.open_counted(barrier);
  ordering_.open_for_all();
  forget_shared();
}

}  // namespace warpfit::checks
