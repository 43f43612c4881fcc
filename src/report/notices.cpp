#include <fmt/format.h>

#include "core/signature.hpp"
#include "report/formats.hpp"
#include "report/wording.hpp"

namespace warpfit {

Notices notices_of(const Report& report) {
  Notices notices{{}, report.problems};
  for (const Run& run : report.runs) {
    for (const Finding& finding : run.findings) notices.all.push_back({finding, ""});
  }
  for (const LaunchReport& entry : report.launches) {
    const std::string title =
        parse_signature(entry.launch.symbol).name + to_string(entry.launch.shape, entry.launch.dialect);
    for (const Finding& finding : entry.launch.findings) notices.all.push_back({finding, title});
    for (const Loss& loss : losses_of(entry)) {
      Notice& notice = notices.all.emplace_back(Notice{loss.finding, title});
      notice.finding.message += fmt::format(" ({})", cost_of(loss, *entry.explanation));
    }
    if (!entry.is_left_out && !entry.launch.skip_reason.empty())
      notices.gaps.push_back(title + ": " + entry.launch.skip_reason);
    if (entry.site && !entry.site->gap.empty()) notices.gaps.push_back(title + ": " + entry.site->gap);
  }
  if (report.job == Job::tune && !report.patch.diff.empty())
    std::tie(notices.patch, notices.gain) = std::pair(&report.patch, describe_gain(report, report.patch));
  return notices;
}

}  // namespace warpfit
