#pragma once

#include <optional>

#include "analysis/checks/vector_clock.hpp"
#include "exec/block.hpp"

namespace warpfit::checks {

// When a warp did something.
struct Epoch {
  // Agents count as further warps, whose time is the number of the group that the access belongs to.
  exec::Agent agent() const { return static_cast<exec::Agent>(warp / 32); }
  std::uint32_t thread(int lane) const { return warp % 32 * exec::lane_count + lane; }

  std::uint32_t block;  // its rank
  std::uint32_t time;
  std::uint8_t warp;
  std::uint8_t cluster_rank = 0;
};

// From a swap that changed a word, as in taking a lock, until the same thread writes that word again.
struct CriticalSection {
  std::uint64_t address;
  std::uint64_t free_value;
  Epoch start;
  int lane;
  // When the thread first acquired from its own block, and from any.
  std::uint32_t fenced_near = UINT32_MAX;
  std::uint32_t fenced_far = UINT32_MAX;
};

// What was released at an address.
struct Release {
  VectorClock known;
  std::optional<CriticalSection> section;  // the one that this ended
};
using Releases = std::unordered_map<std::uint64_t, Release>;

enum class Ordered : std::uint8_t {
  no,
  but_for_fence,  // a release was read, or a lock was taken, with no acquire
  yes,
};

// What the blocks of a cluster have handed to each other.
struct ClusterOrder {
  Releases releases;
  VectorClock arrived;   // at its barrier
  VectorClock released;  // by the barrier's last opening
};

// What happens before the threads of one block, by the PTX memory model.
class HappensBefore {
 public:
  HappensBefore(exec::Block& block, Releases& device_releases);

  void start_block(ClusterOrder& cluster);
  Epoch now(std::uint32_t warp) const {
    return {static_cast<std::uint32_t>(block_.rank()), warps_[warp].time, static_cast<std::uint8_t>(warp),
            static_cast<std::uint8_t>(block_.cluster_rank())};
  }

  Epoch now(std::uint32_t warp, int lane, exec::Agent agent);

  // Whether a barrier or a whole warp's __syncwarp lies between, which settles it for all lanes.
  bool is_settled(const Epoch& then, std::uint32_t warp) const {
    return then.block == block_.rank() && then.agent() == exec::Agent::none &&
           then.time < (then.warp == warp ? warps_[warp].floor : floor_);
  }
  // Whether anything else can order two threads.
  bool has_finer_order(std::uint32_t warp) const {
    return has_acquired_ || !warps_[warp].lane_floors.empty();
  }
  Ordered finer_order(const Epoch& then, int then_lane, std::uint32_t warp, int lane) const;
  // Whether any thread of the block has heard from another warp, or of this access by another block.
  bool has_acquired() const { return has_acquired_; }
  VectorClock known_to_any() const;
  static bool covers(const VectorClock& known, const Epoch& then, int then_lane);
  bool has_fenced(std::uint32_t warp) const { return warps_[warp].has_fenced; }
  // Whether a thread of the block took a lock that another had held.
  bool has_taken_lock() const { return has_taken_lock_; }

  void fence(const exec::Warp& warp, const exec::Order& order);
  // One lane of an atomic or volatile access: first what it reads, then what it writes.
  void observe(const exec::Warp& warp, const exec::Access& access, int lane);
  void publish(const exec::Warp& warp, const exec::Access& access, int lane);
  void commit_group(const exec::Warp& warp, exec::Agent agent);
  void await_groups(const exec::Warp& warp, exec::Agent agent, std::uint32_t groups_left);
  void fence_proxy(const exec::Warp& warp) { proxy_fenced_ = warps_[warp.index].time = ++time_; }
  // Whether no thread of the block has made a proxy fence since.
  bool lacks_proxy_fence(const Epoch& then) const {
    return then.block == block_.rank() && then.time >= proxy_fenced_;
  }
  void sync_lanes(const exec::Warp& warp, exec::Mask lanes);
  void share_acquired(const exec::Warp& warp, exec::Mask lanes);
  void arrive_at_counted(const exec::Warp& warp, int barrier);
  void open_counted(int barrier);
  void open_for_all();
  void arrive_at_cluster(const exec::Warp& warp, bool releases);
  void open_cluster();
  void leave_cluster_barrier(const exec::Warp& warp);

 private:
  template <class T>
  struct ByScope : std::array<T, 3> {
    T& operator[](exec::Scope scope) { return this->data()[static_cast<int>(scope)]; }
    const T& operator[](exec::Scope scope) const { return this->data()[static_cast<int>(scope)]; }
  };

  struct Seen {
    VectorClock acquired;
    ByScope<VectorClock> unfenced;  // read from releases, and waiting for a fence of at least this scope

    Seen& operator|=(const Seen& other);
  };

  // What a fence covered. The thread's own entry is added only if it is ever published.
  struct Fenced {
    VectorClock known;
    std::uint32_t time = 0;
  };

  struct Thread {
    Seen seen;
    ByScope<Fenced> fenced;
    std::uint32_t bulk_groups = 0;  // that it has committed
    std::uint32_t matrix_groups = 0;
    std::optional<CriticalSection> section;
    std::optional<CriticalSection> last_holder;
  };

  struct WarpOrder {
    std::uint32_t time = 0;
    std::uint32_t floor = 0;
    bool has_fenced = false;
    std::vector<exec::PerLane<std::uint32_t>> lane_floors;  // by lane, once part of the warp has synced
    std::vector<Thread> threads;                            // by lane, once any has more to remember
  };

  // Those that reach no further than this one. A cluster of one block has no scope of its own.
  std::span<const exec::Scope> scopes_up_to(exec::Scope widest) const;
  std::uint64_t place_of(const exec::Access& access, int lane) const;
  void add_lanes(VectorClock& known, const exec::Warp& warp, exec::Mask lanes);
  std::uint64_t key(std::uint32_t member) const;
  std::uint32_t& groups_of(std::uint32_t warp, int lane, exec::Agent agent);
  Thread& thread(std::uint32_t warp, int lane);
  bool was_before_holders_fence(const Thread& own, const Epoch& then, int then_lane) const;
  VectorClock known_to_warp(std::uint32_t warp) const;
  VectorClock known_to_lane(std::uint32_t warp, int lane, VectorClock known) const;

  exec::Block& block_;
  Releases block_releases_;
  ByScope<Releases*> releases_;
  ClusterOrder* cluster_ = nullptr;
  std::vector<WarpOrder> warps_;
  Seen seen_;  // by all threads
  std::array<VectorClock, exec::barrier_count> at_barriers_;
  std::uint32_t time_ = 0;
  std::uint32_t floor_ = 0;  // the time of the last barrier
  std::uint32_t proxy_fenced_ = 0;
  bool has_acquired_ = false;
  bool has_taken_lock_ = false;
};

}  // namespace warpfit::checks
