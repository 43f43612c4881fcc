#include "source/reshape.hpp"

#include <gmock/gmock.h>

#include "source/constants.hpp"
#include "support/error.hpp"

namespace warpfit::source {
namespace {

using testing::HasSubstr;

Shape flat(std::uint32_t grid, std::uint32_t block, std::uint32_t shared = 0) {
  return {{grid, 1, 1}, {block, 1, 1}, shared};
}

constexpr Freedom guarded{{0, 1, -1}, {}, {true, true, true}, {true, true, true}};
constexpr Freedom unguarded{{0, 1, -1}, {}, {true, true, true}, {}};
constexpr Freedom tiled{{0, 1, -1}, {}, {}, {true, true, true}};
constexpr Freedom strided{{0, -1, -1}, {true}, {true}, {}};

struct Wish {
  std::string kernel;
  Shape from;
  Shape to;
  Freedom freedom = guarded;
};

// The text with each launch changed, or else why it cannot be.
std::string reshaped(const std::string& text, const std::vector<Wish>& wishes) {
  const Texts texts{{"/app.cu", text}};
  const Codebase codebase(texts);
  try {
    std::vector<Rewrite> rewrites;
    for (const auto& [kernel, from, to, freedom] : wishes) {
      const auto line = 1 + std::ranges::count(text.substr(0, text.find(kernel + "<<")), '\n');
      rewrites.push_back(
          reshape(LaunchSource(codebase, {"/app.cu", static_cast<int>(line)}, kernel), from, to, freedom));
    }
    return edited(texts, edits_for(codebase, rewrites)).at("/app.cu");
  } catch (const Error& error) {
    return error.what();
  }
}

// From 32 threads to 256, in a function of n.
std::string widened(const std::string& body, Freedom freedom = guarded, Shape to = flat(4, 256)) {
  const std::string text = reshaped("void f(int n) { " + body + " }\n", {{"k", flat(32, 32), to, freedom}});
  return text.starts_with("void") ? text.substr(16, text.size() - 19) : text;
}

TEST(Reshape, AGridFollowsTheGuardOnlyIfItsSizesReachTheKernelUncapped) {
  const auto follows = [](const std::string& code) {
    const Codebase codebase({{"/app.cu", "void f(int n, int m, int t, View v) { " + code + "; }"}});
    return LaunchSource(codebase, *codebase.launches()[0]).grid_follows_guard(0);
  };
  for (const char* code :
       {"k<<<(n + 31) / 32, 32>>>(n)", "k<<<(n * m + t - 1) / t, t>>>(m, n)",
        "k<<<n % t ? n / t + 1 : n / t, t>>>(n)", "int own = min(n, m); k<<<(own + 31) / 32, 32>>>(own)",
        "k<<<v.size() / 32 + 1, 32>>>(v.size())", "k<<<(v.width + 31) / 32, 32>>>(v)",
        "dim3 b(32); dim3 g((int)ceil(n / (float)b.x)); k<<<g, b>>>(n)"})
    EXPECT_TRUE(follows(code)) << code;
  for (const char* code :
       {"k<<<100, 32>>>(n)", "k<<<(m + 31) / 32, 32>>>(n)", "k<<<min(n / 32 + 1, 65535), 32>>>(n)",
        "k<<<n > 3200 ? 100 : n / 32 + 1, 32>>>(n)", "int own = min(n, 4096); k<<<(own + 31) / 32, 32>>>(n)",
        "const int piece = 4096; k<<<piece / t, t>>>(n, t)"})
    EXPECT_FALSE(follows(code)) << code;
}

TEST(Reshape, TestsTheSizeInADim3OfOneMacro) {
  EXPECT_THAT(reshaped("#define T 32\nvoid f(int n) { dim3 b(T); k<<<n / T, b>>>(n); }\n",
                       {{"k", flat(32, 32), flat(4, 256), unguarded}}),
              HasSubstr("dim3 b(n % 256 == 0 ? 256 : T)"));
}

TEST(Reshape, FollowsABlockIntoAFunctionThatGivesTheGrid) {
  const std::string text =
      "dim3 over(View v, dim3 b) { return dim3((v.w + b.x - 1) / b.x, (v.h + b.y - 1) / b.y); }\n"
      "void f(View v) { dim3 t(8, 8); k<<<over(v, t), t>>>(v); }";
  EXPECT_THAT(reshaped(text, {{"k", {{8, 8, 1}, {8, 8, 1}}, {{2, 4, 1}, {32, 16, 1}}}}),
              testing::EndsWith("b.y); }\nvoid f(View v) { dim3 t(32, 16); k<<<over(v, t), t>>>(v); }"));
}

TEST(Reshape, LeavesTheLiteralsOfAFunctionThatOtherLaunchesUse) {
  for (const std::string helper :
       {"int blocks(int n) { return (n + 31) / 32; }", "dim3 blocks(int n) { return (n + 31) / 32; }",
        "#define blocks(n) (((n) + 31) / 32)"}) {
    const std::string text =
        helper + "\nvoid f(int n) { k<<<blocks(n), 32>>>(n);\n other<<<blocks(n), 32>>>(n); }";
    EXPECT_EQ(reshaped(text, {{"k", flat(32, 32), flat(4, 256)}}),
              "other code shares `blocks`, which cannot be split");
  }
}

TEST(Reshape, MultipliesAFreeGridThatCountsTheSms) {
  EXPECT_EQ(widened("k<<<p.multiProcessorCount, 32>>>(n);", strided, flat(256, 32)),
            "k<<<p.multiProcessorCount * 8, 32>>>(n);");
  EXPECT_THAT(
      widened("int s; cudaDeviceGetAttribute(&s, cudaDevAttrMultiProcessorCount, 0); k<<<s, 32>>>(n);",
              strided, flat(256, 32)),
      HasSubstr("k<<<s * 8, 32>>>"));
  EXPECT_EQ(widened("k<<<n, 32>>>(n);", strided, flat(256, 32)), "its grid is worked out at run time");
}

TEST(Reshape, ChangesTheConstantAndKeepsTheFormula) {
  for (const std::string grid :
       {"(n + t - 1) / t", "(n - 1) / t + 1", "n / t + 1", "(int)ceil((float)n / t)",
        "n % t == 0 ? n / t : n / t + 1", "cuda::ceil_div(n, t)", "n / t + (!(n % t) ? 0 : 1)"})
    EXPECT_EQ(widened("const int t = 32; k<<<" + grid + ", t>>>(n);"),
              "const int t = 256; k<<<" + grid + ", t>>>(n);");
  EXPECT_EQ(widened("k<<<(n + 31) / 32, 32u>>>(n);"), "k<<<(n + 255) / 256, 256u>>>(n);");
  EXPECT_EQ(widened("dim3 b; b.x = 32; dim3 g((n + b.x - 1) / b.x); k<<<g, b>>>(n);"),
            "dim3 b; b.x = 256; dim3 g((n + b.x - 1) / b.x); k<<<g, b>>>(n);");
}

TEST(Reshape, FollowsMacrosHelpersAndArguments) {
  const std::string rest =
      "\r\n#define UP(a, b) (((a) + (b) - 1) / (b))\r\nint up(int a, int b) { return UP(a, b); }\r\n"
      "void g(int n, int t) { k<<<up(n, t), t>>>(n); }\r\nvoid f() { g(9, T); }\r\n";
  EXPECT_EQ(reshaped("\xef\xbb\xbf#define T  32 // threads" + rest, {{"k", flat(32, 32), flat(4, 256)}}),
            "\xef\xbb\xbf#define T  256 // threads" + rest);
}

TEST(Reshape, ADivisionStaysExactOrRoundsUpBehindAGuard) {
  EXPECT_EQ(widened("int t = 32; k<<<n / t, t>>>(n);"), "int t = 256; k<<<(n + t - 1) / t, t>>>(n);");
  EXPECT_EQ(widened("int t = 32; k<<<n / t, t>>>(n);", unguarded),
            "int t = n % 256 == 0 ? 256 : 32; k<<<n / t, t>>>(n);");
  EXPECT_EQ(widened("int t = 32; k<<<n / t, t>>>(n);", unguarded, flat(64, 16)),
            "int t = 16; k<<<n / t, t>>>(n);");
  EXPECT_EQ(widened("int t = 32; k<<<1024 / t, t>>>(n);", unguarded), "int t = 256; k<<<1024 / t, t>>>(n);");
  EXPECT_THAT(widened("int t = 32; k<<<n / t, t>>>(n);", tiled), HasSubstr("every size"));
  EXPECT_THAT(widened("k<<<(n + 31) / 32, 32>>>(n);", unguarded), HasSubstr("n % 256 == 0 ? 256 : 32>>>"));
}

TEST(Reshape, LeavesATailToItsOwnLaunch) {
  EXPECT_THAT(widened("int t = 32; k<<<n / t, t>>>(n); tail<<<1, n % 32>>>(n);"),
              HasSubstr("n % 256 == 0 ? 256 : 32"));
}

TEST(Reshape, TestsNoSizeThatChangesLater) {
  EXPECT_EQ(widened("int t = 32; n *= 3; k<<<n / t, t>>>(n);", unguarded),
            "int t = 32; n *= 3; k<<<n / (n % 256 == 0 ? 256 : t), n % 256 == 0 ? 256 : t>>>(n);");
}

TEST(Reshape, ScalesAGridThatSaysNothingOfTheBlock) {
  EXPECT_EQ(widened("k<<<32, 32>>>(n);", unguarded), "k<<<4, 256>>>(n);");
  EXPECT_EQ(widened("k<<<n + 1, 32>>>(n);"), "k<<<((n + 1) + 7) / 8, 256>>>(n);");
  EXPECT_THAT(widened("k<<<n, 32>>>(n);", unguarded), HasSubstr("every size"));
}

TEST(Reshape, SetsOrCapsAFreeGrid) {
  EXPECT_EQ(widened("k<<<32, 32>>>(n);", strided, flat(528, 32)), "k<<<528, 32>>>(n);");
  EXPECT_EQ(widened("k<<<2 * n, 32>>>(n);", strided, flat(128, 32)), "k<<<8 * n, 32>>>(n);");
  EXPECT_EQ(widened("k<<<(n + 31) / 32, 32>>>(n);", strided, flat(2, 256)),
            "k<<<min(int((n + 255) / 256), 2), 256>>>(n);");
}

TEST(Reshape, KeepsAFlatterBlockWithinTheGridsLimit) {
  const std::string text =
      "#define T 16\nvoid f(int w, int h) {\n  dim3 b(T, T);\n  k<<<dim3((w + b.x - 1) / b.x, (h + b.y - 1) "
      "/ b.y), b>>>(w);\n}\n";
  const Shape from{{8, 8, 1}, {16, 16, 1}};
  EXPECT_THAT(reshaped(text, {{"k", from, {{4, 8, 1}, {32, 16, 1}}}}), HasSubstr("dim3 b(32, T);"));
  EXPECT_THAT(reshaped(text, {{"k", from, {{4, 4, 1}, {32, 32, 1}}}}), HasSubstr("#define T 32\n"));
  EXPECT_THAT(reshaped(text, {{"k", from, {{2, 32, 1}, {64, 4, 1}}}}),
              HasSubstr("dim3 b(h < 65535 * 4 ? 64 : T, h < 65535 * 4 ? 4 : T);"));
}

TEST(Reshape, SplitsWhatSitesShareOnlyWhereTheyDisagree) {
  const std::string text =
      "#define T 32\nvoid f(int n) {\n\tconst int g = (n + T - 1) / T;  // blocks\n\tone<<<g, "
      "T>>>(n);\n\ttwo<<<g, T>>>(n);\n}\n";
  const auto with = [&](std::uint32_t second) {
    return reshaped(
        text, {{"one", flat(32, 32), flat(4, 256)}, {"two", flat(32, 32), flat(1024 / second, second)}});
  };
  EXPECT_EQ(with(256), "#define T 256" + text.substr(12));
  EXPECT_EQ(
      with(64),
      "#define T 64\n#define ONE_T 256\nvoid f(int n) {\n\tconst int g = (n + T - 1) / T;  // blocks\n"
      "\tconst int one_g = (n + ONE_T - 1) / ONE_T;\n\tone<<<one_g, ONE_T>>>(n);\n\ttwo<<<g, T>>>(n);\n}\n");
}

TEST(Reshape, LeavesOtherUsesTheirValue) {
  EXPECT_EQ(widened("const int t = 32; float a[t]; k<<<(n + t - 1) / t, t>>>(32);"),
            "const int t = 32; const int k_t = 256; float a[t]; k<<<(n + k_t - 1) / k_t, k_t>>>(32);");
}

TEST(Reshape, SharedMemoryFollowsOnlyWhereTheSourceTiesIt) {
  EXPECT_EQ(widened("int t = 32; k<<<n / t + 1, t, t * sizeof(int)>>>(n);", guarded, flat(4, 256, 1024)),
            "int t = 256; k<<<n / t + 1, t, t * sizeof(int)>>>(n);");
  EXPECT_THAT(widened("k<<<n / 32 + 1, 32, 128>>>(n);", guarded, flat(4, 256, 1024)),
              HasSubstr("shared memory"));
}

TEST(Reshape, SaysWhyItCannot) {
  EXPECT_THAT(widened("int t = 32; k<<<n / t + 1, t, t * n>>>(n);"), HasSubstr("not fit at every size"));
  EXPECT_THAT(widened("int t = atoi(s); k<<<n / t, t>>>(n);"), HasSubstr("at run time"));
  EXPECT_THAT(widened("int t = 32; if (n) t = 64; k<<<n / t, t>>>(n);"), HasSubstr("at run time"));
  EXPECT_THAT(widened("int t = 32; k<<<n / t, t>>>(t);"), HasSubstr("uses `t` too"));
  EXPECT_THAT(widened("k<<<1, 32>>>(n); k<<<1, 32>>>(n);"), HasSubstr("twice"));
  EXPECT_THAT(reshaped("#define GO k<<<1, 32>>>()\n", {{"k", flat(1, 32), flat(1, 64)}}),
              HasSubstr("inside a macro"));
}

TEST(Constants, FollowTheBranchThatIsCompiled) {
  const Texts texts{
      {"/app.cu", "#ifdef WIDE\n#define T 64\n#else\n#define T 8\n#endif\n#ifndef U\n#define U 1\n#endif\n"}};
  const Codebase plain(texts);
  EXPECT_EQ(value_of(*constants_named(plain, "T").at(0)).text(), "8");
  const Codebase flagged(texts, {"WIDE", "U"});
  EXPECT_EQ(value_of(*constants_named(flagged, "T").at(0)).text(), "64");
  EXPECT_THAT(constants_named(flagged, "U"), testing::IsEmpty());
}

TEST(Constants, ChangeEverywhereOnlyWhereTheHostAndUnrunKernelsDoNotSeeThem) {
  const auto stays = [](const std::string& rest) {
    const Codebase codebase(
        {{"/app.cu",
          "#define T 8\n__device__ int d() { return T; }\n__global__ void k() { d(); }\n" + rest}});
    return stays_off_the_host(codebase, *constants_named(codebase, "T").at(0),
                              [](const Node& call) { return call.line() == 4; });
  };
  EXPECT_TRUE(stays("void f() { int b = 4 * T; cudaMalloc(&p, b); k<<<b, T>>>(); }"));
  EXPECT_FALSE(stays("void f() { k<<<1, T>>>(); if (n % T) exit(1); }"));
  EXPECT_FALSE(stays("void f() { k<<<1, T>>>();\nif (rare) k<<<1, 8>>>(); }"));
}

}  // namespace
}  // namespace warpfit::source
