#include <fmt/format.h>

#include "report/table.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

std::string ratio(double part, double whole) { return whole == 0 ? "" : fmt::format("{:.1f}", part / whole); }

std::string describe_counts(const Explanation& explanation) {
  const Profile& profile = explanation.profile;
  const Counts& total = profile.total;
  std::string text = ratio(total.lanes, total.instructions) + " of 32 lanes active";
  if (total.requests != 0) text += ", " + ratio(total.sectors, total.requests) + " sectors per request";
  if (total.shared_requests != 0)
    text += ", " + ratio(total.wavefronts, total.shared_requests) + " wavefronts per shared access";
  if (profile.blocks_counted != explanation.residency.blocks)
    text += fmt::format(" (in {} of {} blocks)", profile.blocks_counted, explanation.residency.blocks);
  return text;
}

std::string line_table(const Profile& profile) {
  std::vector<Row> rows{
      {"line", "issued", "lanes", "divergent branches", "sectors/request", "wavefronts/shared access"}};
  for (const auto& [place, counts] : profile.lines) {
    if (counts.instructions == 0) continue;
    rows.push_back(
        {to_string(place), fmt::format("{:.0f}%", 100 * counts.issue_slots / profile.total.issue_slots),
         ratio(counts.lanes, counts.instructions),
         counts.divergent_branches == 0 ? "" : fmt::format("{:.0f}", counts.divergent_branches),
         ratio(counts.sectors, counts.requests), ratio(counts.wavefronts, counts.shared_requests)});
  }
  return "\n" + format_table(rows, "<>");
}

}  // namespace

std::string describe_limits(const Explanation& explanation) {
  const std::vector<Term>& terms = explanation.prediction.terms;
  return fmt::format("{} ({}), then {} ({})", terms[0].name, format_time(terms[0].microseconds),
                     terms[1].name, format_time(terms[1].microseconds));
}

std::string remark_on(const Explanation& explanation) {
  if (explanation.is_of_library)
    return "It is a library's kernel, so its launch and its code are not yours to change.";
  if (!explanation.limit.empty())
    return fmt::format("It runs {} the limit of {}.", explanation.losses.empty() ? "at" : "near",
                       explanation.limit);
  return explanation.losses.empty() ? "Its shape costs it little." : "";
}

std::string describe_explanation(const Report& report, const LaunchReport& entry, bool verbose) {
  constexpr std::size_t most_losses = 3;
  const Explanation& explanation = *entry.explanation;
  const Launch& launch = entry.launch;
  const bool is_counted = explanation.profile.blocks_counted != 0;
  std::vector<Row> facts{
      {"launch", fmt::format("{}  {}  {}", to_string(launch.shape, launch.dialect),
                             format_time(explanation.microseconds),
                             describe(fit_of(report.device, launch.resources, launch.shape)))}};
  if (is_counted && !report.is_predicted)
    facts.push_back({"model", format_time(explanation.prediction.microseconds) + " predicted"});
  if (is_counted) facts.push_back({"limit", describe_limits(explanation)});
  facts.push_back({"counts", is_counted ? describe_counts(explanation)
                                        : "none, since it has no PTX, or the CPU could not finish it"});
  if (launch.totals.has_incomplete_data)
    facts.push_back({"data", "incomplete, so counts that depend on its values may be off"});
  std::string text = format_table(facts, "<");
  if (const std::string remark = remark_on(explanation); !remark.empty()) text += "\n  " + remark + "\n";
  for (const Loss& loss : explanation.losses) {
    if (!verbose && &loss == explanation.losses.data() + most_losses) {
      text += fmt::format("\n  --verbose shows {} more.\n", explanation.losses.size() - most_losses);
      break;
    }
    text += fmt::format("\n{}{}  {}\n  fix: {}\n", headline(loss.finding), describe_callers(loss.finding),
                        cost_of(loss, explanation), loss.finding.fix);
  }
  return verbose && is_counted ? text + line_table(explanation.profile) : text;
}

}  // namespace warpfit
