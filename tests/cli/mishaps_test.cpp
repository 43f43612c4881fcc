#include <csignal>

#include "helpers/command.hpp"

namespace warpfit {
namespace {

class Mishaps : public testing::Test {
 protected:
  // The script has the command as "$@".
  Finished in_shell(const std::string& script, Words words,
                    std::map<std::string, std::string> environment = {}) const {
    words.insert(words.begin(), {"/bin/bash", "-c", script, "bash", installed_file("bin/warpfit").string()});
    environment.insert({{"WARPFIT_CACHE", (installation_root() / "test-cache").string()},
                        {"TMPDIR", scratch.path().string()},
                        {"READY", ready}});
    return run_quietly({words, environment});
  }

  // Sends the signal once the program says that it has got that far. The tests may run under nohup.
  Finished signalled(const std::string& signal, const Words& words) const {
    return in_shell(R"((until [ -s "$READY" ]; do sleep 0.05; done; kill -)" + signal +
                        R"( $$) & exec env --default-signal=HUP "$@")",
                    words);
  }

  bool left_a_process() const { return kill(std::stoi(read_file(ready)), 0) == 0; }

  static constexpr const char* program = "tests/cli/programs/mishaps.cu";
  Folder folder;
  std::string ready = folder.write("ready", "");
  TempDirectory scratch;
};

TEST_F(Mishaps, AnInterruptKeepsTheFindingsAndLeavesNothing) {
  for (const char* signal : {"INT", "TERM", "HUP"}) {
    write_file(ready, "");
    const Finished finished = signalled(signal, {"check", program, "--", "fault", "leave-a-child", "hang"});
    EXPECT_EQ(finished.exit_code, 1) << finished.errors;
    EXPECT_THAT(finished.output, testing::AllOf(HasSubstr("[out-of-bounds]"), HasSubstr("interrupted")));
    EXPECT_FALSE(left_a_process());
    EXPECT_TRUE(fs::is_empty(scratch.path()));
  }
}

TEST_F(Mishaps, AProgramThatHangsEndsAtTheTimeout) {
  ASSERT_EQ(warpfit({"check", program}).exit_code, 0);
  const Finished finished = warpfit({"check", "--timeout", "2", program, "--", "hang"});
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_THAT(finished.output + finished.errors, HasSubstr("--timeout was reached"));
}

TEST_F(Mishaps, AnInterruptedBuildLeavesNothing) {
  const TempDirectory tools;
  const fs::path compiler = tools.path() / "g++";
  write_file(
      compiler,
      "#!/bin/sh\ncase \"$*\" in *mishaps*) echo $$ >\"$READY\"; exec sleep 600;; esac\nexec g++ \"$@\"\n");
  fs::permissions(compiler, fs::perms::owner_all);
  const Finished finished = signalled("TERM", {"check", program, "-ccbin", compiler.string()});
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_EQ(finished.errors, "warpfit: interrupted\n");
  EXPECT_FALSE(left_a_process());
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST_F(Mishaps, AReportThatCannotBeWrittenIsNoSuccess) {
  const Finished finished =
      in_shell(R"("$@" >/dev/full)", {"check", program, "--sarif", folder.path("log.sarif")});
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_THAT(finished.errors, HasSubstr("cannot write the report"));
  EXPECT_TRUE(json::accept(read_file(folder.path("log.sarif"))));
}

TEST_F(Mishaps, AFullDiskLeavesNoPartOfABuild) {
  const TempDirectory cache;
  const Finished finished =
      in_shell(R"(ulimit -f 100; "$@")", {"check", program}, {{"WARPFIT_CACHE", cache.path()}});
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.errors, HasSubstr("File size limit"));
  EXPECT_TRUE(fs::is_empty(cache.path() / "warpfit-builds") && fs::is_empty(scratch.path()));
}

TEST_F(Mishaps, AnNvccThatDoesNotWorkIsNamed) {
  const fs::path nvcc = folder.write("bin/nvcc", "#!/bin/sh\necho 'gcc: No such file' >&2\nexit 1\n");
  fs::permissions(nvcc, fs::perms::owner_all);
  const Finished finished = in_shell(R"("$@")", {"check", program}, {{"PATH", nvcc.parent_path()}});
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.errors, HasSubstr("bin/nvcc does not work. It needs g++"));
}

TEST_F(Mishaps, AnOldNvccIsPassedOver) {
  const fs::path nvcc = folder.write(
      "bin/nvcc", "#!/bin/sh\necho '#$ _HERE_=/old\nVER_MAJOR__=12 VER_MINOR__=3 VER_BUILD__=1' >&2\n");
  fs::permissions(nvcc, fs::perms::owner_all);
  const Finished finished =
      in_shell(R"(PATH=$OLD:$PATH "$@")", {"occupancy", program}, {{"OLD", nvcc.parent_path()}});
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
}

}  // namespace
}  // namespace warpfit
