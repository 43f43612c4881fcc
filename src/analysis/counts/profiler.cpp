#include "analysis/counts/profiler.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "exec/overruns.hpp"
#include "support/arithmetic.hpp"

namespace warpfit::counts {
namespace {

using Blocks = std::vector<std::uint64_t>;

// In instructions of warps.
constexpr double sample_budget = 2e5;
constexpr double whole_budget = 1e6;
constexpr double uneven_budget = 2e6;
constexpr std::size_t first_sample = 4;
constexpr std::size_t largest_sample = 1 << 15;
constexpr std::size_t most_shares = 1 << 17;
constexpr std::size_t most_outliers = 16;

// Runs a job under one more observer, and undoes it.
class Pass : public exec::OverrunWatch {
 public:
  exec::Observers observers_for(exec::Block& block) final {
    exec::Observers observers = OverrunWatch::observers_for(block);
    observers.push_back(observer_for(block));
    return observers;
  }

  void run(exec::Job job) {
    exec::Journal journal;
    job.journal = &journal;
    job.is_trial = true;
    exec::Outcome outcome = exec::run_grid(job, *this);
    journal.undo();
    if (outcome.stop || has_seen_one()) throw Failed{std::move(outcome.stop)};
  }

 private:
  virtual std::unique_ptr<exec::Observer> observer_for(exec::Block& block) = 0;
};

class Counting final : public Pass {
 public:
  // Of these blocks, or of all where there are none.
  static Tally of(exec::Job job, Blocks blocks, const Setting& setting) {
    Counting counting(job.program, setting);
    job.chosen = std::move(blocks);
    counting.run(job);
    Tally sum(job.program.ops.size());
    for (const Tally& tally : counting.tallies_) sum.add(tally);
    return sum;
  }

  void start() override { tallies_.clear(); }

 private:
  Counting(const exec::Program& program, const Setting& setting)
      : costs_(costs_of(program)), setting_(setting) {}

  std::unique_ptr<exec::Observer> observer_for(exec::Block& block) override {
    return std::make_unique<Counter>(block, costs_, setting_.speeds.l2_bytes,
                                     tallies_.emplace_back(costs_.size()));
  }

  std::vector<Cost> costs_;
  const Setting& setting_;
  std::deque<Tally> tallies_;
};

// The instructions of every block, at nearly the executor's full speed.
class Survey final : public Pass {
 public:
  using Longest =
      std::set<std::pair<std::uint64_t, std::uint64_t>, std::greater<>>;  // instructions and block

  explicit Survey(const exec::Job& job)
      : run_length_(divide_up(job.shape.blocks(), most_shares)),
        sums_(divide_up(job.shape.blocks(), run_length_)) {
    run(job);
  }

  void start() override {
    std::ranges::fill(sums_, 0);
    longest_.clear();
  }

  const std::vector<std::uint64_t>& sums() const { return sums_; }
  Longest longest() const {
    Longest all;
    for (const Longest& part : longest_) all.insert(part.begin(), part.end());
    while (all.size() > most_outliers) all.erase(std::prev(all.end()));
    return all;
  }

 private:
  class Meter final : public exec::Observer {
   public:
    Meter(const exec::Block& block, Survey& survey)
        : block_(block), survey_(survey), longest_(survey.longest_.emplace_back()) {}

    void on_block_end() override {
      const std::pair entry(block_.warp_instructions(), block_.number());
      std::atomic_ref(survey_.sums_[entry.second / survey_.run_length_]) += entry.first;
      if (longest_.size() == most_outliers && entry.first <= longest_.rbegin()->first) return;
      longest_.insert(entry);
      if (longest_.size() > most_outliers) longest_.erase(std::prev(longest_.end()));
    }

   private:
    const exec::Block& block_;
    Survey& survey_;
    Longest& longest_;
  };

  std::unique_ptr<exec::Observer> observer_for(exec::Block& block) override {
    return std::make_unique<Meter>(block, *this);
  }

  std::uint64_t run_length_;
  std::vector<std::uint64_t> sums_;
  std::deque<Longest> longest_;
};

// One from each of `count` equal stretches, at a place that never falls in step with the rows of a grid.
Blocks spread_over(std::uint64_t blocks, std::uint64_t count) {
  Blocks chosen;
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t first = index * blocks / count;
    const std::uint64_t length = (index + 1) * blocks / count - first;
    const double within = std::fmod(static_cast<double>(index + 1) * std::numbers::phi, 1);
    chosen.push_back(first + static_cast<std::uint64_t>(within * static_cast<double>(length)));
  }
  return chosen;
}

std::uint64_t blocks_within(double budget, double mean_instructions, std::uint64_t blocks) {
  const auto count = static_cast<std::size_t>(budget / mean_instructions);
  return std::min<std::uint64_t>(blocks, std::clamp(count, first_sample, largest_sample));
}

bool is_uneven(const Tally& tally) {
  const double mean = tally.instructions / tally.blocks;
  return tally.squared_instructions / tally.blocks > 1.05 * mean * mean;
}

// Blocks that wait for others cannot run without them.
Tally count_some(const exec::Job& job, Blocks blocks, const Setting& setting) {
  try {
    return Counting::of(job, std::move(blocks), setting);
  } catch (const Failed& failed) {
    if (!failed.stop || failed.stop->reason != exec::Stop::Reason::hang) throw;
    return Counting::of(job, {}, setting);
  }
}

SourceLine busiest_line(const exec::Program& program, const Tally& tally, const Setting& setting) {
  std::map<SourceLine, double> lines;
  for (const exec::Op& op : program.ops)
    lines[line_of(program, op, setting.library_roots)] += tally.ops[program.index_of(op)].instructions;
  return std::ranges::max_element(lines, {}, [](const auto& line) { return line.second; })->first;
}

}  // namespace

Profile profile_sample(const exec::Job& job, const Setting& setting) {
  const std::uint64_t blocks = job.shape.blocks();
  Tally tally = count_some(job, spread_over(blocks, std::min<std::uint64_t>(blocks, 2)), setting);
  // Two long blocks that agree stand for the rest.
  const bool is_enough = tally.instructions > sample_budget && !is_uneven(tally);
  if (!is_enough && blocks > 2)
    tally = count_some(job, spread_over(blocks, std::min(blocks, first_sample)), setting);
  for (const double budget : {sample_budget, uneven_budget}) {
    if (is_enough) break;
    const std::uint64_t count = blocks_within(budget, tally.instructions / tally.blocks, blocks);
    if (static_cast<double>(count) > tally.blocks &&
        (budget == sample_budget || setting.thread_instructions != 0 || is_uneven(tally)))
      tally = count_some(job, spread_over(blocks, count), setting);
  }
  const double weight = setting.thread_instructions != 0
                            ? setting.thread_instructions / tally.thread_instructions
                            : static_cast<double>(blocks) / tally.blocks;
  const std::array strata{Stratum{std::move(tally), weight}};
  Profile profile = summarise(job, strata, setting);
  profile.is_uneven = is_uneven(strata[0].tally);
  return profile;
}

Profile profile_whole(const exec::Job& job, const Setting& setting) {
  const std::uint64_t blocks = job.shape.blocks();
  const Survey survey(job);
  const auto total =
      static_cast<double>(std::accumulate(survey.sums().begin(), survey.sums().end(), std::uint64_t{0}));
  const double mean = total / static_cast<double>(blocks);
  const Survey::Longest longest = survey.longest();
  Blocks outliers;
  for (const auto& [instructions, block] : longest) {
    if (static_cast<double>(instructions) > 4 * mean) outliers.push_back(block);
  }

  Blocks others = spread_over(blocks, blocks_within(whole_budget, mean, blocks));
  std::erase_if(others, [&](std::uint64_t block) { return std::ranges::count(outliers, block) != 0; });
  std::vector<Stratum> strata{{count_some(job, others, setting), 1}};
  const bool has_all = strata[0].tally.blocks == static_cast<double>(blocks);
  if (!has_all) {
    if (!outliers.empty()) strata.push_back({Counting::of(job, outliers, setting), 1});
    strata[0].weight =
        (total - (outliers.empty() ? 0 : strata[1].tally.instructions)) / strata[0].tally.instructions;
  }

  Profile profile = summarise(job, strata, setting);
  profile.is_surveyed = true;
  profile.heaviest_share = static_cast<double>(longest.begin()->first) / mean;
  profile.heaviest_line = busiest_line(job.program, strata.back().tally, setting);
  if (profile.heaviest_share > uneven_share)
    profile.work.shares.assign(survey.sums().begin(), survey.sums().end());
  return profile;
}

}  // namespace warpfit::counts
