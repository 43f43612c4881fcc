#include "build/build.hpp"

#include "build/variation.hpp"
#include "helpers/command.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

class Build : public testing::Test {
 protected:
  Build() { setenv("WARPFIT_CACHE", cache.path().c_str(), 1); }

  static int exit_code_of(const Sources& sources) {
    return run_quietly({{build_program(sources, 90).string()}}).exit_code;
  }

  TempDirectory cache;
  Folder folder;
  std::string header = folder.write("include/size.h", "#define SIZE 3\n");
  Sources sources{{folder.write("main.cpp", "#include \"size.h\"\nint main() { return SIZE + EXTRA; }\n")},
                  {"-I", folder.path("include"), "-DEXTRA=10"}};
};

TEST_F(Build, IsCachedByContentHeadersIncluded) {
  const fs::path first = build_program(sources, 90);
  const auto built = fs::last_write_time(first);
  folder.write("include/size.h", "#define SIZE 4\n");
  EXPECT_EQ(exit_code_of(sources), 14);
  folder.write("include/size.h", "#define SIZE 3\n");
  EXPECT_EQ(build_program(sources, 90), first);
  EXPECT_EQ(fs::last_write_time(first), built);
  EXPECT_EQ(exit_code_of(sources), 13);
}

TEST_F(Build, VariesConstantsAndLeavesTheUsersFiles) {
  Sources varied = with_texts(sources, OwnFiles(sources, 90), {{fs::canonical(header), "#define SIZE 6\n"}});
  change_definition(varied, "EXTRA", "20");
  EXPECT_EQ(exit_code_of(varied), 26);
  EXPECT_EQ(read_file(header), "#define SIZE 3\n");
}

TEST_F(Build, VariesTheFileOfALaunchLine) {
  Sources line{
      {folder.write("k.cuh", "constexpr int size = 3;\nstatic_assert(size == 4);\n__global__ void k() {}\n")},
      {},
      {},
      "k<<<1, size>>>()"};
  EXPECT_NO_THROW(build_program(
      with_texts(line, OwnFiles(line, 90),
                 {{fs::canonical(line.files[0]), "constexpr int size = 4;\n__global__ void k() {}\n"}}),
      90));
}

TEST_F(Build, DoesNotKeepWhatWasEditedWhileItWasCompiled) {
  // This compiler changes the header once, after it has read it.
  const TempDirectory tools;
  const fs::path compiler = tools.path() / "g++";
  write_file(compiler, "#!/bin/sh\ng++ \"$@\" || exit\ncase \" $*\" in *' -c '*main.cpp*) grep -q 3 \"" +
                           header + "\" && echo '#define SIZE 4' >\"" + header + "\";; esac\nexit 0\n");
  fs::permissions(compiler, fs::perms::owner_all);
  sources.flags.insert(sources.flags.end(), {"-ccbin", compiler.string()});
  EXPECT_EQ(exit_code_of(sources), 13);
  EXPECT_EQ(exit_code_of(sources), 14);
}

TEST_F(Build, TakesExtensionsInCapitals) {
  sources.files = {folder.write("MAIN.CU", "__global__ void k() {}\nint f();\nint main() { return f(); }\n"),
                   folder.write("F.CPP", "int f() { return EXTRA; }\n")};
  EXPECT_EQ(exit_code_of(sources), 10);
}

TEST_F(Build, RefusesPathsThatNvccWouldHandToItsShell) {
  const fs::path started_in = fs::current_path();
  for (const std::string name :
       {"$(touch ran)/a.cu", "`touch ran`/a.cu", "say \"hi\"/a.cu", "plain/a,b.cu"}) {
    const fs::path file = folder.write(name, "int main() {}\n");
    fs::current_path(file.parent_path());
    EXPECT_THAT(
        [&] {
          build_program({{file.filename()}, {"-G"}}, 90);
        },
        testing::ThrowsMessage<InputError>(HasSubstr("Rename it")));
    EXPECT_FALSE(fs::exists("ran"));
    fs::current_path(started_in);
  }
}

}  // namespace
}  // namespace warpfit
