#include "launch/quota.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

constexpr std::uint64_t mib = 1 << 20;
constexpr const char* limit_variable = "WARPFIT_CAPTURE_MIB";

std::uint64_t limit_in_mib() {
  const char* const given = std::getenv(limit_variable);
  std::uint32_t limit = 128 << 10;
  if (given == nullptr || *given == '\0') return limit;
  const char* const end = given + std::strlen(given);
  if (const auto read = std::from_chars(given, end, limit); read.ec != std::errc() || read.ptr != end)
    throw Error("{} is '{}', and must be a whole number", limit_variable, given);
  return limit;
}

}  // namespace

std::string Quota::why_passed_over() const {
  return fmt::format("the kernel has over {} shapes, and only the first and the largest are captured",
                     shapes_per_kernel_);
}

Quota::Want Quota::want(const std::string& symbol, const Shape& shape) {
  constexpr int tries = 3;
  Kernel& kernel = kernels_[symbol];
  if (!kernel.groups.contains(shape)) {
    if (kernel.groups.size() >= shapes_per_kernel_ && shape.threads() < 2 * kernel.most_threads)
      return Want::too_many_shapes;
    kernel.most_threads = std::max(kernel.most_threads, shape.threads());
  }
  const Group& group = kernel.groups[shape];
  if (group.failures >= tries || group.snapshots > 1) return Want::nothing;
  return group.snapshots == 0 ? Want::first : Want::other_arguments;
}

bool Quota::differs(const std::string& symbol, const Shape& shape,
                    const std::vector<Argument>& identity) const {
  return kernels_.at(symbol).groups.at(shape).identity != identity;
}

void Quota::taken(const std::string& symbol, const Shape& shape, std::vector<Argument> identity) {
  Group& group = kernels_[symbol].groups[shape];
  ++group.snapshots;
  group.identity = std::move(identity);
}

void Quota::failed(const std::string& symbol, const Shape& shape) {
  ++kernels_[symbol].groups[shape].failures;
}

void Room::take(const std::filesystem::path& directory, std::uint64_t bytes) {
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
