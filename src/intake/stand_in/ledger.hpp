#pragma once

#include <deque>
#include <set>

#include "checks/copy_back.hpp"
#include "launch/check_files.hpp"

namespace warpfit::stand_in {

// Where in the program the call in hand comes from, as offsets into its file, the nearest first.
std::vector<std::uint64_t> call_stack();

// What is known of the program's launches so far.
class Ledger {
 public:
  explicit Ledger(const fs::path& directory) : log_(directory) {}

  const ResultLog& log() const { return log_; }

  // Until `add`, the launch counts as cut short. True if it is the first of an entry for its shape alone.
  bool begin(const CheckedLaunch& launch);
  // Gives its entry. With `is_kept_apart`, that is for its shape alone, however many the kernel has.
  std::size_t add(const CheckedLaunch& launch, bool is_kept_apart = false);

  void add_problem(const std::string& problem);
  // Of the host's call in hand.
  void add_fault(Fault fault);

  void note_output(const cpu::Allocation& allocation, std::size_t entry, checks::Output output);
  void check_copy_back(const cpu::Allocation& allocation, const checks::Area& area);
  void forget(const cpu::Allocation& allocation) { outputs_.erase(allocation.serial); }

 private:
  using Stack = std::vector<std::uint64_t>;
  struct Entries {
    std::map<std::pair<Shape, Stack>, std::size_t> by_shape;
    std::map<std::pair<std::string, Stack>, std::size_t> by_outcome;
  };

  std::size_t entry_for(const CheckedLaunch& launch, bool is_kept_apart);

  ResultLog log_;
  std::deque<CheckedLaunch> launches_;
  std::map<std::string, Entries> kernels_;
  std::optional<std::size_t> running_;
  std::map<std::uint64_t, std::pair<std::size_t, checks::Output>> outputs_;  // by serial
  std::set<std::string> problems_;
  std::set<std::tuple<Stack, std::string, Severity>> faulty_calls_;
};

}  // namespace warpfit::stand_in
