#include "workflows/publish.hpp"

#include <unistd.h>

#include <iostream>

#include "report/formats.hpp"
#include "support/interrupt.hpp"
#include "workflows/path_names.hpp"

namespace warpfit {

namespace {

void write_patch(const Options& options, Report& report) {
  const Patch& patch = report.patch;
  try {
    if (!options.patch.empty()) write_file(fs::weakly_canonical(options.patch), patch.diff);
    if (options.apply && !patch.edits.empty())
      source::replace_files(patch.before, source::edited(patch.before, patch.edits));
    report.patch_file = options.patch;
    report.is_applied = options.apply;
  } catch (const Error& error) {
    report.problems.push_back(fmt::format("no source was changed, since {}", error.what()));
  }
}

// Where the launch has no line, the kernel's first stands in.
void place_at_site(LaunchReport& entry) {
  SourceLine site = entry.launch.site;
  if (site.file.empty() && entry.explanation && !entry.explanation->profile.lines.empty())
    site = entry.explanation->profile.lines.front().place;
  for_each_finding(entry, [&](Finding& finding) {
    if (finding.place.file.empty()) finding.place = site;
  });
}

std::string way_to_finish(const Options& options, const Report& report) {
  constexpr std::uint64_t sample = 64;
  if (options.no_sampling) return "; without --no-sampling it would finish sooner";
  const auto is_large = [](const LaunchReport& entry) { return entry.launch.shape.blocks() > 2 * sample; };
  if (report.job != Job::check || options.cpu.sample != 0 || std::ranges::none_of(report.launches, is_large))
    return "";
  return fmt::format("; --sample {} would finish sooner, on that many blocks of each launch", sample);
}

}  // namespace

ExitCode publish(const Options& options, const Target& target, Report report) {
  write_patch(options, report);
  if (interrupted()) report.problems.push_back(interruption() + way_to_finish(options, report));
  const auto* const sources = std::get_if<Sources>(&target);
  for (LaunchReport& entry : report.launches) {
    if (report.job != Job::check && sources != nullptr && !sources->launch_line.empty())
      entry.launch.site = {};
    place_at_site(entry);
    for_each_finding(entry, [&](Finding& finding) { reword(finding, entry.launch.dialect); });
    report.suppressed += drop_suppressed(entry.launch.findings, options.cpu.suppressions);
  }
  for (Run& run : report.runs) {
    report.suppressed += drop_suppressed(run.findings, options.cpu.suppressions);
    if (is_python(target)) std::ranges::for_each(run.findings, reword_for_python);
  }
  shorten_paths(report, sources != nullptr ? sources->files : std::vector<fs::path>{});

  const bool has_colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  const std::string text = options.json ? as_json(report) : as_text(report, options.verbose);
  // A failed write shows at the end, so that it does not cost the other reports.
  std::cout << (has_colour && !options.json ? with_colour(text) : text) << std::flush;
  const Notices notices = notices_of(report);
  if (!options.sarif.empty()) write_file(fs::weakly_canonical(options.sarif), as_sarif(notices));
  if (!options.html.empty()) write_file(fs::weakly_canonical(options.html), as_html(report));
  return options.fail_on == "warning" && !notices.all.empty() ? error_found : exit_code_of(report);
}

}  // namespace warpfit
