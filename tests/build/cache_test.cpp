#include "build/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <future>

#include "helpers/command.hpp"

namespace warpfit {
namespace {

TEST(Cache, DropsWhatWasUsedLongestAgo) {
  const Folder folder;
  std::time_t second = 0;
  for (const char* name : {"first", "second/file", "third", "fourth"}) {
    const std::array<timespec, 2> times{{{++second, 0}, {0, UTIME_OMIT}}};
    utimensat(AT_FDCWD, folder.write(name, std::string(100, 'x')).c_str(), times.data(), 0);
  }
  EXPECT_TRUE(use_cached(folder.path("first")));
  trim_directory(folder.path(""), 250);
  for (const char* kept : {"first", "fourth"}) EXPECT_TRUE(fs::exists(folder.path(kept)));
  for (const char* dropped : {"second", "third"}) EXPECT_FALSE(fs::exists(folder.path(dropped)));
}

class SharedCache : public testing::Test {
 protected:
  Finished run(const std::string& megabytes) const {
    return run_quietly({{installed_file("bin/warpfit").string(), "check", source},
                        {{"WARPFIT_CACHE", folder.path("cache")}, {"WARPFIT_CACHE_MB", megabytes}}});
  }

  Folder folder;
  std::string source = folder.write("a.cu", "__global__ void k() {}\nint main() { k<<<1, 32>>>(); }\n");
  std::string own = folder.write("cache/notes.txt", "the user's own");
  fs::path builds = folder.path("cache/warpfit-builds");
};

TEST_F(SharedCache, ServesTwoRunsAtOnceAndIsTrimmedByTheLastToLeave) {
  const int other_run = open((builds.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  ASSERT_EQ(flock(other_run, LOCK_SH), 0);
  auto first = std::async(std::launch::async, [&] { return run("0"); });
  for (const Finished& finished : {run("0"), first.get()})
    EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_FALSE(fs::is_empty(builds));
  close(other_run);
  EXPECT_EQ(run("0").exit_code, 0);
  EXPECT_TRUE(fs::is_empty(builds));
  EXPECT_TRUE(fs::exists(own));
  EXPECT_THAT(run("2 GB").errors, HasSubstr("WARPFIT_CACHE_MB is 2 GB"));
}

}  // namespace
}  // namespace warpfit
