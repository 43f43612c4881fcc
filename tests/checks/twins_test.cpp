#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "helpers/command.hpp"

namespace warpfit {
namespace {

// What the comments of a program say about one of its cases; see twins.cuh.
struct Expected {
  std::string id;
  bool is_error = true;
  int line = 0;
  int other_line = 0;
};

std::map<std::string, Expected> cases_of(const std::string& program) {
  static const std::regex mark(R"((\w+) (?:(finds|warns) ([a-z-]+)|also\b))");
  std::map<std::string, Expected> cases;
  std::istringstream lines(read_file(program));
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    // A mark that stands alone is for the next line.
    const std::size_t comment = line.find("//");
    const int marked = comment == line.find_first_not_of(' ') ? number + 1 : number;
    line.erase(0, comment);
    for (auto match = std::sregex_iterator(line.begin(), line.end(), mark); match != std::sregex_iterator();
         ++match) {
      Expected& expected = cases[match->str(1)];
      if ((*match)[2].matched) {
        expected = {match->str(3), match->str(2) == "finds", marked, expected.other_line};
      } else {
        expected.other_line = marked;
      }
    }
  }
  return cases;
}

json findings_of(const json& report) {
  json findings = report.at("findings");
  for (const json& launch : report.at("launches"))
    findings.insert(findings.end(), launch.at("findings").begin(), launch.at("findings").end());
  return findings;
}

// A program says in its first line if it needs a flag.
Words command_for(const std::string& program, const std::string& name, const char* twin) {
  Words words{"check", program, "--", name, twin};
  const std::string text = read_file(program);
  if (std::smatch flag; std::regex_search(text, flag, std::regex("// Needs (-[\\w=]+)"),
                                          std::regex_constants::match_continuous))
    words.insert(words.begin() + 1, flag.str(1));
  return words;
}

void expect_caught(const std::string& program, const std::string& name, const Expected& expected) {
  const json findings =
      findings_of(warpfit_json(command_for(program, name, "faulty"), expected.is_error ? 1 : 0));
  ASSERT_EQ(findings.size(), 1U) << findings.dump(1);
  const json& finding = findings[0];
  EXPECT_EQ(finding.at("id"), expected.id);
  EXPECT_EQ(finding.at("severity"), expected.is_error ? "error" : "warning");
  EXPECT_EQ(finding.at("file"), program);
  EXPECT_NE(finding.at("fix"), "");
  if (expected.other_line == 0) {
    EXPECT_EQ(finding.at("line"), expected.line);
    return;
  }
  // Which of two racing accesses comes second is the scheduler's choice.
  const std::vector<int> lines{finding.at("line"), finding.at("other").at("line")};
  EXPECT_THAT(lines, testing::UnorderedElementsAre(expected.line, expected.other_line));
  EXPECT_TRUE(expected.id == "race" || lines[0] == expected.line);
}

class Twins : public testing::TestWithParam<const char*> {};

TEST_P(Twins, EachFaultIsOneFindingOnItsLineAndItsFixedTwinIsClean) {
  const std::string program = fmt::format("tests/checks/programs/{}.cu", GetParam());
  if (program.ends_with("library_calls.cu") && !toolkit_has("cublas.h"))
    GTEST_SKIP() << "the toolkit has no libraries";
  const auto cases = cases_of(program);
  ASSERT_GE(cases.size(), 8U);
  for (const auto& [name, expected] : cases) {
    SCOPED_TRACE(name);
    expect_caught(program, name, expected);
    EXPECT_EQ(findings_of(warpfit_json(command_for(program, name, "fixed"))), json::array());
  }
}

INSTANTIATE_TEST_SUITE_P(Check, Twins,
                         testing::Values("launches", "memory", "races", "waiting", "streams", "host",
                                         "values", "ordering", "clusters", "tensor_cores", "library_calls",
                                         "children", "mappings"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace warpfit
