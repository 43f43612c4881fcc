#pragma once

#include "report/report.hpp"

namespace warpfit {

// The parts of a report that several formats word alike.

// Without their line ends or a byte order mark. Empty where the file cannot be read.
std::vector<std::string> lines_of(const std::string& file);

// "app.cu:12".
std::string to_string(const SourceLine& place);

// "app.cu:12: ", or nothing where the place is unknown.
std::string place_prefix(const Finding& finding);

// "     12 | p[i] = 0;" and a line break, or nothing.
std::string quoted(const SourceLine& place);

// "app.cu:12: error: ... [race]", and the line itself.
std::string headline(const Finding& finding);

// A line for each.
std::string describe_callers(const Finding& finding);

// One cause of faults, and the first launch that shows it.
struct Cause {
  const Finding* finding;
  const Launch* launch;      // null for a call of the host's
  std::uint64_t others = 0;  // launches that show it too
};

std::vector<Cause> causes_of(const Report& report);

// As a compiler would give it, with an empty line after it.
std::string describe(const Cause& cause);

// "scale<<<2, 64>>> at app.cu:12".
std::string title_of(const Launch& launch);

// ", and 3 more", or nothing.
std::string and_more(std::uint64_t launches);

// What a check covered: other block sizes, and the launches that were not checked in full.
std::string describe_coverage(const Report& report, bool verbose);

// "1 error, 0 warnings", and whether that is all.
std::string count_findings(const Report& report);

// The last lines of a check's report.
std::string describe_totals(const Report& report);

// What limits a launch, and its losses: the largest few, unless `verbose` asks for all and for every line.
std::string describe_explanation(const Report& report, const LaunchReport& entry, bool verbose);

// What is to be said beside its losses, as a sentence, or nothing.
std::string remark_on(const Explanation& explanation);

// "mostly latency (88.0 us), then DRAM (20.1 us)".
std::string describe_limits(const Explanation& explanation);

// What the patch gains, and how far it was verified.
std::string describe_gain(const Report& report, const Patch& patch);

// The patch and the suggestion, each with its diff.
std::string describe_rewrite(const SiteOutcome& site);
std::string describe_share(const Gain& gain);
std::string describe_limit(const RewriteOutcome& rewrite);
std::string describe_offer(const Offer& offer);
std::string describe_patches(const Report& report);

// The fastest shapes that passed, by block and by waves. A kernel whose grid is not free has one column.
struct ShapeGrid {
  std::vector<std::string> titles;
  std::vector<std::pair<Dim3, std::vector<std::optional<Trial>>>> rows;  // none where too few passed
};

ShapeGrid shape_grid(const Device& device, const Launch& launch, const Tuning& tuning, std::size_t most_rows,
                     std::size_t most_columns);

// The same, small enough for a terminal.
std::string shape_table(const Device& device, const Launch& launch, const Tuning& tuning);

}  // namespace warpfit
