#include "build/target.hpp"

#include "helpers/command.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

TEST(Target, SortsFilesFlagsAndArguments) {
  const Folder folder;
  const std::string app = folder.write("app.cu", "");
  const auto sources = std::get<Sources>(
      parse_target({{"-I", folder.path(""), app, "-DN=3", "-Xptxas", "-v"}, {"--size", "5"}}));
  EXPECT_EQ(sources.files, std::vector<fs::path>{app});
  EXPECT_EQ(sources.flags, (Words{"-I", folder.path(""), "-DN=3", "-Xptxas", "-v"}));
  EXPECT_EQ(sources.arguments, (Words{"--size", "5"}));
  EXPECT_TRUE(std::holds_alternative<Process>(parse_target({{}, {"python", "train.py"}})));
  EXPECT_TRUE(std::holds_alternative<SavedCapture>(parse_target({{folder.path("")}})));
}

TEST(Choices, AreExpressions) {
  EXPECT_EQ(parse_choices("--let", "n=1<<20, max(1,2)").values, (Words{"1<<20", "max(1,2)"}));
  for (const char* bad : {"n", "n=", "=1", "n=1,,2", "1n=2"})
    EXPECT_THROW(parse_choices("--let", bad), InputError) << bad;
  EXPECT_EQ(combinations_of({{"a", {"1", "2"}}, {"b", {"3", "4"}}}).at(2).label, "a=2 b=3");
  EXPECT_THROW(combinations_of({{"a", Words(20, "1")}, {"b", Words(20, "1")}}), InputError);
}

TEST(Choices, AreTheNumbersThatWereMeant) {
  EXPECT_EQ(parse_choices("--let", "n = 1e6, 1_000_000, 2.5E3+1, 3e9, 1'000").values,
            (Words{"1000000", "1000000", "2500+1", "3000000000", "1000"}));
  const Words as_written{"1e-3", "1e3f", "1000.0", "0.5", "0x1e5", "0", "v_1e3", "1/1e3", "1e30"};
  EXPECT_EQ(parse_choices("--let", fmt::format("x={}", fmt::join(as_written, ","))).values, as_written);
  for (const char* misread : {"n=1,000,000", "n=010", "n=2^20"})
    EXPECT_THROW(parse_choices("--let", misread), InputError) << misread;
}

}  // namespace
}  // namespace warpfit
