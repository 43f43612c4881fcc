#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "core/cpu_options.hpp"
#include "exec/block.hpp"

namespace warpfit::checks {

// Lanes that showed a finding.
struct Occurrence {
  FindingId id;
  const exec::Op& op;
  std::uint32_t warp;
  exec::Mask lanes;
  const exec::Op* other = nullptr;
  Severity severity = Severity::error;
  int clarity = 0;  // of the occurrences of one cause, the clearest is told
};

// With a verb, the message goes on from it, and the threads that showed the fault are put before it.
struct Message {
  std::string verb;
  std::string message;
  std::string fix;
  std::string other_role{};
  std::string buffer{};
  std::int64_t offset = 0;
  Remedy remedy = Remedy::none;
  int length_parameter = -1;
};

// For a finding that the missing results of a skipped command could have caused: it becomes a warning.
void make_doubtful(Finding& finding);

// Gathers the occurrences of a launch into one fault for each cause, whatever order they come in.
class Findings {
 public:
  // `on_news` is called, by one thread at a time, whenever a new cause shows.
  using Listener = std::function<void(const std::vector<Finding>&)>;
  Findings(const exec::Job& job, const CpuOptions& options, Listener on_news = {})
      : job_(job), options_(options), on_news_(std::move(on_news)) {}

  void add(std::uint64_t block, std::uint64_t rank, const Occurrence& occurrence,
           const std::function<Message()>& word);
  void add(const exec::Block& block, const Occurrence& occurrence, const std::function<Message()>& word) {
    add(block.number(), block.rank(), occurrence, word);
  }
  // Says that findings of this id at this op follow from another.
  void explain(FindingId id, const exec::Op& op);
  // An unknown value has steered this block, so its later findings are doubtful.
  void doubt(std::uint64_t block);
  bool doubts_any() const { return !doubted_.empty(); }
  void clear();

  // In the order of their lines.
  std::vector<Finding> all() const;
  // With nothing but its places filled in.
  Finding finding_at(const exec::Op& op) const;
  bool is_in_library(const exec::Op& op) const;
  bool is_library_kernel() const {
    return is_in_library(job_.program.ops[job_.program.kernel.routines[0].code.size() - 1]);
  }

 private:
  using Line = std::pair<std::string_view, int>;
  using Key = std::tuple<Line, Line, FindingId>;

  struct Entry {
    Finding finding;
    std::string verb;
    std::tuple<int, int, std::uint64_t> order{1, 0, 0};
    std::uint64_t first_thread = ~std::uint64_t{0};
    std::uint64_t last_thread = 0;
    std::uint64_t occurrences = 0;
  };

  bool is_library(std::string_view file) const;
  Line line_of(const exec::Op& op) const;
  std::string threads_of(const Entry& entry) const;
  bool is_told_by_other_race(const Key& key) const;
  // The lines of each race that stands for several, and none for those that it stands for.
  std::map<const Entry*, std::set<int>> join_races() const;

  const exec::Job& job_;
  const CpuOptions& options_;
  Listener on_news_;
  mutable std::recursive_mutex mutex_;
  std::map<Key, Entry> entries_;
  std::set<std::pair<FindingId, Line>> explained_;
  std::set<std::uint64_t> doubted_;
};

}  // namespace warpfit::checks
