#include <boost/algorithm/string/replace.hpp>

#include "patches/patches.hpp"

namespace warpfit {
namespace {

constexpr const char* slow_main = R"(#include "inc/shape.h"
__global__ void halve(float* values, int count) {
	const int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < count) values[i] /= 2;
}
int main() {
	float* values;
	cudaMalloc(&values, 1 << 19);
	cudaMemset(values, 1, 1 << 19);
	halve<<<(1 << 17) / THREADS, THREADS>>>(values, 1 << 17);  // <b>é
	cudaDeviceSynchronize();
})";

TEST_P(Patches, ApplyToFilesAsPeopleSaveThem) {
  const Folder folder;
  const std::string header = "\xef\xbb\xbf#pragma once\r\n#define THREADS 4  /* few */\r\n";
  const std::string source = boost::replace_all_copy(std::string(slow_main), "\n", "\r\n");
  const auto restore = [&] {
    folder.write("my app/inc/shape.h", header);
    folder.write("my app/é.cu", source);
  };
  const auto both = [&] {
    return read_file(folder.path("my app/inc/shape.h")) + read_file(folder.path("my app/é.cu"));
  };
  restore();
  const Finished tuned = tune_in(folder.path(""), {"my app/é.cu", "--patch", "p.diff", "--apply", "--sarif",
                                                   "s.sarif", "--html", "h.html"});
  ASSERT_EQ(tuned.exit_code, 0) << tuned.output << tuned.errors;
  EXPECT_THAT(tuned.errors, HasSubstr("will run several times"));
  EXPECT_THAT(tuned.output, HasSubstr(read_file(folder.path("p.diff"))));
  const std::string applied = both();
  EXPECT_THAT(applied, testing::ContainsRegex(
                           "^\xef\xbb\xbf#pragma once\r\n#define THREADS [0-9]{2,4}  /\\* few \\*/\r\n"));

  restore();
  const Finished git = run_in(folder.path(""), {"git", "apply", "p.diff"});
  EXPECT_EQ(git.exit_code, 0) << git.errors;
  EXPECT_EQ(both(), applied);

  const json fix =
      json::parse(read_file(folder.path("s.sarif")))["runs"][0]["results"].back().at("fixes").at(0);
  const json& replacement = fix.at("artifactChanges").at(0).at("replacements").at(0);
  EXPECT_EQ(fix["artifactChanges"][0]["artifactLocation"]["uri"], "my%20app/inc/shape.h");
  EXPECT_EQ(replacement.at("deletedRegion").at("startLine"), 2);
  EXPECT_THAT(applied, HasSubstr(replacement.at("insertedContent").at("text")));
  EXPECT_THAT(read_file(folder.path("h.html")),
              testing::AllOf(HasSubstr("<ins>+#define THREADS"), testing::Not(HasSubstr("<b>é"))));
}

TEST_P(Patches, AreNotAppliedToAFileThatChangedMeanwhile) {
  const Folder folder;
  folder.write("inc/shape.h",
               "#include <cstdlib>\n#define THREADS 4\nint touched = std::system(\"echo >>app.cu\");\n");
  folder.write("app.cu", slow_main);
  const Finished tuned = tune_in(folder.path(""), {"app.cu", "--apply"});
  EXPECT_EQ(tuned.exit_code, 3);
  EXPECT_THAT(tuned.output, HasSubstr("app.cu changed during the run"));
  EXPECT_THAT(read_file(folder.path("inc/shape.h")), HasSubstr("THREADS 4\n"));
}

TEST_P(Patches, GiveEachRunTheSameInputAndKeepItsOutputInALog) {
  const Words chatty{"gains.cu", "--", "chatty"};
  const Finished tuned = tune_in("tests/patches/programs", chatty, "50000");
  EXPECT_EQ(tuned.exit_code, 0);
  EXPECT_THAT(tuned.output, HasSubstr("This patch makes"));
  EXPECT_THAT(tuned.output + tuned.errors, testing::Not(HasSubstr("chatter 9")));
  EXPECT_THAT(tune_in("tests/patches/programs", {"--json", "gains.cu", "--", "chatty"}, "8").errors,
              HasSubstr("chatter 999"));
}

TEST_P(Patches, ShowTheEndOfTheLogOfAProgramThatFails) {
  const Folder folder;
  folder.write("app.cu",
               "#include <cstdio>\nint main() { for (int i = 0; i < 500; ++i) printf(\"line %d\\n\", i); "
               "return 4; }\n");
  const Finished tuned = tune_in(folder.path(""), {"app.cu"});
  EXPECT_EQ(tuned.exit_code, 3);
  EXPECT_THAT(tuned.output, testing::AllOf(HasSubstr("line 499\n"), testing::Not(HasSubstr("line 400\n"))));
}

TEST_P(Patches, ThatCannotBeVerifiedAreOnlySuggested) {
  const Folder folder;
  const std::string file = folder.write("p.diff", "stale");
  const json report = tune("gains", "random", {"--patch", file}, 3, "50000");
  EXPECT_EQ(report.at("patch").at("verified"), "partial");
  EXPECT_THAT(added(report), HasSubstr("halve<<<"));
  EXPECT_EQ(read_file(file), "");
}

TEST_P(Patches, AreVerifiedThoughTheClockSeedsTheData) {
  const json report = tune("gains", "seeded_by_the_clock");
  EXPECT_EQ(report.at("patch").at("verified"), "whole-program");
  EXPECT_THAT(added(report), HasSubstr("halve<<<"));
}

TEST_P(Patches, AreMadeDespiteASuppressedFinding) {
  if (GetParam()) GTEST_SKIP() << "only the CPU finds races";
  const Folder folder;
  folder.write("inc/shape.h", "#define THREADS 4\n");
  folder.write("app.cu", boost::replace_first_copy(std::string(slow_main), "values[i] /= 2;",
                                                   "values[i] /= 2, values[0] += 0;"));
  EXPECT_EQ(tune_in(folder.path(""), {"app.cu"}).exit_code, 1);
  EXPECT_THAT(tune_in(folder.path(""), {"app.cu", "--suppress", "race:app.cu:4"}).output,
              testing::AnyOf(HasSubstr("This patch"), HasSubstr("No gain")));
}

}  // namespace
}  // namespace warpfit
