#include "build/compile_commands.hpp"
#include "helpers/command.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

BuildFlags flags_of(const std::string& command, const fs::path& directory = "/b") {
  return flags_of_command(split_command(command), directory);
}

TEST(BuildFlags, OfNvccLoseTheGpuAndTheOutput) {
  const BuildFlags flags = flags_of(
      R"(ccache /opt/nvcc -forward-unknown-to-host-compiler -ccbin=g++-12 -DNAME=\"a\" -D N=2 -I"../my inc" )"
      R"(-isystem=/x -O3 "--generate-code=arch=compute_86,code=[sm_86]" -arch sm_80 -G -Werror all-warnings )"
      R"(-Xcompiler -fPIC,-fopenmp -std=c++17 -MD -MT a.o -MF a.d -x cu -dc /s/a.cu -o a.o)");
  EXPECT_EQ(flags.own,
            (Words{"-forward-unknown-to-host-compiler", "-DNAME=\"a\"", "-DN=2", "-I", "/b/../my inc",
                   "-isystem", "/x", "-O3", "-Xcompiler=-fPIC,-fopenmp", "-std=c++17", "-x", "cu"}));
  EXPECT_EQ(flags.shared, (Words{"-ccbin=g++-12", "-Xcompiler=-fopenmp", "-rdc=true"}));
}

TEST(BuildFlags, FollowNvccsOwnGrammar) {
  EXPECT_EQ(
      flags_of("nvcc --generate-dependencies-with-compile --dependency-output a.d -Xptxas -O3 --fmad false "
               "-ftz true --diag-error 177 --split-compile 2 --ftemplate-depth 1024 -DLIST={1} -c a.cu")
          .own,
      (Words{"-Xptxas=-O3", "--fmad=false", "-ftz=true", "--diag-error=177", "--split-compile=2",
             "--ftemplate-depth=1024", "-DLIST={1}"}));
  EXPECT_EQ(
      flags_of("nvcc -Ia,b -Xcompiler -Ic -Xcompiler=-Wall,-Werror,-Id -Xcompiler -Werror=shadow a.cu").own,
      (Words{"-I", "/b/a", "-I", "/b/b", "-I", "/b/c", "-I", "/b/d", "-Xcompiler=-Wall"}));
}

TEST(BuildFlags, TakeAValueWhereverNvccAsksForOne) {
  const std::string nvcc = toolkit().nvcc.string();
  const std::string help = run_quietly({{nvcc, "--help"}}).output;
  int valued = 0;
  for (const std::string_view line : lines_in(help)) {
    const std::string name(line.substr(0, line.find(' ')));
    if (!name.starts_with("--") ||
        run_quietly({{nvcc, name}}).errors.find("argument expected") == std::string::npos)
      continue;
    ++valued;
    EXPECT_TRUE(takes_value(name)) << name;
  }
  EXPECT_GT(valued, 50);
  EXPECT_FALSE(takes_value("--use_fast_math"));
}

TEST(BuildFlags, ThatAreTypedLoseWhatWouldMakeNoProgram) {
  const Folder folder;
  const Words words{folder.write("a.cu", ""),
                    "-dc",
                    "-shared",
                    "-lib",
                    "-optf",
                    folder.write("more.rsp", "-DA --time t.csv"),
                    "--dlink-time-opt",
                    "--library",
                    "cublas",
                    "-lm"};
  EXPECT_EQ(without_gpu_flags(std::get<Sources>(parse_target({words})).flags),
            (Words{"-rdc=true", "-DA", "-lm"}));
}

TEST(BuildFlags, MayBeTypedAsNvccTakesThem) {
  const Folder folder;
  // Its path has no comma.
  const TempDirectory headers;
  write_file(headers.path() / "list.h", "constexpr int list[] = LIST;\n");
  folder.write(
      "app.cu",
      "#include <list.h>\n__global__ void k() {}\nint main(int unused, char**) { k<<<list[0], 1>>>(); }\n");
  const Finished checked = warpfit({"check",
                                    folder.path("app.cu"),
                                    "-Xptxas",
                                    "-O3",
                                    "--fmad",
                                    "false",
                                    "-ftz",
                                    "true",
                                    "--diag-error",
                                    "177",
                                    "--split-compile",
                                    "2",
                                    "--ftemplate-depth",
                                    "1024",
                                    "-DLIST={1}",
                                    "-Xcompiler=-Wall,-Wextra,-Werror",
                                    "-Inowhere," + headers.path().string(),
                                    "--generate-dependencies-with-compile",
                                    "--dependency-output",
                                    folder.path("app.d"),
                                    "-o",
                                    folder.path("app")});
  EXPECT_EQ(checked.exit_code, 0) << checked.errors;
  EXPECT_FALSE(fs::exists(folder.path("app")) || fs::exists(folder.path("app.d")));
}

TEST(BuildFlags, OfAHostCompilerAreTranslated) {
  EXPECT_EQ(
      flags_of("c++ -Wall -Werror -Iinc '-DPAIR=1,2' -std=gnu++17 -march=native -Os -g -o a.o -c a.cpp").own,
      (Words{"-I", "/b/inc", "-DPAIR=1\\,2", "-std=c++17", "-Xcompiler=-march=native"}));
  EXPECT_EQ(flags_of("cc -Werror a.c -std=gnu11 -include vector").own,
            (Words{"-Xcompiler=-std=gnu11", "-include", "vector"}));
  EXPECT_EQ(flags_of("clang++ --cuda-gpu-arch=sm_80 -x cuda -c a.cu").own, (Words{"-x", "cu"}));
}

TEST(BuildFlags, ComeFromOptionFilesAndRunNothing) {
  const Folder folder;
  folder.write("more.rsp", "-I\"/a b\"\r\n-DA\r\n");
  EXPECT_EQ(flags_of("nvcc --options-file more.rsp -c a.cu", folder.path("")).own,
            (Words{"-I", "/a b", "-DA"}));
  EXPECT_THROW(split_command("nvcc $(touch ran) a.cu"), InputError);
  EXPECT_FALSE(fs::exists("ran"));
}

class CompileCommands : public testing::Test {
 protected:
  CompileCommands() {
    folder.write("inc/size.h", "constexpr int size = 64;\n");
    const auto entry = [&](const std::string& target, const std::string& threads) {
      return json{{"directory", folder.path("build")},
                  {"file", "../app.cu"},
                  {"arguments",
                   {"nvcc", "-I../inc", "-DTHREADS=" + threads, "-c", "../app.cu", "-o",
                    "CMakeFiles/" + target + ".dir/app.o"}}};
    };
    folder.write("build/compile_commands.json",
                 "\xef\xbb\xbf" + json{entry("sound", "64"), entry("faulty", "96")}.dump());
  }

  Finished run(Words words) const {
    words.insert(words.end(), {"--compile-commands", folder.path("build")});
    return warpfit(words);
  }

  Folder folder;
  std::string header =
      folder.write("k.cuh", "#include <size.h>\n__global__ void k(int* p) { p[threadIdx.x] = 1; }\n");
  std::string app = folder.write(
      "app.cu",
      "#include \"k.cuh\"\nint main() { int* p; cudaMalloc(&p, 4 * size); k<<<1, THREADS>>>(p); }\n");
};

TEST_F(CompileCommands, GiveAFileOrATargetItsFlags) {
  const Finished first = run({"check", app});
  EXPECT_EQ(first.exit_code, 0) << first.errors;
  EXPECT_THAT(first.errors, HasSubstr("compiled in 2 ways"));
  EXPECT_THAT(run({"check", "--cmake-target", "faulty"}).output,
              HasSubstr("k.cuh:2: error: threads 64 to 95 write past"));
  EXPECT_EQ(run({"check", "--cmake-target", "faulty", "-DTHREADS=32"}).exit_code, 0);
  EXPECT_EQ(run({"check", header, "--launch", "k<<<1, THREADS>>>(output<int>(size))"}).exit_code, 0);
}

TEST_F(CompileCommands, NeedNoTargetWhereThereIsOne) {
  json entries = json::parse(read_file(folder.path("build/compile_commands.json")));
  entries.erase(0);
  folder.write("build/compile_commands.json", entries.dump());
  EXPECT_THAT(run({"check"}).output, HasSubstr("threads 64 to 95 write past"));
}

TEST_F(CompileCommands, NameWhatTheyLack) {
  EXPECT_THAT(run({"check", "--cmake-target", "fauly"}).errors, HasSubstr("Did you mean faulty?"));
  EXPECT_THAT(run({"check", folder.write("new.cu", "")}).errors, HasSubstr("does not say how to compile"));
  EXPECT_THAT(run({"check"}).errors, testing::ContainsRegex("has the targets .*faulty.*--cmake-target"));
  folder.write("build/compile_commands.json", "[{\"file\": ");
  EXPECT_THAT(run({"check", app}).errors, HasSubstr("not a list of compile commands"));
  fs::remove(folder.path("build/compile_commands.json"));
  EXPECT_THAT(run({"check", app}).errors, HasSubstr("CMAKE_EXPORT_COMPILE_COMMANDS"));
}

}  // namespace
}  // namespace warpfit
