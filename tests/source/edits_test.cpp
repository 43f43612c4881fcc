#include "source/edits.hpp"

#include <sys/resource.h>

#include <csignal>

#include "helpers/command.hpp"
#include "support/error.hpp"

namespace warpfit::source {
namespace {

class TwoFiles : public testing::Test {
 protected:
  void expect_untouched() const {
    EXPECT_EQ(read_file(first), "one\n");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("")), {}), 2);
  }

  Folder folder;
  std::string first = folder.write("a.cu", "one\n");
  std::string second = folder.write("b.cu", "two\n");
  Texts before{{first, "one\n"}, {second, "two\n"}};
  Texts after{{first, "1\n"}, {second, std::string(5000, '2')}};
};

TEST_F(TwoFiles, AreReplacedWithTheirModes) {
  fs::permissions(first, fs::perms::owner_all);
  replace_files(before, after);
  EXPECT_EQ(read_file(first), "1\n");
  EXPECT_EQ(read_file(second), after.at(second));
  EXPECT_EQ(fs::status(first).permissions(), fs::perms::owner_all);
}

TEST_F(TwoFiles, StayWhereOneChangedMeanwhile) {
  folder.write("b.cu", "mine\n");
  EXPECT_THAT([&] { replace_files(before, after); },
              testing::ThrowsMessage<Error>(HasSubstr("b.cu changed during the run")));
  expect_untouched();
  EXPECT_EQ(read_file(second), "mine\n");
}

TEST_F(TwoFiles, StayWhereTheSecondDoesNotFit) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{1000, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(replace_files(before, after), Error);
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  expect_untouched();
}

TEST(Edits, KeepLineNumbersInATrialBuild) {
  EXPECT_EQ(edited_for_build({{"a", "x\ny\n"}}, {{"a", 2, 2, "new\n"}}).at("a"), "x\nnew\n#line 2\ny\n");
  EXPECT_THROW(in_order({{"a", 0, 2, "p"}, {"a", 1, 3, "q"}}), Error);
}

}  // namespace
}  // namespace warpfit::source
