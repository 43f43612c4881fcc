#include "report/sarif.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <set>

#include "report/json_parts.hpp"

namespace warpfit {
namespace {

// In a message, single braces stand for an argument. The name of a lambda has some.
Json message_of(const std::string& text) {
  return {{"text", boost::replace_all_copy(boost::replace_all_copy(text, "{", "{{"), "}", "}}")}};
}

Json location_of(const std::string& file, int line) {
  const std::string path = boost::urls::encode(file, boost::urls::unreserved_chars + '/');
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", file.starts_with('/') ? "file://" + path : path}}},
            {"region", {{"startLine", std::max(line, 1)}}}}}};
}

Json result_of(const Notice& notice) {
  const Finding& finding = notice.finding;
  Json result{{"ruleId", finding.id},
              {"level", finding.severity == Severity::error ? "error" : "warning"},
              {"message", message_of(fmt::format("{}{}. Fix: {}.",
                                                 notice.launch.empty() ? "" : "In " + notice.launch + ", ",
                                                 finding.message, finding.fix))}};
  if (!finding.file.empty()) result["locations"].push_back(location_of(finding.file, finding.line));
  if (!notice.other.file.empty() && !notice.other_role.empty()) {
    Json other = location_of(notice.other.file, notice.other.line);
    other["message"] = message_of(notice.other_role);
    result["relatedLocations"].push_back(other);
  }
  return result;
}

}  // namespace

std::string as_sarif(const Notices& notices) {
  Json run{
      {"tool", {{"driver", {{"name", "warpfit"}, {"version", WARPFIT_VERSION}, {"rules", Json::array()}}}}},
      {"invocations", Json::array({{{"executionSuccessful", notices.gaps.empty()}}})},
      {"results", Json::array()}};
  std::set<std::string> rules;
  for (const Notice& notice : notices.all) {
    if (rules.insert(notice.finding.id).second)
      run["tool"]["driver"]["rules"].push_back({{"id", notice.finding.id}});
    run["results"].push_back(result_of(notice));
  }
  for (const std::string& gap : notices.gaps)
    run["invocations"][0]["toolExecutionNotifications"].push_back(
        {{"level", "error"}, {"message", message_of(gap)}});
  const Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}};
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace warpfit
