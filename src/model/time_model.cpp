#include "model/time_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

constexpr double special_warps_per_sm_cycle = 0.5;
// Half-rate units and register banks keep mixed code below the peak.
constexpr double sustained_issue = 0.85;
// Blocks that wait this often have lost half of what drifting apart can cost.
constexpr double waits_to_drift = 24;
// A line's latency is taken to lie evenly within this share either side of the mean.
constexpr double latency_spread = 0.5;

// Queues grow before a resource is full, so limits that are near each other add up in part.
double soft_max(double a, double b, double c) { return std::cbrt(a * a * a + b * b * b + c * c * c); }

// The nanoseconds that each resource needs for the whole launch.
class Demand {
 public:
  Demand(const Speeds& speeds, const Work& work, const Residency& residency)
      : speeds_(speeds), work_(work), residency_(residency) {}

  double issue() const {
    return std::max({work_.issue_slots / (sustained_issue * speeds_.warps_issued_per_sm_cycle),
                     work_.double_slots / speeds_.double_warps_per_sm_cycle,
                     work_.special_slots / special_warps_per_sm_cycle}) /
           sm_cycles_per_ns();
  }
  double tensor() const { return work_.tensor_cycles / speeds_.tensor_rate / sm_cycles_per_ns(); }
  double l1() const { return work_.l1_cycles / sm_cycles_per_ns(); }
  double l2() const {
    return std::max(work_.l2_sectors * sector_bytes / speeds_.l2_gb_per_second,
                    work_.written_lines * speeds_.written_line_ns);
  }
  double dram() const {
    const double drift = speeds_.drift * work_.chain.waits / (work_.chain.waits + waits_to_drift);
    return work_.dram_bytes / speeds_.dram_gb_per_second * (1 + drift) +
           work_.scattered_reads * speeds_.scattered_read_ns;
  }
  double starts() const { return blocks() * speeds_.block_start_ns; }
  double atomics() const { return work_.hottest_atomics * speeds_.contended_atomic_ns; }

  // Of one block that has the GPU to itself.
  double latency(const Chain& chain) const {
    // A request ends with its slowest line.
    const double slowest = 1 + latency_spread * (work_.lines_a_request - 1) / (work_.lines_a_request + 1);
    const double wait = slowest * std::lerp(speeds_.l2_latency_ns, speeds_.dram_latency_ns, work_.dram_share);
    return speeds_.block_turnover_ns + residency_.warps * speeds_.warp_turnover_ns +
           chain.cycles / speeds_.clock_ghz + chain.waits * wait;
  }

  // Of a mean block, while this many run.
  double block_time(std::uint64_t running) const {
    return soft_max(latency(work_.chain), on_sm(running),
                    std::max(l2(), dram()) * static_cast<double>(running) / blocks());
  }

  // A busy SM serves its oldest warps first. The last ones of each block run on beside empty slots, and the
  // last of the launch run alone.
  double stragglers() const {
    const std::uint64_t running = std::min(residency_.wave(), residency_.blocks);
    const double endings = 1 + (waves() - 1) / residency_.blocks_per_sm;
    return endings * std::pow(on_sm(running) / block_time(running), 3) * latency(work_.chain) / 2;
  }

  // The blocks of a wave end together, and nothing hides the last wave's atomics.
  double last_atomics() const {
    return atomics() * std::min(1.0, static_cast<double>(residency_.wave()) / blocks());
  }

  // They tend to come last, where no work hides their starts.
  double idle_starts() const { return work_.idle_blocks * speeds_.block_start_ns; }

  double waves() const { return static_cast<double>(divide_up(residency_.blocks, residency_.wave())); }
  double blocks() const { return static_cast<double>(residency_.blocks); }

 private:
  double on_sm(std::uint64_t running) const {
    const auto on_fullest = static_cast<double>(divide_up(running, residency_.sms));
    return std::max({issue(), tensor(), l1()}) * on_fullest * residency_.sms / blocks();
  }
  double sm_cycles_per_ns() const { return speeds_.clock_ghz * residency_.sms; }

  const Speeds& speeds_;
  const Work& work_;
  const Residency& residency_;
};

// Hands runs of blocks to slots as they fall free. All that run at once advance at one pace.
std::vector<BlockInterval> schedule(const Demand& demand, const std::vector<float>& shares,
                                    std::uint64_t slots) {
  const double blocks_a_share = demand.blocks() / std::accumulate(shares.begin(), shares.end(), 0.0);
  using Ending = std::pair<double, std::size_t>;  // in mean blocks' work done by each slot
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> running;
  std::vector<BlockInterval> intervals;
  double now = 0;
  double done = 0;
  const auto start = [&](std::uint32_t slot) {
    running.emplace(done + shares[intervals.size()] * blocks_a_share, intervals.size());
    intervals.push_back({slot, now, now});
  };
  while (intervals.size() < std::min(slots, shares.size())) start(intervals.size());
  while (!running.empty()) {
    const auto [end, index] = running.top();
    now += (end - std::exchange(done, end)) * demand.block_time(running.size());
    running.pop();
    intervals[index].end = now;
    if (intervals.size() < shares.size()) start(intervals[index].slot);
  }
  return intervals;
}

double last_end(const std::vector<BlockInterval>& intervals) {
  return std::ranges::max(intervals, {}, &BlockInterval::end).end;
}

}  // namespace

Prediction predict(const Speeds& speeds, const Work& work, const Residency& residency) {
  const Demand demand(speeds, work, residency);
  const std::uint64_t wave = residency.wave();
  const std::uint64_t whole_waves = residency.blocks / wave;
  const std::uint64_t rest = residency.blocks % wave;
  const double waves = work.shares.empty() ? static_cast<double>(whole_waves) * demand.block_time(wave) +
                                                 (rest == 0 ? 0 : demand.block_time(rest))
                                           : last_end(schedule(demand, work.shares, wave));
  const double busy = std::max({waves + demand.stragglers() + demand.last_atomics() + demand.idle_starts(),
                                demand.latency(work.longest), demand.starts(), demand.atomics()});
  const double latency = std::max(demand.latency(work.chain) * demand.waves(), demand.latency(work.longest));
  Prediction prediction{speeds.launch_microseconds + busy / 1e3,
                        demand.block_time(std::min(wave, residency.blocks)) / 1e3,
                        {{"DRAM", demand.dram() / 1e3, true},
                         {"L2", demand.l2() / 1e3, true},
                         {"L1 and shared memory", demand.l1() / 1e3, true},
                         {"instruction issue", demand.issue() / 1e3, true},
                         {"latency", latency / 1e3},
                         {"block starts", demand.starts() / 1e3},
                         {"contended atomics", demand.atomics() / 1e3},
                         {"the launch", speeds.launch_microseconds}}};
  if (work.tensor_cycles != 0) prediction.terms.push_back({"tensor cores", demand.tensor() / 1e3, true});
  std::ranges::stable_sort(prediction.terms, std::greater(), &Term::microseconds);
  return prediction;
}

std::vector<BlockInterval> timeline(const Speeds& speeds, const Work& work, const Residency& residency,
                                    int most_waves) {
  const std::uint64_t known = work.shares.empty() ? residency.blocks : work.shares.size();
  std::vector<float> shares(std::min(known, most_waves * residency.wave()), work.shares.empty() ? 1 : 0);
  for (std::size_t index = 0; index < work.shares.size(); ++index)
    shares[index * shares.size() / known] += work.shares[index];
  std::vector<BlockInterval> intervals = schedule(Demand(speeds, work, residency), shares, residency.wave());
  const double whole = last_end(intervals);
  for (BlockInterval& interval : intervals)
    interval = {interval.slot, interval.start / whole, interval.end / whole};
  return intervals;
}

}  // namespace warpfit
