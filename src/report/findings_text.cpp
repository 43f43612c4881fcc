#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <utility>

#include "report/wording.hpp"

namespace warpfit {

std::vector<std::string> lines_of(const std::string& file) {
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(boost::trim_right_copy(line));
  if (!lines.empty() && lines[0].starts_with("\xef\xbb\xbf")) lines[0].erase(0, 3);
  return lines;
}

std::string to_string(const SourceLine& place) { return fmt::format("{}:{}", place.file, place.line); }

std::string place_prefix(const Finding& finding) {
  return finding.place.file.empty() ? "" : to_string(finding.place) + ": ";
}

std::string quoted(const SourceLine& place) {
  constexpr std::size_t longest = 100;
  const std::vector<std::string> lines = lines_of(place.file);
  if (place.line < 1 || std::cmp_greater(place.line, lines.size())) return "";
  const std::string text = boost::trim_left_copy(lines[place.line - 1]);
  return text.empty() ? "" : fmt::format("{:>7} | {:.{}}\n", place.line, text, longest);
}

std::string headline(const Finding& finding) {
  return fmt::format("{}{}: {} [{}]\n{}", place_prefix(finding), to_string(finding.severity), finding.message,
                     to_string(finding.id), quoted(finding.place));
}

std::string describe_callers(const Finding& finding) {
  std::string text;
  for (const SourceLine& caller : finding.callers)
    text += fmt::format("  called from {}\n", to_string(caller));
  return text;
}

namespace {

std::string position(const Dim3& at, const Dim3& extent) {
  const std::size_t axes = extent[2] != 1 ? 3 : extent[1] != 1 ? 2 : 1;
  return axes == 1 ? std::to_string(at[0])
                   : fmt::format("({})", fmt::join(at.begin(), at.begin() + axes, ", "));
}

}  // namespace

std::string title_of(const Launch& launch) {
  std::string title = short_callee(launch) + to_string(launch.shape, launch.dialect);
  if (launch.has_more_shapes && launch.totals.count > 1) title += " and other shapes";
  if (!launch.label.empty()) return title + " with " + launch.label;
  return launch.site.file.empty() ? title : title + " at " + to_string(launch.site);
}

std::string and_more(std::uint64_t launches) {
  return launches == 0 ? "" : fmt::format(", and {} more", launches);
}

std::vector<Cause> causes_of(const Report& report) {
  std::vector<Cause> causes;
  const auto add = [&](const Finding& finding, const Launch* launch) {
    const auto known = std::ranges::find_if(causes, [&](const Cause& cause) {
      return is_same_cause(*cause.finding, finding) && cause.finding->severity >= finding.severity;
    });
    if (known == causes.end()) {
      causes.push_back({&finding, launch});
    } else if (launch != nullptr) {
      known->others += launch->has_more_shapes ? launch->totals.count : 1;
    }
  };
  for (const LaunchReport& entry : report.launches) {
    for (const Finding& finding : entry.launch.findings) add(finding, &entry.launch);
  }
  for (const Run& run : report.runs) {
    for (const Finding& finding : run.findings) add(finding, nullptr);
  }
  return causes;
}

std::string describe(const Cause& cause) {
  const Finding& finding = *cause.finding;
  std::string text = headline(finding);
  if (!finding.other.file.empty() && finding.other != finding.place)
    text += fmt::format("  {}: {}\n{}", to_string(finding.other), finding.other_role, quoted(finding.other));
  if (!finding.library.file.empty()) text += fmt::format("  inside {}\n", to_string(finding.library));
  text += describe_callers(finding);
  if (cause.launch != nullptr)
    text += fmt::format("  in {}{}\n", title_of(*cause.launch), and_more(cause.others));
  if (cause.launch != nullptr && finding.has_thread) {
    const Shape& shape = cause.launch->shape;
    text += fmt::format(
        "  first in {}{}\n",
        cause.launch->dialect == Dialect::triton
            ? "program " + position(finding.block, shape.grid)
            : fmt::format("block {}, thread {}", position(finding.block, shape.grid),
                          position(finding.thread, shape.block)),
        finding.buffer.empty() ? "" : fmt::format(", at byte {} of {}", finding.offset, finding.buffer));
  }
  return text + fmt::format("  fix: {}\n\n", finding.fix);
}

}  // namespace warpfit
