#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/launch.hpp"

namespace warpfit {

// Decides which launches are worth a snapshot, so that a million launches cost a few.
class Quota {
 public:
  // Beside running a launch on the CPU, saving it costs little.
  static constexpr std::size_t shapes_on_cpu = 16;

  // Beyond these, a site's new shape is taken only where it has twice the threads of any before.
  explicit Quota(std::size_t shapes_per_site = 4, std::size_t most_snapshots = snapshots_per_launch)
      : shapes_per_site_(shapes_per_site), most_snapshots_(most_snapshots) {}

  enum class Want {
    nothing,
    too_many_shapes,
    snapshot,
    other_arguments,  // a snapshot, where `differs`
  };

  std::string why_passed_over() const;

  // Counts the launch, so ask once.
  Want want(const LaunchKey& key);

  // `identity` stands for the code and the arguments that are not pointers.
  bool differs(const LaunchKey& key, const std::vector<Argument>& identity);
  void taken(const LaunchKey& key, std::vector<Argument> identity);
  // A few more tries are allowed, since most causes pass.
  void failed(const LaunchKey& key) { ++group_of(key).failures; }

 private:
  struct Group {
    std::uint64_t launches = 0;
    int failures = 0;
    std::vector<std::vector<Argument>> identities;  // of its snapshots
  };
  struct Kernel {
    std::map<Shape, Group> groups;
    std::uint64_t most_threads = 0;
  };

  Group& group_of(const LaunchKey& key) { return kernels_[{key.symbol, key.site}].groups[key.shape]; }

  std::size_t shapes_per_site_;
  std::size_t most_snapshots_;  // of each shape
  std::map<std::pair<std::string, SourceLine>, Kernel> kernels_;
};

// How much of the program's memory one process may still store.
class DiskBudget {
 public:
  // Before they are written. Throws Error where the limit or the disk leaves too little.
  void take(const std::filesystem::path& directory, std::uint64_t bytes);

 private:
  std::uint64_t taken_ = 0;
};

}  // namespace warpfit
