#include <gmock/gmock.h>

#include "ptx/fatbin.hpp"
#include "ptx/kernel.hpp"
#include "support/error.hpp"

namespace warpfit::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::unique_ptr<Module> parsed(const std::string& text) {
  return parse_module(".version 8.0\n.target sm_86, debug\n.address_size 64\n" + text);
}

Kernel prepared(Linkage& linkage, const std::string& text) {
  const Module& module = linkage.add(parsed(text));
  return prepare_kernel(linkage, *linkage.find_function(module, "k"));
}

TEST(Ptx, ReadsVariablesWithTheirInitialValuesAndAddresses) {
  const auto module = parsed(
      ".global .align 2 .u16 numbers[4] = {1, 0x203};\r\n"
      "/* a pointer */ .const .u64 place = generic(numbers)+2;\r\n"
      ".extern .shared .align 16 .b8 tile[];\r\n");
  EXPECT_EQ(module->target, 86);
  ASSERT_EQ(module->variables.size(), 3U);
  EXPECT_EQ(module->variables[0].bytes, 8U);
  EXPECT_THAT(module->variables[0].initial, ElementsAre(1, 0, 3, 2));
  EXPECT_EQ(module->variables[1].relocations.at(0).symbol, "numbers");
  EXPECT_EQ(module->variables[1].relocations.at(0).addend, 2);
  EXPECT_TRUE(module->variables[2].is_extern);
}

TEST(Ptx, NamesTheLineOfWhatItCannotRead) {
  EXPECT_THAT([] { parsed("\nnonsense"); }, ThrowsMessage<Error>(HasSubstr("line 5")));
  EXPECT_THAT([] { parsed(".entry k() { ret;"); }, ThrowsMessage<Error>(HasSubstr("expected")));
}

TEST(Ptx, RefusesWhatIsBeyondItsLimits) {
  const std::string deep(100'000, '{');
  const std::vector<std::pair<std::string, std::string>> cases{
      {".entry k() " + deep, "256 levels"},
      {".entry k() { mov.b32 " + deep, "256 levels"},
      {".global .u8 v[1] = " + deep, "256 levels"},
      {".global .u64 v[2305843009213693953];", "at most"},
      {".shared .b8 v[4294967297];", "at most"},
      {".global .align 4294967296 .b8 v;", "at most"},
      {".global .u8 v = w;", "too narrow"},
      {".global .u8 v = 0(w);", "one byte"},
      {".entry k() { a: .branchtargets b; c: .branchtargets a, a; }", "only labels"}};
  for (const auto& refused : cases)
    EXPECT_THAT([&] { parsed(refused.first); }, ThrowsMessage<Error>(HasSubstr(refused.second)));
}

TEST(Ptx, MakesALongChainOfCallsAtRunTime) {
  std::string text = ".entry k() { not.pred; call f0, (); }";
  for (int depth = 0; depth < 600; ++depth)
    text += fmt::format(".func f{}() {{ call f{}, (); }}", depth, depth + 1);
  Linkage linkage;
  EXPECT_EQ(prepared(linkage, text).routines.size(), 3U);
}

TEST(Ptx, OutlivesTypesThatReferToThemselves) {
  // A variable v whose type, at offset 23, is a typedef or an array of itself.
  for (const int tag : {0x16, 0x01}) {
    const auto module = parsed(fmt::format(R"(.global .u32 v;
      .section .debug_abbrev {{ .b8 1, 0x34, 0, 0x02, 0x0a, 0x49, 0x0b, 0, 0, 2, {}, 0, 0x49, 0x0b, 0, 0, 0 }}
      .section .debug_info {{ .b32 21 .b8 0, 0, 0, 0, 0, 0, 0, 1, 9, 3 .b64 v .b8 23, 2, 23 }})",
                                           tag));
    EXPECT_EQ(module->variables.at(0).source.element_bytes, 0U);
  }
}

TEST(Fatbin, GivesItsPtxOrRefusesWhereItIsCutShort) {
  using namespace std::string_literals;
  const std::string header = "\x50\xed\x55\xba\1\0\x10\0\x1c\0\0\0\0\0\0\0"s;
  const auto entry = [](char header_bytes) {
    return "\1\0\1\1"s + header_bytes + "\0\0\0\4"s + std::string(15, '\0') + "ptx\0"s;
  };
  EXPECT_EQ(ptx_in_fatbin(header + entry(24)), "ptx");
  EXPECT_THROW(ptx_in_fatbin(header + entry(0)), Error);
  EXPECT_THROW(ptx_in_fatbin(header + entry(25)), Error);
  EXPECT_THROW(ptx_in_fatbin(header), Error);
}

TEST(Ptx, AlignsParameters) {
  Linkage linkage;
  const Kernel kernel =
      prepared(linkage, ".entry k(.param .u8 a, .param .u64 b, .param .align 16 .b8 c[20]) { ret; }");
  EXPECT_EQ(kernel.parameters.at(1).offset, 8U);
  EXPECT_EQ(kernel.parameters.at(2).offset, 16U);
  EXPECT_EQ(kernel.parameter_bytes, 36U);
}

TEST(Ptx, InlinesACallAndRemembersWhereItWas) {
  Linkage linkage;
  const Kernel kernel = prepared(linkage, R"(
    .func wait() { .loc 2 7 1
      bar.sync 0; ret; }
    .entry k() { .loc 1 30 1
      call.uni wait, (); ret; }
    .file 1 "donn\303\251es/app.cu"
    .file 2 "header.h")");
  ASSERT_EQ(kernel.routines.size(), 1U);
  const Place& inner = kernel.places.at(kernel.routines[0].code.at(0).place);
  EXPECT_EQ(inner.file, "header.h");
  EXPECT_EQ(inner.line, 7);
  EXPECT_EQ(kernel.places.at(inner.caller).file, "données/app.cu");
  EXPECT_EQ(kernel.places.at(inner.caller).line, 30);
}

}  // namespace
}  // namespace warpfit::ptx
