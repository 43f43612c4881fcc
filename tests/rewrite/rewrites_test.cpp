#include "rewrite/rewriting.hpp"

namespace warpfit::rewrite {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string flat(const std::string& statements, const std::string& before = "") {
  return before +
         "\n__global__ void k(float* x, float* y, int n) {\n"
         "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
         statements + "\n}\n";
}

TEST(Rewrites, ItemsKeepTheAuthorsCommentsAndIndentation) {
  const Proposals proposals = proposals_for(
      "__global__ void k(float* x, int items) {\n\tint i = threadIdx.x + blockDim.x * blockIdx.x;\n"
      "\t// The edge.\n\tif (i >= items) return;\n\tx[i] *= 2;  // twice\n}\n",
      give_threads_several_items);
  ASSERT_THAT(proposals, Not(IsEmpty()));
  EXPECT_THAT(proposals[0].definition, HasSubstr("\n\tconstexpr int items2 = 4;"));
  EXPECT_THAT(
      proposals[0].definition,
      HasSubstr("\n\t\t// The edge.\n\t\tif (i >= items) continue;\n\t\tx[i] *= 2;  // twice\n\t}\n}"));
  EXPECT_EQ(proposals[0].geometry.grid_divisors, (Dim3{4, 1, 1}));
}

TEST(Rewrites, ItemsLeaveAKernelThatHidesItsPlaceOrItsJumps) {
  ASSERT_THAT(proposals_for(flat("if (i < n) y[i] = x[i];"), give_threads_several_items), Not(IsEmpty()));
  for (const std::string& text : {
           flat("if (i < n) y[i] = x[threadIdx.x];"),
           flat("if (i < n) y[i] = gridDim.x;"),
           flat("if (i < n) y[i] = own();", "__device__ int own() { return threadIdx.x; }"),
           flat("if (i < n) y[i] = X;", "#define X x[i]"),
           flat("LEAVE(i >= n); y[i] = 1;", "#define LEAVE(test) if (test) return"),
           flat("if (i >= n) return; y[i] = 1; if (x[i] < 0) return; y[i] = 2;"),
           flat("x += i; if (i < n) y[i] = *x;"),
           flat("if (i < n) { float& own = y[i]; own = 1; }"),
           flat("if (i < n) { int n = 3; y[i] = n; }"),
           flat("if (i < n) y[i] = __shfl_xor_sync(~0U, x[i], 1);"),
           flat("if (i < n) { while (atomicCAS((int*)x, 0, 1)) {} y[0] += 1; atomicExch((int*)x, 0); }"),
           flat("if (i < n) printf(\"%d\", i);"),
           flat("#ifdef FAST\nif (i < n) y[i] = 1;\n#endif"),
       })
    EXPECT_THAT(proposals_for(text, give_threads_several_items), IsEmpty()) << text;
}

TEST(Rewrites, AnIndexThatChangesIsGuardedForEachItem) {
  const Proposals proposals = proposals_for(flat("i *= 2; if (i < n) y[i] = 1;"), give_threads_several_items);
  ASSERT_THAT(proposals, Not(IsEmpty()));
  EXPECT_THAT(proposals[0].definition, HasSubstr("if (i[item] < n) y[i[item]] = 1;"));
}

TEST(Rewrites, AGridIsRoundedUpOnlyWhereMoreBlocksDoNothing) {
  const auto with_grid = [](std::uint32_t fixed) {
    return proposals_for(flat("y[i] = x[i];"), give_threads_several_items, [&](Evidence& evidence) {
      evidence.is_guarded = {};
      evidence.fixed_grid[0] = fixed;
    });
  };
  EXPECT_THAT(with_grid(0), IsEmpty());
  EXPECT_THAT(with_grid(65), IsEmpty());
  EXPECT_THAT(with_grid(64), Not(IsEmpty()));
}

TEST(Rewrites, ALoadThatMayNotHappenIsNotWidened) {
  const Proposals proposals =
      proposals_for(flat("if (i < n) y[i] = x ? x[i] : 0;"), give_threads_several_items);
  ASSERT_THAT(proposals, Not(IsEmpty()));
  EXPECT_THAT(proposals[0].definition, HasSubstr("Vector*>(&y[first])"));
  EXPECT_THAT(proposals[0].definition, Not(HasSubstr("&x[")));
}

TEST(Rewrites, AWarpTakesOnlyLoopsWhoseTurnsAreIndependent) {
  const auto row = [](const std::string& loop) { return flat("float s = 0;\n" + loop + "\ny[i] = s;"); };
  ASSERT_THAT(proposals_for(row("for (int j = 0; j < n; ++j) s += x[i * n + j];"), give_rows_a_warp),
              Not(IsEmpty()));
  for (const char* loop : {
           "for (int j = 0; j < n; ++j) s = s * 2 + x[i * n + j];",
           "for (int j = 0; j < n; ++j) { s += x[i * n + j]; x[i * n + j] = s; }",
           "for (int j = 1; j < n; ++j) { x[i * n + j] = x[i * n + j - 1]; s += 1; }",
           "for (int j = 0; j < n; ++j) { if (x[j] < 0) break; s += x[j]; }",
           "for (int j = 0; j < n; ++j) { s += x[j]; s = fmaxf(s, 0); }",
           "for (int j = 0; j < n; j += 2) s += x[j];",
           "int at = 0; for (int j = 0; j < n; ++j) if (x[j] > s) { s = x[j]; at = j; }",
           "int whole = 0; for (int j = 0; j < n; ++j) whole += x[j]; s = whole;",
       })
    EXPECT_THAT(proposals_for(row(loop), give_rows_a_warp), IsEmpty()) << loop;
}

TEST(Rewrites, WhatNeedsSeparatePointersWaitsForThem) {
  const std::string text = flat("for (int j = 0; j < n; ++j) y[i] += x[j];");
  for (Rewriter* rewriter : {&restrict_pointers, &keep_sums_in_registers}) {
    EXPECT_THAT(proposals_for(text, *rewriter), Not(IsEmpty()));
    EXPECT_THAT(proposals_for(text, *rewriter, [](Evidence& own) { own.pointers_are_apart = false; }),
                IsEmpty());
  }
  EXPECT_THAT(proposals_for(flat("for (int j = 0; j < n; ++j) y[i] += y[j];"), keep_sums_in_registers),
              IsEmpty());
}

TEST(Rewrites, ATileIsPaddedOnlyIfNothingTakesItsAddress) {
  const std::string tile = "__shared__ float tile[32][32]; tile[i][0] = 1;";
  const Proposals proposals = proposals_for(flat(tile), pad_tiles);
  ASSERT_EQ(proposals.size(), 1U);
  EXPECT_THAT(proposals[0].definition, HasSubstr("tile[32][32 + 1];"));
  EXPECT_THAT(proposals_for(flat(tile + "y[0] = (&tile[0][0])[40];"), pad_tiles), IsEmpty());
  EXPECT_THAT(proposals_for(flat(tile + "float* row = tile[1];"), pad_tiles), IsEmpty());
}

TEST(Rewrites, OnlyDoubleLiteralsInFloatCodeGetASuffix) {
  const Proposals proposals =
      proposals_for(flat("y[i] = 0.5 * x[i] + 1e-3 + 2 + 0x1e5 + 3.F;"), use_float_literals);
  ASSERT_EQ(proposals.size(), 1U);
  EXPECT_THAT(proposals[0].definition, HasSubstr("0.5f * x[i] + 1e-3f + 2 + 0x1e5 + 3.F;"));
  EXPECT_THAT(proposals_for(flat("double sum = 0.1; y[i] = sum;"), use_float_literals), IsEmpty());
}

std::string launch_with(const std::string& code, const Geometry& geometry) {
  const source::Texts texts{{"app.cu", "void run(int n, bool b) { " + code + "(); }"}};
  const Codebase codebase(texts);
  const source::LaunchSource launch(codebase, *codebase.launches()[0]);
  source::Rewrite edit{"k", {}, launch.formulas()};
  edit_launch(launch, geometry, edit);
  const std::string text = source::edited(texts, source::edits_for(codebase, {edit})).begin()->second;
  return text.substr(text.find("<<<") + 3, text.find(">>>") - text.find("<<<") - 3);
}

TEST(Rewrites, ALaunchIsEditedWhereItStands) {
  const Geometry rows{.grid_divisors = {1, 4, 1}};
  EXPECT_EQ(launch_with("k<<<n, 32>>>", {.grid_divisors = {4, 1, 1}}), "(n + 3) / 4, 32");
  EXPECT_EQ(launch_with("k<<<n >> 5, 32>>>", {.grid_divisors = {2, 1, 1}}), "((n >> 5) + 1) / 2, 32");
  EXPECT_EQ(launch_with("k<<<n / 32 + 1, 32>>>", {.grid_factor = 32}), "(n / 32 + 1) * 32, 32");
  EXPECT_EQ(launch_with("k<<<dim3(n, b ? 1 : n), 32>>>", rows), "dim3(n, ((b ? 1 : n) + 3) / 4), 32");
  EXPECT_EQ(launch_with("dim3 g(n, n); k<<<g, 32>>>", rows), "dim3(g.x, (g.y + 3) / 4), 32");
  EXPECT_EQ(launch_with("dim3 g(n, n); g.z = n; k<<<g, 32>>>", rows), "dim3(g.x, (g.y + 3) / 4, g.z), 32");
  EXPECT_EQ(launch_with("auto g = grid_for(n); k<<<g, 32>>>", rows),
            "dim3(dim3(g).x, (dim3(g).y + 3) / 4, dim3(g).z), 32");
  EXPECT_EQ(launch_with("k<<<n, dim3(8, 32)>>>", {.exchanges_block = true}), "n, dim3(32, 8)");
  EXPECT_THROW(launch_with("k<<<grid_for(n), 32>>>", rows), std::exception);
}

}  // namespace
}  // namespace warpfit::rewrite
