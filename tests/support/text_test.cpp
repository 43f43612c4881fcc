#include "support/text.hpp"

#include <gtest/gtest.h>

namespace warpfit {
namespace {

TEST(LibraryFiles, AreKnownHoweverNvccSpellsTheirPath) {
  const auto is_library = [](const char* file) { return is_library_file(file, {"/kit/include/"}); };
  EXPECT_TRUE(is_library("/kit/include/a.h"));
  EXPECT_TRUE(is_library("/kit/bin/../include/a.h"));
  EXPECT_TRUE(is_library("/kit/bin/..//include/a.h"));
  EXPECT_FALSE(is_library("/kit/include/../../mine/a.h"));
}

}  // namespace
}  // namespace warpfit
