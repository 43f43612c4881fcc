#include "trace/quota.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

constexpr std::uint64_t mib = 1 << 20;
constexpr const char* limit_variable = "WARPFIT_CAPTURE_MIB";

std::uint64_t limit_in_mib() {
  if (const auto limit = environment_number(limit_variable, 128 << 10)) return *limit;
  throw Error("{} is '{}', and must be a whole number", limit_variable, environment(limit_variable));
}

}  // namespace

std::string Quota::why_passed_over() const {
  return fmt::format("its line launches over {} shapes, and only the first and the largest are captured",
                     shapes_per_site_);
}

Quota::Want Quota::want(const LaunchKey& key) {
  constexpr int tries = 3;
  // By then a loop's data has moved on, even where its arguments stay the same.
  constexpr std::uint64_t later_launch = 10;
  Kernel& kernel = kernels_[{key.symbol, key.site}];
  if (!kernel.groups.contains(key.shape)) {
    if (kernel.groups.size() >= shapes_per_site_ && key.shape.threads() < 2 * kernel.most_threads)
      return Want::too_many_shapes;
    kernel.most_threads = std::max(kernel.most_threads, key.shape.threads());
  }
  Group& group = kernel.groups[key.shape];
  ++group.launches;
  if (group.failures >= tries || group.identities.size() >= most_snapshots_) return Want::nothing;
  return group.identities.empty() || group.launches == later_launch ? Want::snapshot : Want::other_arguments;
}

bool Quota::differs(const LaunchKey& key, const std::vector<Argument>& identity) {
  return std::ranges::count(group_of(key).identities, identity) == 0;
}

void Quota::taken(const LaunchKey& key, std::vector<Argument> identity) {
  group_of(key).identities.push_back(std::move(identity));
}

void DiskBudget::take(const std::filesystem::path& directory, std::uint64_t bytes) {
  if (bytes == 0) return;
  if (const std::uint64_t limit = limit_in_mib(); taken_ + bytes > limit * mib)
    throw Error("its {} MiB take the capture over {} MiB; raise {}, or use --kernel", divide_up(bytes, mib),
                limit, limit_variable);
  // The results need some room too.
  if (bytes + 16 * mib > std::filesystem::space(directory).available)
    throw Error("the disk has no room for its {} MiB; make some in {}", divide_up(bytes, mib),
                directory.parent_path().string());
  taken_ += bytes;
}

}  // namespace warpfit
