#include "core/launch.hpp"

namespace warpfit {

bool merge_launch(Launch& sum, const Launch& part) {
  // Only a record with a snapshot or a fault has asked the driver about the kernel.
  if (sum.snapshots.empty() && (!part.snapshots.empty() || sum.gpu.empty())) {
    std::tie(sum.cluster, sum.cooperative, sum.resources, sum.gpu, sum.capability) =
        std::tie(part.cluster, part.cooperative, part.resources, part.gpu, part.capability);
  }
  sum.dialect = std::max(sum.dialect, part.dialect);
  sum.totals += part.totals;
  for (const Snapshot& snapshot : part.snapshots) {
    if (sum.snapshots.size() < snapshots_per_launch) sum.snapshots.push_back(snapshot);
  }
  bool has_news =
      !part.skip_reason.empty() && without_numbers(part.skip_reason) != without_numbers(sum.skip_reason);
  if (has_news) sum.skip_reason = part.skip_reason;
  for (const Finding& finding : part.findings) has_news |= merge_finding(sum.findings, finding);
  return has_news;
}

}  // namespace warpfit
