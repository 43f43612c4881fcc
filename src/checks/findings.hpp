#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "cpu/block.hpp"
#include "launch/checked.hpp"

namespace warpfit::checks {

// Lanes that showed a fault.
struct Sighting {
  std::string_view id;
  const cpu::Op& op;
  std::uint32_t warp;
  cpu::Mask lanes;
  const cpu::Op* other = nullptr;
  Severity severity = Severity::error;
  int clarity = 0;  // of the sightings of one cause, the clearest is told
};

// With a verb, the message goes on from it, and the threads that showed the fault are put before it.
struct Wording {
  std::string verb;
  std::string message;
  std::string fix;
  std::string other_role{};
  std::string buffer{};
  std::int64_t offset = 0;
};

// Gathers the sightings of a launch into one fault for each cause, whatever order they come in.
class Findings {
 public:
  Findings(const cpu::Job& job, const CheckRequest& request) : job_(job), request_(request) {}

  void add(std::uint64_t block, std::uint64_t rank, const Sighting& sighting,
           const std::function<Wording()>& word);
  void add(const cpu::Block& block, const Sighting& sighting, const std::function<Wording()>& word) {
    add(block.number(), block.rank(), sighting, word);
  }
  // Says that findings of this id at this op follow from another.
  void explain(std::string_view id, const cpu::Op& op);
  void clear();

  // In the order of their lines.
  std::vector<Fault> faults() const;
  // With nothing but its places filled in.
  Fault fault_at(const cpu::Op& op) const;
  bool is_in_library(const cpu::Op& op) const;

 private:
  using Line = std::pair<std::string_view, int>;
  using Key = std::tuple<Line, Line, std::string_view>;

  struct Entry {
    Fault fault;
    std::string verb;
    std::tuple<int, int, std::uint64_t> order{1, 0, 0};
    std::uint64_t first_thread = ~std::uint64_t{0};
    std::uint64_t last_thread = 0;
    std::uint64_t sightings = 0;
  };

  bool is_library(std::string_view file) const;
  Line line_of(const cpu::Op& op) const;
  std::string threads_of(const Entry& entry) const;
  // The lines of each race that stands for several, and none for those that it stands for.
  std::map<const Entry*, std::set<int>> join_races() const;

  const cpu::Job& job_;
  const CheckRequest& request_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::set<std::pair<std::string_view, Line>> explained_;
};

}  // namespace warpfit::checks
