#include "vgpu/launch_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks/findings.hpp"

namespace warpfit::vgpu {

namespace {

// Later ones are still checked, but share an entry with those of the same outcome.
constexpr std::size_t most_shapes_listed = 1024;

std::string outcome_of(const Launch& launch) {
  std::string outcome = without_numbers(launch.skip_reason);
  for (const Finding& finding : launch.findings) {
    outcome += fmt::format("\n{} {} {}:{} {}", to_string(finding.id), finding.is_error(), finding.place.file,
                           finding.place.line,
                           finding.id == FindingId::invalid_launch ? without_numbers(finding.fix) : "");
  }
  return outcome;
}

}  // namespace

std::size_t LaunchLog::entry_for(const Launch& launch, bool is_kept_apart) {
  KernelEntries& own = kernels_[launch.symbol];
  const std::pair place(launch.shape, launch.site);
  const bool is_apart =
      is_kept_apart || own.by_shape.size() < most_shapes_listed || own.by_shape.contains(place);
  // A finding may be reported at the launching line, so those keep their own.
  const std::size_t entry =
      is_apart ? own.by_shape.try_emplace(place, entries_.size()).first->second
               : own.by_outcome
                     .try_emplace({outcome_of(launch), launch.findings.empty() ? SourceLine{} : launch.site},
                                  entries_.size())
                     .first->second;
  if (entry == entries_.size()) {
    const Launch sum{.symbol = launch.symbol,
                     .shape = launch.shape,
                     .site = launch.site,
                     .has_more_shapes = !is_apart,
                     .dialect = launch.dialect};
    entries_.push_back({sum, writer_.add(sum)});
  }
  return entry;
}

bool LaunchLog::begin(const Launch& launch) {
  const std::size_t known = entries_.size();
  running_ = entry_for(launch, false);
  const auto& [sum, record, is_provisional] = entries_[*running_];
  writer_.set_totals(record, sum.totals, true);
  return *running_ == known && !sum.has_more_shapes;
}

std::size_t LaunchLog::add(Launch launch, bool is_kept_apart) {
  for (Finding& finding : launch.findings) {
    soften(finding);
    note_news(finding, launch);
  }
  if (!launch.skip_reason.empty() && news_) news_->gaps.insert(launch.skip_reason);
  const std::size_t entry = entry_for(launch, is_kept_apart);
  auto& [sum, record, is_provisional] = entries_[entry];
  const bool is_first = sum.totals.count == 0;
  if (is_first) std::tie(sum.shape, sum.site) = std::tie(launch.shape, launch.site);
  if (merge_launch(sum, launch) || is_first) writer_.replace(record, sum);
  writer_.set_totals(record, sum.totals);
  if (const auto begun = std::exchange(running_, std::nullopt)) {
    Entry& own = entries_[*begun];
    if (std::exchange(own.is_provisional, false)) writer_.replace(own.record, own.sum);
    if (*begun != entry) writer_.set_totals(own.record, own.sum.totals);
  }
  return entry;
}

void LaunchLog::add_so_far(const std::vector<Finding>& findings) {
  Entry& entry = entries_[*running_];
  Launch so_far = entry.sum;
  bool has_news = false;
  for (Finding finding : findings) {
    soften(finding);
    has_news |= merge_finding(so_far.findings, finding);
  }
  if (has_news) writer_.replace(entry.record, so_far);
  entry.is_provisional |= has_news;
}

void LaunchLog::add(const checks::NanOrigin& origin, const SourceLine& site) {
  Finding finding = origin.finding;
  std::tie(finding.other, finding.other_role) = std::pair(site, "it reaches the host here");
  add_to(origin.launch, std::move(finding));
}

void LaunchLog::add_to(std::size_t entry, Finding finding) {
  note_news(finding, entries_[entry].sum);
  if (merge_finding(entries_[entry].sum.findings, std::move(finding)))
    writer_.replace(entries_[entry].record, entries_[entry].sum);
}

void LaunchLog::add_problem(const std::string& problem) {
  if (news_) news_->gaps.insert(problem);
  if (problems_.insert(without_numbers(problem)).second) writer_.add_problem(problem);
}

void LaunchLog::note_news(Finding finding, const Launch& launch) {
  if (!news_ || !finding.is_error()) return;
  if (finding.place.file.empty()) finding.place = launch.site;
  reword_for_python(finding);
  reword(finding, launch.dialect);
  merge_finding(news_->errors, std::move(finding));
}

void LaunchLog::soften(Finding& finding) const {
  using enum FindingId;
  const bool is_wild = finding.id == out_of_bounds && finding.has_thread && finding.buffer.empty();
  const std::array ids{stream_race, api_error, invalid_launch, uninitialized_read, hang};
  if (doubts_host_ && (is_wild || std::ranges::count(ids, finding.id) != 0)) checks::make_doubtful(finding);
}

void LaunchLog::add(Finding finding) {
  soften(finding);
  note_news(finding, {});
  if (merge_finding(findings_, finding)) writer_.add(finding);
}

void LaunchLog::note_output(const exec::Allocation& allocation, std::size_t entry, checks::Output output) {
  outputs_[allocation.serial] = {entry, std::move(output)};
}

void LaunchLog::check_copy_back(const exec::Allocation& allocation, const checks::Area& area,
                                const SourceLine& site) {
  const auto output = outputs_.find(allocation.serial);
  std::optional<Finding> finding =
      checks::check_copy_back(allocation, area, output == outputs_.end() ? nullptr : &output->second.second);
  if (!finding) return;
  (output == outputs_.end() ? finding->place : finding->other) = site;
  if (output == outputs_.end()) return add(*finding);
  finding->other_role = "it is copied here";
  add_to(output->second.first, std::move(*finding));
}

}  // namespace warpfit::vgpu
