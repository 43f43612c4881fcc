#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/signature.hpp"
#include "report/formats.hpp"
#include "report/overview.hpp"
#include "report/wording.hpp"
#include "support/arithmetic.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// The charts hold no text of the user's, so nothing in them is escaped.

std::string curve(const char* title, int first, int last, int step, int own, int most_warps,
                  const std::function<int(int)>& warps_at) {
  constexpr double left = 28;
  constexpr double width = 250;
  constexpr double bottom = 120;
  constexpr double height = 110;
  const auto x_of = [&](int value) { return left + width * value / last; };
  const auto y_of = [&](int value) { return bottom - height * warps_at(value) / most_warps; };
  std::string path = fmt::format("M{:.1f} {:.1f}", x_of(first), y_of(first));
  for (int value = first + step; value <= last; value += step)
    path += fmt::format("H{:.1f}V{:.1f}", x_of(value), y_of(value));
  return fmt::format(
      R"(<svg class="curve" viewBox="0 0 290 154" role="img" aria-label="Warps on an SM against {0}">)"
      R"(<path class="axis" d="M28 10V120H278"/><path class="line" d="{1}"/><circle cx="{2:.1f}" cy="{3:.1f}" r="4"/>)"
      R"(<text x="24" y="14" text-anchor="end">{4}</text><text x="24" y="122" text-anchor="end">0</text>)"
      R"(<text x="278" y="133" text-anchor="end">{5}</text><text x="153" y="149" text-anchor="middle">{0}: {6} now</text></svg>)",
      title, path, x_of(std::min(own, last)), y_of(own), most_warps, last, own);
}

// The time of each block and grid that was tried. Empty where there are too few.
std::string heat_map(const Device& device, const Launch& launch, const Tuning& tuning) {
  const ShapeGrid grid = shape_grid(device, launch, tuning, 16, 12);
  if (grid.rows.empty()) return "";
  const double best = tuning.timing.challenger_microseconds;
  std::string html =
      fmt::format(R"(<table class="heat"><tr><th>{})", tuning.has_free_grid ? "block \\ waves" : "block");
  for (const std::string& title : grid.titles) html += "<th>" + (tuning.has_free_grid ? title : "µs");
  for (const auto& [block, cells] : grid.rows) {
    html += "<tr><th>" + to_string(block);
    for (const std::optional<Trial>& trial : cells) {
      if (!trial) {
        html += "<td>";
        continue;
      }
      // From green at the best to red at four times as long, with the finest steps near the best.
      const double badness = std::sqrt(std::clamp(std::log2(trial->microseconds / best) / 2, 0.0, 1.0));
      html += fmt::format(
          R"html(<td class="{}" style="background:hsl({:.0f} 60% 78%)" title="grid {}">{:.1f})html",
          trial->shape == tuning.best.shape ? "pick"
          : trial->shape == launch.shape    ? "now"
                                            : "tried",
          130 * (1 - badness), to_string(trial->shape.grid), trial->microseconds);
    }
  }
  return html + "</table>";
}

// Warps on an SM against the block, the registers and the shared memory.
std::string occupancy_curves(const Device& device, const Launch& launch) {
  const Architecture& sm = device.architecture;
  const Resources& kernel = launch.resources;
  const int threads = launch.shape.block_threads();
  const int shared = static_cast<int>(launch.shape.shared_bytes);
  return curve("threads per block", warp_size, max_block_threads, warp_size, threads, sm.warps_per_sm,
               [&](int size) { return occupancy(sm, kernel, size, shared).warps_per_sm; }) +
         curve("registers", 1, sm.registers_per_thread, 1, kernel.registers, sm.warps_per_sm,
               [&](int registers) {
                 Resources changed = kernel;
                 changed.registers = registers;
                 return occupancy(sm, changed, threads, shared).warps_per_sm;
               }) +
         curve("shared KiB", 0, sm.shared_per_block / 1024, 1, (kernel.static_shared + shared) / 1024,
               sm.warps_per_sm, [&](int kib) {
                 return occupancy(sm, kernel, threads, std::max(0, 1024 * kib - kernel.static_shared))
                     .warps_per_sm;
               });
}

std::string block_timeline(const Device& device, const Explanation& explanation) {
  constexpr int most_waves = 24;
  constexpr int most_slots = 96;
  constexpr double left = 56;
  constexpr double width = 834;
  constexpr double height = 288;
  const Residency& fit = explanation.residency;
  const std::vector<BlockInterval> intervals =
      timeline(speeds_of(device), explanation.profile.work, fit, most_waves);
  // SMs from the first to the last, so that idle ones show, and the one that ends last.
  const int count = std::clamp(most_slots / fit.blocks_per_sm, 1, std::min(fit.sms, 16));
  std::vector<int> sms(count);
  for (int row = 0; row < count; ++row) sms[row] = row * (fit.sms - 1) / std::max(count - 1, 1);
  const int slowest = static_cast<int>(std::ranges::max(intervals, {}, &BlockInterval::end).slot % fit.sms);
  *std::ranges::min_element(sms, {}, [&](int sm) { return std::abs(sm - slowest); }) = slowest;

  const double row_height = height / count;
  const double slot_height = (row_height - 3) / fit.blocks_per_sm;
  std::string svg =
      R"(<svg class="timeline" viewBox="0 0 900 308" role="img" aria-label="Blocks on SMs over time">)";
  for (int row = 0; row < count; ++row) {
    svg += fmt::format(R"(<rect class="sm" x="{}" y="{:.1f}" width="{}" height="{:.1f}"/>)"
                       R"(<text x="50" y="{:.1f}" text-anchor="end">SM {}</text>)",
                       left, row * row_height, width, row_height - 3, (row + 0.5) * row_height + 2, sms[row]);
  }
  for (const BlockInterval& interval : intervals) {
    const auto sm = std::ranges::find(sms, static_cast<int>(interval.slot % fit.sms));
    const std::uint32_t slot_on_sm = interval.slot / fit.sms;
    if (sm == sms.end()) continue;
    svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                       left + width * interval.start,
                       static_cast<double>(sm - sms.begin()) * row_height + slot_on_sm * slot_height,
                       std::max(0.5, width * (interval.end - interval.start) - 1), 0.85 * slot_height);
  }
  const std::uint64_t blocks_a_bar = divide_up(fit.blocks, intervals.size());
  return svg + fmt::format(
                   R"(<text x="56" y="302">0</text><text x="473" y="302" text-anchor="middle">{} of {} SMs; )"
                   R"(a bar is {}</text><text x="890" y="302" text-anchor="end">{}</text></svg>)",
                   count, fit.sms, count_of(blocks_a_bar, "block"), format_time(explanation.microseconds));
}

constexpr std::size_t most_sections = 20;

std::string page(const std::string& verdict, const Report& report, const std::string& body) {
  std::string gaps;
  if (report.is_sampled()) gaps = fmt::format(R"(<p class="gap">{}</p>)", escaped(describe_sampling(report)));
  for (const std::string& gap : notices_of(report).gaps)
    gaps += fmt::format(R"(<p class="gap">Incomplete: {}.</p>)", escaped(gap));
  return fmt::format(
      "<!doctype html>\n"
      R"(<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">)"
      "<title>warpfit: {0}</title>\n<style>\n{1}</style>\n"
      R"(<main><h1>{0}</h1><p class="basis">{2}</p>{3}{4}</main></html>)"
      "\n",
      escaped(verdict), read_file(installed_file("share/warpfit/report.css")),
      escaped(describe_basis(report)), gaps, body);
}

std::string finding_box(const Finding& finding, const std::string& remark) {
  const std::string place = finding.place.file.empty() ? "" : to_string(finding.place);
  const std::string source = quoted(finding.place);
  return fmt::format(
      R"(<div class="finding {}"><p><b>{}</b> <span>{}</span> <span>{}</span></p><p>{}</p>{}<p><i>Fix:</i> {}</p></div>)"
      "\n",
      to_string(finding.severity), to_string(finding.id), escaped(place), escaped(remark),
      escaped(finding.message),
      source.empty() ? "" : "<pre>" + escaped(source + describe_callers(finding)) + "</pre>",
      escaped(finding.fix));
}

std::string ratio_cell(double part, double whole, bool is_bad) {
  return whole == 0 ? "<td>" : fmt::format("<td{}>{:.1f}", is_bad ? R"( class="bad")" : "", part / whole);
}

std::string counted_cells(const Counts& counts, const Counts& total) {
  if (counts.instructions == 0) return "<td><td><td><td>";
  return fmt::format("<td>{:.0f}%", 100 * counts.issue_slots / total.issue_slots) +
         ratio_cell(counts.lanes, counts.instructions,
                    counts.lanes < 0.75 * warp_size * counts.instructions) +
         ratio_cell(counts.sectors, counts.requests, counts.sectors > 1.5 * counts.ideal_sectors) +
         ratio_cell(counts.wavefronts, counts.shared_requests,
                    counts.wavefronts > 1.5 * counts.ideal_wavefronts);
}

// The lines that ran, with a few around them.
std::string annotated_source(const Profile& profile) {
  constexpr int context = 2;
  std::map<std::string, std::map<int, Counts>> files;
  for (const auto& [place, counts] : profile.lines) {
    for (int line = place.line - context; line <= place.line + context; ++line) files[place.file][line];
    files[place.file][place.line] = counts;
  }
  std::string html;
  for (const auto& [file, shown] : files) {
    const std::vector<std::string> lines = lines_of(file);
    if (lines.empty()) continue;
    html += fmt::format(R"(<table class="source"><tr><th>issued<th>lanes<th>sectors<th>wavefronts<th><th>{})",
                        escaped(file));
    int previous = 0;
    for (const auto& [line, counts] : shown) {
      if (line < 1 || std::cmp_greater(line, lines.size())) continue;
      const bool skips = previous != 0 && previous + 1 != line;
      previous = line;
      html += fmt::format("\n<tr{}>{}<th>{}<td><code>{}</code>", skips ? R"( class="skip")" : "",
                          counted_cells(counts, profile.total), line, escaped(lines[line - 1]));
    }
    html += "</table>";
  }
  return html;
}

std::string figure(const char* title, const char* legend, const std::string& content) {
  return content.empty() ? ""
                         : fmt::format(R"(<h3>{}</h3><p class="basis">{}</p><figure>{}</figure>)"
                                       "\n",
                                       title, legend, content);
}

std::string patch_section(const Report& report, const Patch& patch) {
  if (patch.diff.empty()) return "";
  std::string lines;
  for (const std::string_view line : lines_in(patch.diff)) {
    const char* const tag = line.starts_with("+++") || line.starts_with("---") ? "b"
                            : line.starts_with('+')                            ? "ins"
                            : line.starts_with('-')                            ? "del"
                                                                               : "span";
    lines += fmt::format("<{0}>{1}</{0}>\n", tag,
                         escaped(std::string(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line)));
  }
  return fmt::format(R"(<section><h2>{}</h2><p>{}</p><pre class="diff">{}</pre></section>)",
                     patch.gap.empty() ? "Patch" : "Suggestion", escaped(describe_gain(report, patch)),
                     lines);
}

std::string verdict_on(const LaunchReport& entry) {
  const std::string name = parse_signature(entry.launch.symbol).name;
  if (!entry.launch.findings.empty())
    return fmt::format("{} is faulty: {}", name, to_string(entry.launch.findings[0].id));
  if (is_changed(entry))
    return fmt::format("{}{} is {:.2f}× as fast", line_to_paste(entry.launch, *entry.tuning),
                       with_setting(*entry.tuning), entry.tuning->timing.speedup.value);
  if (entry.tuning) return "No gain: keep " + line_to_paste(entry.launch, entry.launch.shape);
  if (!entry.explanation) return fmt::format("{} was skipped", name);
  if (entry.explanation->losses.empty()) return name + ": " + remark_on(*entry.explanation);
  const Loss& worst = entry.explanation->losses[0];
  return fmt::format("{}: {} {}", name, to_string(worst.finding.id), cost_of(worst, *entry.explanation));
}

std::string site_remarks(const SiteOutcome& site) {
  std::string html;
  const auto add = [&](std::string_view title, const std::string& text) {
    html += fmt::format("<p><i>{}:</i> {}.</p>", title, escaped(text));
  };
  if (const auto& rewrite = site.rewrite) {
    add("Rewrite", describe_rewrite(site));
    for (const Gain& gain : rewrite->gains) add("Share", describe_share(gain));
    if (!rewrite->limit.empty()) add("Limit", describe_limit(*rewrite));
  }
  for (const Offer& offer : site.offers) add("Offer", describe_offer(offer));
  if (!site.library_call.empty()) add("Library call", site.library_call);
  if (!site.advice.empty()) add("By hand", site.advice);
  return html;
}

std::string section(const Report& report, const LaunchReport& entry) {
  const Launch& launch = entry.launch;
  std::string html =
      fmt::format("\n<section id=\"launch-{}\"><h2>{} {}</h2>", &entry - report.launches.data(),
                  escaped(parse_signature(launch.symbol).full),
                  escaped(launch.site.file.empty() ? launch.label : to_string(launch.site)));
  if (report.launches.size() > 1) html += fmt::format("<p><b>{}</b></p>", escaped(verdict_on(entry)));
  html += fmt::format("<p><code>{}</code>, {}, {}", escaped(to_string(launch.shape, launch.dialect)),
                      count_of(launch.totals.count, "launch"),
                      describe(fit_of(report.device, launch.resources, launch.shape)));
  const bool is_counted = entry.explanation && entry.explanation->profile.blocks_counted != 0;
  if (entry.explanation) html += ", " + format_time(entry.explanation->microseconds);
  html += is_counted ? ". Limited by " + describe_limits(*entry.explanation) + ".</p>" : ".</p>";
  for (const Loss& loss : losses_of(entry))
    html += finding_box(loss.finding, cost_of(loss, *entry.explanation));
  if (!launch.findings.empty()) return html + "</section>";
  if (entry.site) html += site_remarks(*entry.site);
  if (entry.tuning) {
    html += figure("Shapes",
                   "Microseconds. The pick has a solid frame, and the launch as written a dashed one. Only "
                   "the pick was verified in full.",
                   heat_map(report.device, launch, *entry.tuning));
  }
  html +=
      figure("Occupancy", "Warps on an SM, as one thing changes.", occupancy_curves(report.device, launch));
  if (!is_counted) return html + "</section>";
  return html +
         figure("Blocks on SMs",
                "The launch as written, as the model schedules it. Grey is an empty block slot.",
                block_timeline(report.device, *entry.explanation)) +
         figure(
             "Source",
             "The share of instructions, active lanes of 32, sectors per global request, and wavefronts per "
             "shared access.",
             annotated_source(entry.explanation->profile)) +
         "</section>";
}

}  // namespace

std::string as_html(const Report& report) {
  const LaunchReport* const leader = leading_launch(report);
  std::string body;
  for (const Cause& cause : causes_of(report))
    body += finding_box(*cause.finding, cause.launch != nullptr ? title_of(*cause.launch) : "");
  const std::string patches = patch_section(report, report.patch) + patch_section(report, report.suggestion);
  if (report.job == Job::check) return page(count_findings(report), report, body + patches);
  std::string sections = leader != nullptr ? section(report, *leader) : "";
  std::set<std::size_t> linked;
  if (leader != nullptr) linked.insert(leader - report.launches.data());
  const std::size_t shown = std::min(report.launches.size(), most_sections);
  for (std::size_t index = 0; index < shown; ++index) {
    const LaunchReport& entry = report.launches[index];
    if ((!entry.tuning || entry.site) && linked.insert(index).second) sections += section(report, entry);
  }
  body += figure("Timeline",
                 "Kernels are blue, copies to and from the host orange, and others grey. Long pauses of the "
                 "GPU are shortened.",
                 report.runs.empty() ? "" : stream_timeline(report.runs.back().activities)) +
          figure("Sites", "Each launch as it is written, with all its repeats.", site_table(report, linked)) +
          figure("Roofline",
                 "Warp instructions per nanosecond. A kernel far below the line waits for something else.",
                 roofline(report)) +
          patches + sections;
  if (shown < report.launches.size()) body += "<p>--json gives the other launches.</p>";
  return page(leader != nullptr ? verdict_on(*leader) : "No kernel was launched", report, body);
}

}  // namespace warpfit
