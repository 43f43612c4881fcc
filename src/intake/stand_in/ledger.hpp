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

  std::size_t entry_for(const std::string& symbol, const Shape& shape,
                        const std::vector<std::uint64_t>& stack);
  CheckedLaunch& operator[](std::size_t entry) { return launches_[entry]; }
  void save(std::size_t entry) const { log_.add_launch(entry, launches_[entry]); }
  void flush() const;

  void add_problem(const std::string& problem, bool ends_program = false);
  // Of the host's call in hand.
  void add_fault(Fault fault);

  void note_output(const cpu::Allocation& allocation, std::size_t entry, checks::Output output);
  void check_copy_back(const cpu::Allocation& allocation, const checks::Area& area);
  void forget(const cpu::Allocation& allocation) { outputs_.erase(allocation.serial); }

 private:
  ResultLog log_;
  std::deque<CheckedLaunch> launches_;
  std::map<std::tuple<std::string, Shape, std::vector<std::uint64_t>>, std::size_t> entries_;
  std::map<std::uint64_t, std::pair<std::size_t, checks::Output>> outputs_;  // by serial
  std::set<std::string> problems_;
  std::set<std::vector<std::uint64_t>> faulty_calls_;
};

}  // namespace warpfit::stand_in
