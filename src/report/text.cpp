#include "report/text.hpp"

#include <algorithm>

#include "launch/signature.hpp"
#include "report/shape_table.hpp"
#include "report/table.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

std::string shortened(const std::string& text, std::size_t most) {
  return text.size() <= most ? text : text.substr(0, most - 3) + "...";
}

bool is_changed(const Report& report, const LaunchReport& entry) {
  return entry.tuning && (entry.tuning->best != entry.launch.shape || !report.setting.empty());
}

double microseconds_saved(const LaunchReport& entry) {
  if (!entry.tuning) return -1;
  const Duel& duel = entry.tuning->duel;
  return static_cast<double>(entry.launch.count) *
         (duel.original_microseconds - duel.challenger_microseconds);
}

Row shape_row(const char* title, const Device& device, const Resources& resources, const Shape& shape,
              double microseconds, std::uint64_t bytes) {
  const Fit fit = fit_of(device, resources, shape);
  return {
      title,
      to_string(shape),
      format_time(microseconds),
      bytes == 0 ? "" : fmt::format("{:.0f} GB/s", static_cast<double>(bytes) / microseconds / 1e3),
      fmt::format("occupancy {:.0f}% ({})", 100 * fit.occupancy.fraction, to_string(fit.occupancy.limiter)),
      fmt::format("{:.{}f} waves", fit.waves, fit.waves < 100 ? 2 : 0)};
}

// The two rows above show what changed. This names the cause, where the arithmetic alone proves one.
std::string why_faster(const Device& device, const Launch& launch, const Tuning& tuning) {
  const Fit before = fit_of(device, launch.resources, launch.shape);
  const Fit after = fit_of(device, tuning.resources, tuning.best);
  const int threads = launch.shape.block_threads();
  if (threads < warp_size && tuning.best.block_threads() > threads) {
    return fmt::format("a block of {} left {} of its warp's 32 lanes idle", count_of(threads, "thread"),
                       warp_size - threads);
  }
  if (1.25 * static_cast<double>(launch.shape.blocks()) <= device.sms &&
      tuning.best.blocks() > launch.shape.blocks()) {
    return fmt::format("{} left {} of the {} SMs idle", count_of(launch.shape.blocks(), "block"),
                       device.sms - launch.shape.blocks(), device.sms);
  }
  const auto resident = [](const Fit& fit) { return fit.occupancy.warps_per_sm * std::min(1.0, fit.waves); };
  if (resident(after) >= 1.25 * resident(before)) {
    return fmt::format("an SM now holds {:.0f} warps at once, up from {:.0f}", resident(after),
                       resident(before));
  }
  return "";
}

std::string describe_match(const Verdict& match) {
  if (match.kind == Verdict::Kind::identical) return "the same results, bit for bit";
  return fmt::format(
      "the same results within a relative error of {:.1e} (tolerance {:.0e}): floating-point order changes",
      match.error, match.tolerance);
}

std::string describe_tuning(const Report& report, const LaunchReport& entry, bool verbose) {
  const Launch& launch = entry.launch;
  const Tuning& tuning = *entry.tuning;
  const Duel& duel = tuning.duel;
  std::vector<Row> shapes{shape_row("now", report.device, launch.resources, launch.shape,
                                    duel.original_microseconds, tuning.bytes_moved)};
  std::vector<Row> facts;
  std::string text = fmt::format("\n  No gain: keep {}\n\n", line_to_paste(launch, launch.shape));
  if (is_changed(report, entry)) {
    text = fmt::format("\n  {}{}\n  {:.2f}x as fast (95% interval {:.2f} to {:.2f})\n\n",
                       line_to_paste(launch, tuning), report.setting.empty() ? "" : " with " + report.setting,
                       duel.speedup.value, duel.speedup.low, duel.speedup.high);
    shapes.push_back(shape_row("best", report.device, tuning.resources, tuning.best,
                               duel.challenger_microseconds, tuning.bytes_moved));
    if (const std::string why = why_faster(report.device, launch, tuning); !why.empty())
      facts.push_back({"why", why});
    facts.push_back({"checked", describe_match(tuning.match)});
  }
  facts.push_back({"kernel", tuning.usage});
  for (const std::string& note : tuning.notes) facts.push_back({"note", note});
  for (const Rejection& rejection : rejections_of(tuning)) {
    const std::size_t shown =
        verbose ? rejection.shapes.size() : std::min<std::size_t>(rejection.shapes.size(), 2);
    std::string list;
    for (std::size_t index = 0; index < shown; ++index)
      list += fmt::format(" {}", to_string(rejection.shapes[index]));
    if (shown < rejection.shapes.size()) list += fmt::format(" and {} more", rejection.shapes.size() - shown);
    facts.push_back({"rejected", rejection.reason + ":" + list});
  }
  const std::string table = shape_table(report.device, launch, tuning);
  return text + format_table(shapes, "<<>><") + "\n" + format_table(facts, "<") +
         (table.empty() ? "" : "\n" + table);
}

std::string describe_launch(const Report& report, const LaunchReport& entry, bool verbose) {
  const Launch& launch = entry.launch;
  std::string text = "\n" + shortened(parse_signature(launch.symbol).full, verbose ? std::string::npos : 100);
  if (!launch.label.empty()) text += " with " + launch.label;
  if (!entry.file.empty()) text += fmt::format("  {}:{}", entry.file, entry.line);
  text += launch.count > 1 ? fmt::format("  ({})\n", count_of(launch.count, "launch")) : "\n";
  for (const Finding& finding : launch.findings) {
    text +=
        fmt::format("  {}: {} [{}]\n  fix: {}\n", finding.severity == Severity::error ? "error" : "warning",
                    finding.message, finding.id, finding.fix);
  }
  if (entry.tuning) return text + describe_tuning(report, entry, verbose);
  const Occupancy fit = fit_of(report.device, launch.resources, launch.shape).occupancy;
  text += fmt::format("  {}  occupancy {:.0f}% ({})\n", to_string(launch.shape), 100 * fit.fraction,
                      to_string(fit.limiter));
  return launch.obstacle.empty() ? text : text + fmt::format("  skipped: {}\n", launch.obstacle);
}

std::string summary(const Report& report, bool verbose) {
  const std::size_t shown =
      verbose ? report.launches.size() : std::min<std::size_t>(report.launches.size(), 15);
  std::vector<Row> rows{{"kernel", "count", "total", "launch", ""}};
  for (const LaunchReport& entry : std::span(report.launches).first(shown)) {
    const Launch& launch = entry.launch;
    std::string result = launch.obstacle.empty() ? "" : "skipped: " + shortened(launch.obstacle, 70);
    if (entry.tuning) result = "no gain";
    if (is_changed(report, entry))
      result = fmt::format("{:.2f}x with {}", entry.tuning->duel.speedup.value,
                           to_string(entry.tuning->best) + argument_to_change(*entry.tuning));
    rows.push_back({shortened(parse_signature(launch.symbol).name, 32) +
                        (launch.label.empty() ? "" : " " + launch.label),
                    std::to_string(launch.count), format_time(launch.total_microseconds),
                    to_string(launch.shape), result});
  }
  std::string text = "\n" + format_table(rows, "<>><", "");
  return shown == report.launches.size()
             ? text
             : text + fmt::format("and {} more\n", report.launches.size() - shown);
}

}  // namespace

std::string as_text(const Report& report, bool verbose) {
  const bool any_tuned = std::ranges::any_of(
      report.launches, [](const LaunchReport& entry) { return entry.tuning.has_value(); });
  std::string text = any_tuned ? fmt::format("Measured on {} ({} SMs), L2 cache {}\n", report.device.name,
                                             report.device.sms, report.warm_cache ? "warm" : "flushed")
                               : fmt::format("Launches on {}\n", report.device.name);
  if (report.launches.size() > 1) text += summary(report, verbose);
  const auto most_saved = std::ranges::max_element(report.launches, {}, microseconds_saved);
  for (const LaunchReport& entry : report.launches) {
    const bool leads = &entry == &*most_saved && (any_tuned || report.launches.size() == 1);
    if (verbose || leads || !entry.launch.findings.empty()) text += describe_launch(report, entry, verbose);
  }
  std::vector<Row> variants;
  variants.reserve(report.variants.size());
  for (const VariantResult& variant : report.variants) {
    variants.push_back({variant.setting, variant.failure.empty() ? fmt::format("{:.2f}x", variant.speedup)
                                                                 : "rejected: " + variant.failure});
  }
  if (!variants.empty()) text += "\n" + format_table(variants, "<");
  if (report.launches.size() > 1 && any_tuned && !verbose)
    text += "\n--verbose gives this detail for every launch.\n";
  if (report.program_exit_code != 0)
    text += fmt::format("\nThe program failed with exit code {}.\n", report.program_exit_code);
  for (const std::string& problem : report.problems) text += fmt::format("\nIncomplete: {}.\n", problem);
  return text;
}

}  // namespace warpfit
