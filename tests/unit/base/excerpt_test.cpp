#include "base/excerpt.hpp"

#include <gtest/gtest.h>

namespace shoal {
namespace {

TEST(OneLineTail, JoinsLinesAndDropsControlCharacters) {
  EXPECT_EQ(one_line_tail(" no\r\n\tdatabase\n", 80), "no database");
  EXPECT_EQ(one_line_tail("\x1b[31mred\u009b0m\u2028", 80), "[31mred 0m");
  EXPECT_EQ(one_line_tail(std::string_view{"a\0b", 3}, 80), "a b");
  EXPECT_EQ(one_line_tail("\n", 80), "");
}

TEST(OneLineTail, ReplacesWhatIsNotUtf8) {
  EXPECT_EQ(one_line_tail("\xff!", 80), "\uFFFD!");
  EXPECT_EQ(one_line_tail("\xc3(", 80), "\uFFFD(");
  EXPECT_EQ(one_line_tail("x\xe2\x82", 80), "x\uFFFD\uFFFD");
  EXPECT_EQ(one_line_tail("\xed\xa0\x80", 80), "\uFFFD\uFFFD\uFFFD") << "a surrogate";
}

TEST(OneLineTail, KeepsTheEndAndCutsBetweenCharacters) {
  EXPECT_EQ(one_line_tail("12345", 5), "12345");
  EXPECT_EQ(one_line_tail("123456", 5), "...23456");
  EXPECT_EQ(one_line_tail("€€€", 7), "...€€");
}

}  // namespace
}  // namespace shoal
