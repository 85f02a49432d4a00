#include <gtest/gtest.h>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/id.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace shoal {
namespace {

TEST(Ipv4, ReadsWhatItWrites) {
  for (const char* text : {"0.0.0.0", "10.0.1.7", "255.255.255.255"}) EXPECT_EQ(to_string(*Ipv4::parse(text)), text);
}

TEST(Ipv4, RefusesAnythingButFourDecimalOctets) {
  for (const char* text : {"", "10.0.1", "10.0.1.7.", "10.0.1.256", "10.0.01.7", "10.0.-1.7", " 10.0.1.7", "::1"}) {
    EXPECT_FALSE(Ipv4::parse(text)) << text;
  }
}

TEST(Cidr, KnowsItsBounds) {
  const Cidr host = *Cidr::parse("10.0.1.77/26");
  EXPECT_EQ(to_string(host.subnet()), "10.0.1.64/26");
  EXPECT_EQ(to_string(host.last()), "10.0.1.127");
  EXPECT_TRUE(host.overlaps(*Cidr::parse("10.0.0.0/8")));
  EXPECT_FALSE(host.overlaps(*Cidr::parse("10.0.1.128/25")));
  EXPECT_TRUE(Cidr::parse("0.0.0.0/0")->contains(Ipv4::of(255, 255, 255, 255)));
  EXPECT_FALSE(Cidr::parse("10.0.0.0/33"));
  EXPECT_FALSE(Cidr::parse("10.0.0.0"));
}

TEST(HostPort, TakesEachOfDockersForms) {
  EXPECT_EQ(HostPort::parse("eth0"), (HostPort{"eth0", 0}));
  EXPECT_EQ(HostPort::parse("192.0.2.1:2377"), (HostPort{"192.0.2.1", 2377}));
  EXPECT_EQ(HostPort::parse(":2377"), (HostPort{"", 2377}));
  EXPECT_EQ(HostPort::parse("[::1]:80"), (HostPort{"::1", 80}));
  EXPECT_EQ(HostPort::parse("[::1]"), (HostPort{"::1", 0}));
  for (const char* text : {"a:b", "a:65536", "[::1", "[::1]x:80", "::1"}) EXPECT_FALSE(HostPort::parse(text)) << text;
}

TEST(Base64, MatchesTheVectorsOfRfc4648) {
  const std::pair<const char*, const char*> cases[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foobar", "Zm9vYmFy"}};
  for (const auto& [bytes, text] : cases) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
  }
}

TEST(Base64, TakesTheUrlAlphabetButNoOtherCharacters) {
  EXPECT_EQ(from_base64("-_8"), "\xfb\xff");
  EXPECT_FALSE(from_base64("Zm9v!"));
  EXPECT_FALSE(from_base64("Zm9vY"));
}

TEST(Base36, PadsAndCarries) {
  EXPECT_EQ(to_base36("\x01\x01", 4), "0075");
  EXPECT_EQ(to_base36(std::string(16, '\xff'), id_length), "f5lxx1zz5pnorynqglhzmsp33");
}

TEST(IdText, IsOrderedAsItsText) {
  const std::string longest(40, 'a');
  const std::vector<std::string> texts{"",         "a",         {"a\0", 2},  "ab",    "b",           "\xff",
                                       "aaaaaaaa", "aaaaaaaab", "aaaaaaaac", longest, longest + "b", "b" + longest};
  for (const std::string& one : texts) {
    for (const std::string& other : texts) EXPECT_TRUE((IdText{one} <=> IdText{other}) == (one <=> other));
  }
}

TEST(RandomId, HasDockersForm) {
  const std::string id = random_id();
  EXPECT_EQ(id.size(), 25);
  EXPECT_EQ(id.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz"), std::string::npos);
  EXPECT_NE(id, random_id());
}

TEST(Timestamp, IsWrittenWithNineDigitsAndReadWithAnyOffset) {
  const Timestamp time{1'709'210'096s + 500ms};
  EXPECT_EQ(format_timestamp(time), "2024-02-29T12:34:56.500000000Z");
  EXPECT_EQ(parse_timestamp("2024-02-29T12:34:56.5Z"), time);
  EXPECT_EQ(parse_timestamp("2024-02-29T07:04:56.5-05:30"), time);
  EXPECT_EQ(parse_timestamp("0001-01-01T00:00:00Z"), Timestamp{});
  EXPECT_GT(parse_timestamp("9999-12-31T23:59:59.9Z"), time);
  for (const char* text : {"", "2023-02-29T12:34:56Z", "2024-02-29T12:34:56", "2024-02-29 12:34:56Z"}) {
    EXPECT_FALSE(parse_timestamp(text)) << text;
  }
}

TEST(Text, SplitKeepsEmptyPiecesAndWordsDoesNot) {
  EXPECT_EQ(join(split("a,,b,", ','), "|"), "a||b|");
  EXPECT_EQ(join(words("  a \t b\r\n"), "|"), "a|b");
}

TEST(Durations, AreReadAsInAStackFile) {
  const std::pair<const char*, Duration> good[] = {{"0", 0s}, {"90s", 90s}, {"1h30m", 90min}, {"1m500ms", 60500ms}};
  for (const auto& [text, duration] : good) EXPECT_EQ(parse_duration(text), duration) << text;
  for (const char* bad :
       {"", "60", "s", "-1s", "+1s", "1.5s", "1d", " 1s", "1s ", "1S", "900000h", "99999999999999999999s"})
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace shoal
