#include "base/protobuf.hpp"

#include <gtest/gtest.h>

namespace shoal::protobuf {
namespace {

struct Inner {
  std::int64_t number = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &Inner::number}}; }
};

struct Outer {
  std::string text;
  std::vector<Inner> inners;
  std::optional<bool> flag;

  static constexpr auto tags() {
    return std::tuple{Tag{2, &Outer::text}, Tag{3, &Outer::inners}, Tag{4, &Outer::flag}};
  }
};

using namespace std::string_view_literals;

constexpr auto encoded = "\x12\x02hi\x1a\x03\x08\x96\x01\x1a\x00\x20\x00"sv;

TEST(Protobuf, WritesTheWireFormatWithoutDefaults) {
  EXPECT_EQ(encode(Outer{}), "");
  EXPECT_EQ(encode(Outer{"hi", {{150}, {}}, false}), encoded);
}

TEST(Protobuf, ReadsWhatItKnowsAndSkipsTheRest) {
  const auto outer = decode<Outer>(std::string{"\x08\x07\x2a\x01x"}.append(encoded));
  ASSERT_TRUE(outer);
  EXPECT_EQ(encode(*outer), encoded);
  EXPECT_EQ(decode<Inner>(encode(Inner{-2})).value().number, -2);
}

TEST(Protobuf, RefusesATruncatedMessageAndAFieldOfAnotherType) {
  EXPECT_TRUE(failed_with(decode<Outer>(encoded.substr(0, 7)), ErrorKind::invalid));
  EXPECT_TRUE(failed_with(decode<Outer>("\x10\x01"), ErrorKind::invalid));
}

}  // namespace
}  // namespace shoal::protobuf
