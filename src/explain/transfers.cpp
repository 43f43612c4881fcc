#include "explain/transfers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "model/host_costs.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

using CallKind = RepeatedCall::Kind;

double predicted_microseconds(const Device& device, const RepeatedCall& call) {
  const auto count = static_cast<double>(call.count);
  const auto bytes = static_cast<double>(call.bytes);
  switch (call.kind) {
    case CallKind::copy: return transfer_microseconds(device, count, bytes);
    case CallKind::free: return count * allocation_microseconds(bytes / count);
    default: return count * wait_microseconds;
  }
}

std::string describe_calls(const RepeatedCall& sum) {
  const std::string time = format_time(sum.microseconds);
  switch (sum.kind) {
    case CallKind::copy:
      return fmt::format("{} repeated copies between the host and the GPU move {:.1f} MB ({})", sum.count,
                         static_cast<double>(sum.bytes) / 1e6, time);
    case CallKind::free: return fmt::format("{} buffers are allocated and freed again ({})", sum.count, time);
    default: return fmt::format("the host waits for {} launches, one by one ({})", sum.count, time);
  }
}

// `call` is the costliest of its kind.
std::string fix_for_calls(const RepeatedCall& call) {
  const std::string line =
      fmt::format("{}:{}", std::filesystem::path(call.site.file).filename().string(), call.site.line);
  switch (call.kind) {
    case CallKind::copy:
      return fmt::format(
          "keep what {} copies on the GPU between launches, or overlap the copies with kernels by pinned "
          "memory and cudaMemcpyAsync",
          line);
    case CallKind::free: return fmt::format("allocate once what {} frees again and again", line);
    default: return fmt::format("drop the wait at {}, since a stream keeps its launches in order", line);
  }
}

}  // namespace

std::optional<Finding> find_transfer_bound(const Device& device, std::vector<RepeatedCall> calls,
                                           double kernel_microseconds) {
  // Fewer are a warm-up, or a second look at the results.
  constexpr std::uint64_t least_repeats = 3;
  // Less is lost in the time that a program takes to start.
  constexpr double least_microseconds = 500;
  std::erase_if(calls, [](const RepeatedCall& call) { return call.count < least_repeats; });
  std::map<CallKind, RepeatedCall> sums;
  double microseconds = 0;
  bool is_timed = false;
  for (RepeatedCall& call : calls) {
    is_timed |= call.microseconds != 0;
    if (call.microseconds == 0) call.microseconds = predicted_microseconds(device, call);
    RepeatedCall& sum = sums[call.kind];
    sum = {
        call.kind, {}, sum.count + call.count, sum.bytes + call.bytes, sum.microseconds + call.microseconds};
    microseconds += call.microseconds;
  }
  if (microseconds <= std::max(kernel_microseconds, least_microseconds)) return std::nullopt;

  std::ranges::stable_sort(calls, std::greater(), &RepeatedCall::microseconds);
  std::vector<std::string> causes;
  std::vector<std::string> fixes;
  for (const RepeatedCall& call : calls) {
    const auto sum = sums.extract(call.kind);
    if (!sum || sum.mapped().microseconds < 0.05 * microseconds) continue;
    causes.push_back(describe_calls(sum.mapped()));
    fixes.push_back(fix_for_calls(call));
  }
  Finding finding{
      FindingId::transfer_bound, Severity::warning,
      fmt::format("the host's calls take {}{}, and all kernels take {}: {}", is_timed ? "" : "at least ",
                  format_time(microseconds), format_time(kernel_microseconds), fmt::join(causes, "; ")),
      fmt::format("{}", fmt::join(fixes, "; ")), calls[0].site};
  if (calls.size() > 1)
    std::tie(finding.other, finding.other_role) = std::pair(calls[1].site, "this call repeats too");
  return finding;
}

}  // namespace warpfit
