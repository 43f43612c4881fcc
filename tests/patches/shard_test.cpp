#include "patches/patches.hpp"

namespace warpfit {
namespace {

Words merge_words(Words words) {
  words.insert(words.begin(), {installed_file("bin/warpfit").string(), "merge"});
  return words;
}

TEST_P(Patches, OfShardsMergeIntoOneAndALostShardIsNamed) {
  const Folder folder;
  const std::string source = read_file("tests/patches/programs/long_runs.cu");
  folder.write("first/app.cu", source);
  const std::string here = folder.path("first");
  const auto shard = [&](const std::string& number, const std::string& directory) {
    const Finished finished =
        tune_in(here, {"app.cu", "--shard", number, "-o", directory, "--", "two_kernels", "400000"});
    EXPECT_EQ(finished.exit_code, 0) << finished.errors << finished.output;
  };
  shard("2/2", "shards");
  const Finished half = run_in(here, merge_words({"shards", "--json"}));
  EXPECT_EQ(half.exit_code, 3) << half.errors;
  EXPECT_THAT(json::parse(half.output).at("problems").dump(), HasSubstr("run it alone with --shard 1/2"));
  EXPECT_THAT(added(json::parse(half.output)),
              testing::AllOf(HasSubstr("triple<<<"), testing::Not(HasSubstr("number<<<"))));

  shard("1/2", "shards");
  fs::copy(here + "/shards", here + "/again");
  // As on another machine.
  const std::string there = folder.path("second");
  fs::rename(here, there);
  const Finished whole = run_in(there, merge_words({"shards", "again", "--json", "--apply"}));
  EXPECT_EQ(whole.exit_code, 0) << whole.errors << whole.output;
  EXPECT_THAT(whole.errors, HasSubstr("shard 1 is repeated"));
  const json report = json::parse(whole.output);
  EXPECT_EQ(report.at("patch").at("verified"), "whole-program");
  ASSERT_EQ(report.at("sites").size(), 2);
  for (const json& site : report.at("sites")) EXPECT_GT(site.at("speedup"), 2);
  EXPECT_NE(read_file(there + "/app.cu"), source);

  const Finished stale = run_in(there, merge_words({"shards"}));
  EXPECT_EQ(stale.exit_code, 2);
  EXPECT_THAT(stale.errors, HasSubstr("app.cu has changed since the shards were tuned"));
}

TEST(Shards, OfVersion1StillMerge) {
  const Finished finished =
      run_quietly({{"sh", "-c", R"(cd tests/data/version_1/shards && "$0" merge . --json)",
                    installed_file("bin/warpfit")},
                   {{"WARPFIT_CACHE", test_cache()}}});
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_THAT(json::parse(finished.output).at("patch").value("diff", ""),
              HasSubstr("+  constexpr int threads = "));
}

TEST(Shards, ThatMakeNoSenseAreRefused) {
  const Folder folder;
  folder.write("damaged/shard-1-of-2.json", "{");
  folder.write("newer/shard-1-of-2.json", R"({"format": "warpfit-shard", "version": 2})");
  folder.write("empty/notes", "");
  for (const auto& [words, message] : std::vector<std::pair<Words, std::string>>{
           {{"merge", folder.path("damaged")}, "is damaged"},
           {{"merge", folder.path("newer")}, "Update warpfit"},
           {{"merge", folder.path("empty")}, "holds no shard"},
           {{"merge", folder.path("none")}, "is not a directory"},
           {{"tune", "app.cu", "--shard", "0/2", "--output", "shards"}, "with I from 1 to N"},
           {{"tune", "app.cu", "--shard", "1/2"}, "--output"},
           {{"tune", "app.cu", "--shard", "1/2", "--output", "shards", "--apply"}, "excludes"}}) {
    const Finished finished = warpfit(words);
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace warpfit
