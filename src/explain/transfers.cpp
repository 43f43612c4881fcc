#include "explain/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/text.hpp"

namespace warpfit {
namespace {

// One way, over the 16 lanes of its generation's PCI Express. An integrated GPU reads and writes one memory.
double link_gb_per_second(const Device& device) {
  const int capability = device.architecture.capability;
  if (std::ranges::count(std::array{32, 53, 62, 72, 87, 101, 110, 121}, capability) != 0)
    return nearest_card(device).gb_per_second / 2.0;
  return capability < 30 ? 8 : capability < 80 ? 16 : capability < 90 ? 32 : 64;
}

}  // namespace

std::optional<Finding> find_transfer_bound(const Device& device, std::vector<RepeatedCall> calls,
                                           double kernel_microseconds) {
  // Fewer are a warm-up, or a second look at the results.
  constexpr std::uint64_t least_repeats = 3;
  std::erase_if(calls, [](const RepeatedCall& call) { return call.count < least_repeats; });
  std::ranges::stable_sort(calls, std::greater(), &RepeatedCall::bytes);
  const auto frees = std::ranges::stable_partition(
      calls, [](const RepeatedCall& call) { return call.kind == RepeatedCall::Kind::copy; });
  const std::span copies(calls.begin(), frees.begin());
  RepeatedCall sum;
  for (const RepeatedCall& copy : copies) {
    sum.count += copy.count;
    sum.bytes += copy.bytes;
  }
  const double microseconds = static_cast<double>(sum.bytes) / link_gb_per_second(device) / 1e3;
  if (microseconds <= kernel_microseconds) return std::nullopt;

  Finding finding{
      FindingId::transfer_bound, Severity::warning,
      fmt::format(
          "{} repeated copies between the host and the GPU move {:.1f} MB, which takes at least {}, and "
          "all kernels take {}",
          sum.count, static_cast<double>(sum.bytes) / 1e6, format_time(microseconds),
          format_time(kernel_microseconds)),
      "keep the data on the GPU between launches; if it must move, overlap the copies with kernels by pinned "
      "memory and cudaMemcpyAsync",
      copies[0].site};
  if (copies.size() > 1)
    std::tie(finding.other, finding.other_role) = std::pair(copies[1].site, "this copy repeats too");
  if (!frees.empty())
    finding.fix +=
        fmt::format(". Also allocate once what {}:{} frees again and again",
                    std::filesystem::path(frees[0].site.file).filename().string(), frees[0].site.line);
  return finding;
}

}  // namespace warpfit
