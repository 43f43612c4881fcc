#include "intake/build.hpp"

#include "helpers/command.hpp"
#include "intake/runtime/npy.hpp"
#include "intake/vary.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

class Build : public testing::Test {
 protected:
  Build() { setenv("WARPFIT_CACHE", folder.path("cache").c_str(), 1); }

  static int exit_code_of(const Sources& sources) {
    return run_quietly({{build_program(sources, 90).string()}}).exit_code;
  }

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
  const std::vector<VariedSources> varied = vary(sources, {{"SIZE", {"5", "6"}}, {"EXTRA", {"20"}}}, 90);
  EXPECT_EQ(varied.at(1).setting, "SIZE=6 EXTRA=20");
  EXPECT_EQ(exit_code_of(varied[1].sources), 26);
  EXPECT_EQ(read_file(header), "#define SIZE 3\n");
  EXPECT_THROW(vary(sources, {{"SISE", {"5"}}}, 90), InputError);
}

TEST_F(Build, VariesTheFileOfALaunchLine) {
  Sources line{
      {folder.write("k.cuh", "constexpr int size = 3;\nstatic_assert(size == 4);\n__global__ void k() {}\n")},
      {},
      {},
      "k<<<1, size>>>()"};
  EXPECT_NO_THROW(build_program(vary(line, {{"size", {"4"}}}, 90).at(0).sources, 90));
}

std::string npy_file(const std::string& type, const std::string& order, const std::string& data) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (2, 3), }}\n", type, order);
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, ReadsPlainArraysAndRefusesTheRest) {
  const Folder folder;
  const auto read = [&](const std::string& content) { return npy::read(folder.write("x.npy", content)); };
  const std::string data(24, 'x');
  const npy::Array array = read(npy_file("<f4", "False", data));
  EXPECT_EQ(array.bytes, data);
  EXPECT_TRUE(npy::holds<float>(array.type));
  EXPECT_FALSE(npy::holds<int>(array.type) || npy::holds<double>(array.type));
  EXPECT_THAT(read(npy_file(">f4", "False", data)).problem, HasSubstr("little-endian"));
  EXPECT_THAT(read(npy_file("<f4", "True", data)).problem, HasSubstr("Fortran"));
  EXPECT_THAT(read(npy_file("<f8", "False", data)).problem, HasSubstr("cut short"));
  EXPECT_THAT(read("1,2,3\n4,5,6\n7,8,9\n").problem, HasSubstr("no .npy file"));
}

}  // namespace
}  // namespace warpfit
