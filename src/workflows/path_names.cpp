#include "workflows/path_names.hpp"

#include <algorithm>
#include <map>

namespace warpfit {
namespace {

class Shortener {
 public:
  explicit Shortener(const std::vector<fs::path>& given) : given_(given) {}

  void operator()(std::string& file) {
    const auto [name, is_new] = names_.try_emplace(file);
    if (is_new) name->second = name_of(fs::weakly_canonical(file));
    file = name->second;
  }

 private:
  fs::path name_of(const fs::path& whole) const {
    for (const fs::path& path : given_) {
      if (fs::weakly_canonical(path) == whole) return path;
    }
    if (whole.filename() == "--launch") return whole.filename();
    const fs::path relative = whole.lexically_relative(fs::current_path());
    return relative.empty() || *relative.begin() == ".." ? whole : relative;
  }

  const std::vector<fs::path>& given_;
  std::map<std::string, std::string> names_{{"", ""}};
};

}  // namespace

void shorten_paths(CheckReport& report, const std::vector<fs::path>& given) {
  Shortener shorten(given);
  const auto shorten_all = [&](std::vector<Fault>& faults) {
    for (Fault& fault : faults) {
      for (std::string* file : {&fault.finding.file, &fault.other.file, &fault.library.file}) shorten(*file);
      for (SourceLine& caller : fault.callers) shorten(caller.file);
    }
  };
  shorten_all(report.faults);
  for (CheckedLaunch& launch : report.launches) {
    shorten(launch.site.file);
    shorten_all(launch.faults);
    for (OtherBlock& other : launch.other_blocks) shorten(other.place.file);
  }
}

void shorten_paths(Report& report, const std::vector<fs::path>& given) {
  Shortener shorten(given);
  for (LaunchReport& entry : report.launches) {
    shorten(entry.launch.file);
    for (Finding& finding : entry.launch.findings) shorten(finding.file);
    for (Loss& loss : entry.fixed) shorten(loss.finding.file);
    for (Loss& loss : entry.left) shorten(loss.finding.file);
    if (!entry.explanation) continue;
    for (Loss& loss : entry.explanation->losses) shorten(loss.finding.file);
    for (LineCounts& line : entry.explanation->profile.lines) shorten(line.place.file);
  }
}

}  // namespace warpfit
