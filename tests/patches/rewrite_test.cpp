#include <boost/algorithm/string/replace.hpp>

#include "patches/patches.hpp"

namespace warpfit {
namespace {

using testing::Contains;
using testing::Not;

class Rewritten : public Patches {
 protected:
  bool rewrites() const override { return true; }
};

INSTANTIATE_TEST_SUITE_P(, Rewritten, testing::Bool(),
                         [](const auto& info) { return info.param ? "OnGpu" : "OnCpu"; });

TEST_P(Rewritten, BytesMoveAsVectorsInAFileWithItsOwnLineEnds) {
  const Folder folder;
  folder.write("app.cu", boost::replace_all_copy(read_file("tests/patches/programs/plain.cu"), "\n", "\r\n"));
  const json report =
      json::parse(tune_in(folder.path(""), {"app.cu", "--json", "--apply", "--", "bytes"}).output);
  EXPECT_THAT(report.at("sites")[0].at("changes"), Contains("wide-accesses"));
  EXPECT_EQ(report.at("patch").at("verified"), "whole-program");
  EXPECT_EQ(report.at("launches")[0].at("best").at("grid")[0].get<int>() *
                    report.at("launches")[0].at("best").at("block")[0].get<int>() >>
                21,
            1);
  const json& site = report.at("sites")[0];
  double shares = 0;
  for (const json& gain : site.at("gains")) shares += gain.at("share").get<double>();
  EXPECT_NEAR(shares, 1, 1e-6);
  EXPECT_THAT(site.at("gains").back().value("change", ""), HasSubstr("16 items per thread"));
  EXPECT_GT(site.at("limit").at("share"), 0);
  EXPECT_THAT(site.value("library_call", ""),
              HasSubstr("warpfit::transform(warpfit::inputs(pixels), pixels, n,"));
  const std::string text = read_file(folder.path("app.cu"));
  EXPECT_THAT(text,
              HasSubstr("invert<<<((n + threads - 1) / threads + 15) / 16, threads>>>(pixels, n);\r\n"));
  EXPECT_EQ(std::ranges::count(text, '\r'), std::ranges::count(text, '\n'));
  EXPECT_EQ(
      run_in(folder.path(""), {installed_file("bin/warpfit").string(), "check", "app.cu", "--", "bytes"})
          .exit_code,
      0);
}

TEST_P(Rewritten, RestrictIsOnlyOfferedWhereTheSourceDoesNotShowIt) {
  const json offered = tune("plain", "one_pool");
  EXPECT_THAT(added(offered), Not(HasSubstr("restrict")));
  EXPECT_EQ(offered.at("sites")[0].at("offers")[0].at("option"), "--assume no-overlap");
  EXPECT_THAT(added(tune("plain", "one_pool", {"--assume", "no-overlap"})),
              HasSubstr("float* __restrict__ sums"));
}

TEST_P(Rewritten, AKernelWithARaceKeepsItsCodeThoughTheRaceIsSuppressed) {
  const Finished tuned = tune_in("tests/patches/programs", {"plain.cu", "--suppress", "race", "--", "racy"});
  EXPECT_THAT(tuned.output, Not(HasSubstr("items per thread:")));
  EXPECT_THAT(tuned.output, Not(HasSubstr("constexpr int items")));
  EXPECT_THAT(tuned.output, testing::ContainsRegex("finds an error in it|from run to run"));
}

TEST_P(Rewritten, PrecisionChangesOnlyOnRequest) {
  const json offered = tune("plain", "doubles");
  EXPECT_THAT(added(offered), Not(HasSubstr("0.99f")));
  const json& offer = offered.at("sites")[0].at("offers")[0];
  EXPECT_EQ(offer.at("option"), "--allow float-literals");
  EXPECT_GT(offer.at("error"), 0);
  EXPECT_THAT(added(tune("plain", "doubles", {"--allow", "float-literals"})), HasSubstr("0.99f + 0.3f"));
}

}  // namespace
}  // namespace warpfit
