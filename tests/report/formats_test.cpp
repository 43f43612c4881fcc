#include "report/formats.hpp"
#include "helpers/command.hpp"

namespace warpfit {
namespace {

using testing::Not;

class Formats : public testing::Test {
 protected:
  Finished run(Words words,
               const std::string& launch = "k<<<20000, 1>>>(random<float>(20000), 20000)") const {
    words.insert(words.end(), {"--no-gpu", file, "--launch", launch});
    return warpfit(words);
  }

  Folder folder;
  std::string file =
      folder.write("a #1.cuh",
                   "\xef\xbb\xbf__global__ void k(float* p, int n) {\r\n"
                   "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\r\n"
                   "  if (i < n) p[i] *= 2;  // </code><script>alert(\"&\")</script>\r\n}\r\n");
};

TEST_F(Formats, ThePageStandsAloneAndKeepsSourceAsText) {
  const Finished finished = run({"tune", "--html", folder.path("page.html")});
  ASSERT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_LE(std::ranges::count(finished.output, '\n'), 30);
  EXPECT_THAT(finished.output, Not(HasSubstr("\x1b")));
  const std::string page = read_file(folder.path("page.html"));
  for (const char* part : {"<h1>k&lt;&lt;&lt;", "Predicted for", "partial-warp", "class=\"pick\"",
                           "class=\"curve\"", "class=\"timeline\"", "&lt;script&gt;alert(&quot;&amp;&quot;)"})
    EXPECT_THAT(page, HasSubstr(part));
  for (const char* part : {"<script", "http", "src=", "\r", "\xef\xbb\xbf"})
    EXPECT_THAT(page, Not(HasSubstr(part)));
}

TEST_F(Formats, SarifPlacesEachFindingByAnEncodedPath) {
  const std::string log = folder.path("out.sarif");
  EXPECT_EQ(run({"check", "--sarif", log}, "k<<<1, 64>>>(zeros<float>(10), 11)").exit_code, 1);
  const json sarif = json::parse(read_file(log));
  EXPECT_EQ(sarif.at("version"), "2.1.0");
  const json& only_run = sarif.at("runs").at(0);
  EXPECT_EQ(only_run.at("/tool/driver/rules/0/id"_json_pointer), "out-of-bounds");
  EXPECT_EQ(only_run.at("/results/0/level"_json_pointer), "error");
  const json& place = only_run.at("/results/0/locations/0/physicalLocation"_json_pointer);
  EXPECT_EQ(place.at("region").at("startLine"), 3);
  EXPECT_THAT(
      place.at("artifactLocation").at("uri").get<std::string>(),
      testing::AllOf(testing::StartsWith("file:///"),
                     testing::EndsWith("/l%27%C3%A9t%C3%A9%2C%20donn%C3%A9es%20%282%29/a%20%231.cuh")));
}

TEST_F(Formats, OddNamesAndBytesStayText) {
  file = folder.write("<b>&\\.cuh", "__global__ void k(float* p) { p[9] = 1; }  // Latin-1: \xe9\xff\n");
  const Finished finished =
      run({"check", "--json", "--sarif", folder.path("log"), "--html", folder.path("page")},
          "k<<<1, 1>>>(zeros<float>(1))");
  ASSERT_EQ(finished.exit_code, 1) << finished.errors;
  EXPECT_EQ(json::parse(finished.output).at("/launches/0/findings/0/file"_json_pointer), file);
  EXPECT_THAT(json::parse(read_file(folder.path("log"))).dump(), HasSubstr("/%3Cb%3E%26%5C.cuh"));
  EXPECT_THAT(read_file(folder.path("page")),
              testing::AllOf(HasSubstr("&lt;b&gt;&amp;"), Not(HasSubstr("<b>&\\"))));
}

TEST_F(Formats, AWarningFailsOnlyWhereAskedTo) {
  EXPECT_EQ(run({"explain"}).exit_code, 0);
  EXPECT_EQ(run({"explain", "--fail-on", "warning"}).exit_code, 1);
  EXPECT_EQ(run({"explain", "--fail-on", "warning"}, "k<<<1, 64>>>(random<float>(64), 64)").exit_code, 0);
}

TEST_F(Formats, APathThatCannotBeWrittenIsRefusedBeforeTheRun) {
  const Finished finished = run({"explain", "--html", folder.path("missing/page.html")});
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.errors, HasSubstr("cannot write in"));
  const std::string source = read_file(file);
  EXPECT_THAT(run({"explain", "--sarif", file}).errors, HasSubstr("looks like source"));
  EXPECT_EQ(read_file(file), source);
}

TEST(Sarif, DoublesBracesSoThatTheyAreNoPlaceholders) {
  EXPECT_THAT(as_sarif({{}, {"k<{lambda(int)#1}> did not run"}}), HasSubstr("k<{{lambda(int)#1}}>"));
}

TEST(Colour, MarksSeveritiesButNotQuotedSource) {
  EXPECT_THAT(with_colour("a.cu:1: error: no\n"), HasSubstr("\x1b[31merror: "));
  const std::string source = "      1 | puts(\"error: no\");\n";
  EXPECT_EQ(with_colour(source), source);
}

}  // namespace
}  // namespace warpfit
