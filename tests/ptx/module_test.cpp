#include <gmock/gmock.h>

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
