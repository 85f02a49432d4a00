#include <gtest/gtest.h>

#include "base/json.hpp"
#include "base/utf8.hpp"

namespace shoal {
namespace {

TEST(JsonText, ValuesAreCountedOutsideStrings) {
  EXPECT_EQ(count_json_values("1"), 1U);
  EXPECT_EQ(count_json_values(R"({"a":[1,2],"b":"[,{\",\\","c":0})"), 6U);
}

TEST(JsonText, RepairingUtf8KeepsTheQuotesAndValidCharacters) {
  EXPECT_EQ(to_valid_utf8("[\"\xE2\x82\",\"\u20AC\xF0\"]"), "[\"\uFFFD\uFFFD\",\"\u20AC\uFFFD\"]");
  EXPECT_EQ(to_valid_utf8("\xC0\xAF"), "\uFFFD\uFFFD") << "an overlong form";
  EXPECT_EQ(to_valid_utf8(""), "");
}

}  // namespace
}  // namespace shoal
