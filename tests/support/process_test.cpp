#include "helpers/command.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

using namespace std::chrono_literals;
using Status = Helper::Reply::Status;

TEST(Process, ArgumentsStayText) {
  const std::string text = R"(a "b" $HOME; `c` * é)";
  EXPECT_EQ(run_quietly({{"printf", "%s|%s", text, "d"}}).output, text + "|d");
  EXPECT_EQ(run_quietly({{"printf", "%s", "\"quoted\""}}).output, "\"quoted\"");
  EXPECT_EQ(run_quietly({{"printf", "[%s][%s]", "", "x"}}).output, "[][x]");
}

TEST(Process, EndsAreReported) {
  EXPECT_EQ(run_quietly({{"sh", "-c", "exit 7"}}).exit_code, 7);
  EXPECT_EQ(run_quietly({{"sh", "-c", "kill -9 $$"}}).exit_code, 137);
  EXPECT_THROW(run_quietly({{"no-such-program"}}), InputError);
}

TEST(Helper, AnswersDiesOrTimesOut) {
  Helper once({{"sh", "-c", R"(read line <&3; echo "got $line" >&3)"}});
  EXPECT_EQ(once.ask("x", 60s).line, "got x\n");
  EXPECT_EQ(once.ask("y", 60s).status, Status::died);
  EXPECT_EQ(Helper({{"sleep", "600"}}).ask("x", 10ms).status, Status::timed_out);
}

}  // namespace
}  // namespace warpfit
