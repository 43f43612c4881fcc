// Seeded kernels, each beside every rewrite that it admits and some chains of those. One program runs them
// all at ragged sizes and odd offsets, with every check on, and compares their results.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <random>

#include "patches/patches.hpp"
#include "rewrite/rewriting.hpp"

namespace warpfit {
namespace {

// Makes kernels with no race, also where `out` is `a`. All arithmetic is unsigned, and so exact in any order.
class KernelMaker {
 public:
  explicit KernelMaker(unsigned seed) : random_(seed) {}

  enum class Form { flat, image, rows, tiles };

  std::string make(Form form) {
    variables_ = {"u"};
    const std::string body = form == Form::rows    ? rows()
                             : form == Form::tiles ? tiles()
                                                   : items(form == Form::image);
    return fmt::format(
        "__global__ void k({0}* a, const unsigned* b, {0}* out, unsigned* acc, unsigned* bins, unsigned* "
        "total, "
        "int w, int h) {{\n  const unsigned u = w * 3 + b[0];\n{1}}}\n",
        pick({"unsigned char", "unsigned short", "unsigned"}), body);
  }

  std::size_t below(std::size_t end) { return random_() % end; }

 private:
  std::string pick(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  // In these, $ is a value, @ a variable that may change, and # a new name.
  std::string fill(const std::string& pattern, int depth = 0) {
    const std::string name = fmt::format("v{}", names_++);
    std::string text;
    for (const char letter : pattern) {
      text += letter == '$'   ? value(depth + 1)
              : letter == '@' ? variables_[1 + below(variables_.size() - 1)]
              : letter == '#' ? name
                              : std::string(1, letter);
    }
    return text;
  }

  std::string value(int depth) {
    if (depth < 3 && below(3) != 0)
      return fill(pick({"($ + $)", "($ * 3u ^ $)", "($ & 4 ? 1u + $ : 2u * $)", "mix($)"}), depth);
    return below(3) == 0 ? pick(variables_) : pick(operands_);
  }

  std::string statements(const std::vector<std::string>& patterns) {
    std::string text = "  unsigned v = u;\n";
    variables_.emplace_back("v");
    for (std::size_t left = 1 + below(5); left > 0; --left) {
      if (below(4) == 0) {
        const std::string name = fmt::format("n{}", names_++);
        text += fmt::format("  unsigned {} = {};\n", name, value(0));
        variables_.push_back(name);
      }
      text += "  " + fill(pick(patterns)) + "\n";
    }
    return text;
  }

  std::string items(bool is_image) {
    operands_ = {"a[at]",       "b[at]",       "out[at]", "acc[at]", "b[(at + 1) % (w * h)]",
                 "(unsigned)x", "(unsigned)y", "b[y]",    "7u"};
    const std::string type = pick({"int", "const int", "unsigned", "size_t"});
    std::string head =
        is_image
            ? fmt::format(
                  "  {} x = blockIdx.x * blockDim.x + threadIdx.x, y = threadIdx.y + blockIdx.y * "
                  "blockDim.y;\n",
                  type)
            : fmt::format("  {} x = blockIdx.x * blockDim.x + threadIdx.x;\n  const int y = h - 1;\n", type);
    if (below(4) == 0)
      head = fmt::format(
          "  const int bx = blockIdx.x, tx = threadIdx.x;\n{}",
          boost::replace_all_copy(boost::replace_all_copy(head, "blockIdx.x", "bx"), "threadIdx.x", "tx"));
    else if (below(4) == 0)
      head = "  if (threadIdx.x + blockDim.x * blockIdx.x >= w + 1) return;\n" + head;
    const std::size_t guard = below(6);
    if (guard == 2 || guard == 5) operands_.insert(operands_.end(), {"b[at - 1]", "b[at + 2]"});
    std::string rest =
        fmt::format("  const {} at = y * w + x;\n", pick({"int", "size_t"})) +
        statements(
            {"out[at] = $;", "out[at] += $;", "acc[at] ^= $;  // own", "@ += $;", "if ($ & 1) acc[at] = $;",
             "if ($ & 2) @ = $; else out[at] = $;", "for (int # = 0; # < w % 4; ++#) @ += $ * #;",
             "for (int # = 0; # < h % 3; #++) acc[at] += $ + #;",
             "for (int # = 0; # < a[at] % 3; ++#) @ ^= $;",
             "for (int # = 0; # < 4; ++#) { if ($ & 1) break; acc[at] += 1; }",
             "if (w > 40) { out[at] = $; @ += 1; }", "atomicAdd(&bins[$ % 9], $);", "atomicAdd(total, $);",
             "bump(&@, $);", "unsigned #[2]; #[0] = $; #[1] = u; @ += #[$ & 1];",
             "unsigned # = 5; # += u; @ += # * $;", "unsigned* # = acc + at; *# += $;"});
    rest += fill(pick({"  out[at] = @;\n", "  acc[at] += @;\n"}));
    const std::string window =
        "  unsigned near = 0;\n  for (int dy = 0; dy < 2; ++dy)\n    for (int dx = -2; dx <= 1; ++dx) near = "
        "near * 3 + b[(y - dy) * w + x + dx] + b[at - dy + 1];\n  acc[y * w + x] += near;\n";
    switch (guard) {
      case 5: return head + "  if (x < 2 || x + 2 >= w || y < 1 || y >= h) return;\n" + rest + window;
      case 0: return head + "  if (x >= w || y >= h) return;\n" + rest;
      case 1: return head + "  if (h <= y) return;\n  if (x + 1 > w) { return; }\n" + rest;
      case 2: return head + "  if (x > 1 && x + 2 < w && y < h) {\n" + rest + "  }\n";
      case 3: return head + "  if (x < w && y < h && b[x] % 3 != 0) {\n" + rest + "  }\n";
      default: return head + "  if (y < h) if (x < w) {\n" + rest + "  }\n";
    }
  }

  std::string rows() {
    operands_ = {"b[x]", "acc[x]", "(unsigned)x", "9u"};
    return "  const int x = blockIdx.x * blockDim.x + threadIdx.x;\n  if (x >= w) return;\n  unsigned s = "
           "3;\n" +
           statements(
               {"for (int j = 0; j < h; ++j) s += a[x * h + j] * $;",
                "for (int j = 1; j <= h - 1; j++) s = max(s, b[x * h + j] + $);",
                "for (int j = 0; j < h; ++j) { if (b[x * h + j] > s) s = b[x * h + j]; }",
                "for (int j = 0; j < h; ++j) { out[x * h + j] = a[x * h + j] + $; s = s + out[x * h + j]; }",
                "if (x % 3) for (int j = x % 2; j < h; ++j) s -= $;",
                "for (int j = 0; j < h; ++j) acc[x] += b[x * h + j];", "acc[x] += s;", "atomicAdd(total, s);",
                "@ += s + out[x * h];"}) +
           "  acc[x] += s + v;\n";
  }

  std::string tiles() {
    operands_ = {"own[threadIdx.y][threadIdx.x]",
                 "own[(threadIdx.y + 1) % 8][7 - threadIdx.x]",
                 "common[threadIdx.x][threadIdx.y]",
                 "(unsigned)x",
                 "blockIdx.y",
                 "(unsigned)t"};
    return "  __shared__ unsigned own[8][8], common[8][8];\n"
           "  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;\n  unsigned s = 0;\n"
           "  for (int t = 0; t < 1 + h % 3; ++t) {\n"
           "  own[threadIdx.y][threadIdx.x] = x < w && y < h ? a[y * w + x] + s : 0;\n"
           "  common[threadIdx.y][threadIdx.x] = y < h ? b[y] + t : threadIdx.x;  // shared along x\n  "
           "__syncthreads();\n" +
           statements({"s += $;",
                       "for (int # = 0; # < 8; ++#) s += own[threadIdx.y][#] * common[#][threadIdx.x];",
                       "@ ^= $;", "if (x < w && y < h) acc[y * w + x] += $;",
                       "if (blockIdx.x % 2) { __syncthreads(); s += $; }"}) +
           "  s += v;\n  __syncthreads();\n  }\n  if (x < w && y < h) out[y * w + x] = s;\n";
  }

  std::mt19937 random_;
  std::vector<std::string> variables_;
  std::vector<std::string> operands_;
  int names_ = 0;
};

constexpr const char* helpers = R"(#include <cstdio>
#include <vector>
__device__ unsigned mix(unsigned x) { return x * 2654435761u >> 7; }
__device__ void bump(unsigned* to, unsigned by) { *to += by; }
)";

constexpr const char* comparing_main = R"(
struct Way { dim3 block, divisors; unsigned factor; bool is_flat; };
template <class T>
using K = void (*)(T*, const unsigned*, T*, unsigned*, unsigned*, unsigned*, int, int);
template <class T>
T* buffer(int count, int offset) {
  T* values;
  cudaMallocManaged(&values, sizeof(T) * (count + offset));
  for (int i = 0; i < count + offset; ++i) values[i] = (i - offset) * 2654435761u >> 9;
  return values + offset;
}
template <class T>
std::vector<unsigned> results(K<T> kernel, dim3 block, Way way, int w, int h, int offset, bool is_in_place) {
  const int n = w * h;
  T *a = buffer<T>(n, offset), *out = is_in_place ? a : buffer<T>(n, 0);
  unsigned *b = buffer<unsigned>(n + h, 0), *acc = buffer<unsigned>(n, offset);
  unsigned *bins = buffer<unsigned>(9, 0), *total = buffer<unsigned>(1, 0);
  const auto up = [](unsigned x, unsigned y) { return (x + y - 1) / y; };
  const dim3 grid(up(w + !w, block.x), way.is_flat ? 1 : up(h, block.y));
  const dim3 own_grid(up(grid.x, way.divisors.x) * way.factor, up(grid.y, way.divisors.y));
  kernel<<<own_grid, way.block>>>(a, b, out, acc, bins, total, w, h);
  cudaDeviceSynchronize();
  std::vector<unsigned> seen(out, out + n);
  seen.insert(seen.end(), acc, acc + n), seen.insert(seen.end(), bins, bins + 9), seen.push_back(*total);
  cudaFree(a - offset), cudaFree(is_in_place ? nullptr : out), cudaFree(b);
  cudaFree(acc - offset), cudaFree(bins), cudaFree(total);
  return seen;
}
template <class T>
void compare(const char* name, K<T> original, K<T> rewritten, dim3 block, Way way, bool may_overlap) {
  const int sizes[][3] = {{0, 1, 1}, {1, 1, 0}, {63, 2, 0}, {64, 35, 0}, {64, 4, 1}, {255, 5, 3}, {1056, 1, 0}};
  bool is_same = true;
  for (const auto& [w, h, offset] : sizes) {
    for (int is_in_place = 0; is_in_place <= may_overlap; ++is_in_place) {
      is_same &= results(original, block, {block, 1, 1, way.is_flat}, w, h, offset, is_in_place) ==
                 results(rewritten, block, way, w, h, offset, is_in_place);
    }
  }
  std::printf("%s %s\n", is_same ? "same" : "DIFFERENT", name);
}
)";

struct Chain {
  rewrite::Proposal proposal;
  bool may_overlap = true;
};

std::vector<Chain> versions_of(const std::string& original, bool is_flat, KernelMaker& maker) {
  using namespace rewrite;
  const auto extend = [&](const Chain& base, Rewriter& rewriter) {
    const auto propose = [&](bool are_apart) {
      return proposals_for(helpers + base.proposal.definition, rewriter, [&](Evidence& evidence) {
        evidence.pointers_are_apart = are_apart;
        if (!is_flat) evidence.fixed_block = {8, 8, 1};
      });
    };
    const bool needs_no_assumption = propose(false).size() == propose(true).size();
    std::vector<Chain> made;
    for (Proposal& next : propose(true)) {
      next.geometry = base.proposal.geometry.then(next.geometry);
      next.kinds.insert(next.kinds.end(), base.proposal.kinds.begin(), base.proposal.kinds.end());
      made.push_back({next, base.may_overlap && needs_no_assumption});
    }
    return made;
  };
  const std::vector<std::vector<Rewriter*>> rounds{
      {exchange_axes, pad_tiles},
      {restrict_pointers, keep_sums_in_registers},
      {give_threads_several_items, merge_blocks, give_rows_a_warp},
      {gather_atomics},
      {unroll_loops, bound_launches}};
  std::vector<Chain> versions;
  const Chain start{{{}, "", original}};
  Chain chain = start;
  for (const std::vector<Rewriter*>& round : rounds) {
    std::vector<Chain> next;
    for (Rewriter* rewriter : round) {
      if (&round == &rounds[2]) std::ranges::move(extend(start, *rewriter), std::back_inserter(versions));
      std::ranges::move(extend(chain, *rewriter), std::back_inserter(next));
    }
    if (!next.empty()) chain = next[maker.below(next.size())];
  }
  if (!chain.proposal.kinds.empty()) versions.push_back(chain);
  return versions;
}

std::string program_for(unsigned seed, std::map<std::string, int>& kinds) {
  using Form = KernelMaker::Form;
  KernelMaker maker(seed);
  std::string kernels = helpers;
  std::string calls;
  int number = 0;
  const auto add = [&](const std::string& definition) {
    const std::string name = fmt::format("k{}", number++);
    kernels += boost::replace_first_copy(definition, " k(", " " + name + "(") + "\n";
    return name;
  };
  for (int index = 0; index < 20; ++index) {
    const Form form = std::array{Form::flat, Form::image, Form::rows, Form::flat, Form::tiles}[index % 5];
    const bool is_flat = form == Form::flat || form == Form::rows;
    const std::string text = maker.make(form);
    const std::string original = add(text);
    const std::size_t type = text.find('(') + 1;
    for (const auto& [proposal, may_overlap] : versions_of(text, is_flat, maker)) {
      for (const std::string& kind : proposal.kinds) ++kinds[kind];
      const rewrite::Geometry& geometry = proposal.geometry;
      calls += fmt::format(
          "  compare<{0}>(\"{2}\", {1}, (K<{0}>){2}, {3}, {{{3}, dim3({4}, {5}), {6}, {7}}}, {8});\n",
          text.substr(type, text.find('*') - type), original, add(proposal.definition),
          is_flat ? "64" : "dim3(8, 8)", geometry.grid_divisors[0], geometry.grid_divisors[1],
          geometry.grid_factor, is_flat, may_overlap);
    }
  }
  return kernels + comparing_main + "int main() {\n" + calls + "}\n";
}

class RewriteProperty : public Patches {};
INSTANTIATE_TEST_SUITE_P(, RewriteProperty, testing::Values(false), [](const auto&) { return "OnCpu"; });

TEST_P(RewriteProperty, NoRewriteChangesAResult) {
  const auto [first, end] = test_seeds(1);
  std::map<std::string, int> kinds;
  for (unsigned seed = first; seed < end; ++seed) {
    const Folder folder;
    const std::string program = program_for(seed, kinds);
    folder.write("app.cu", program);
    const Finished checked = run_in(
        folder.path(""), {installed_file("bin/warpfit").string(), "check", "app.cu", "-std=c++17", "-w"});
    const bool is_right = checked.exit_code == 0 && checked.output.starts_with("same") &&
                          checked.output.find("DIFFERENT") == std::string::npos;
    const std::string kept = fmt::format("{}/rewrites-{}.cu", test_cache(), seed);
    if (!is_right) write_file(kept, program);
    EXPECT_TRUE(is_right) << kept << "\n"
                          << boost::replace_all_copy(checked.output, "\nsame", "") << checked.errors;
  }
  for (const char* kind :
       {"items-per-thread", "wide-accesses", "merge-blocks", "warp-per-row", "gather-atomics", "restrict"})
    EXPECT_GT(kinds[kind], 0) << kind;
  for (const auto& [kind, count] : kinds) RecordProperty(kind, count);
}

}  // namespace
}  // namespace warpfit
