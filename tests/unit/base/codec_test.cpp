#include "base/codec.hpp"

#include <gtest/gtest.h>

#include "base/versioned.hpp"
#include "mutate.hpp"

namespace shoal {
namespace {

enum class Colour { red, green };
constexpr auto names(Colour /*colour*/) { return std::array{"red", "green"}; }

struct Part {
  std::uint16_t port = 0;
  std::optional<Ipv4> address;

  bool operator==(const Part&) const = default;
  static Fields<Part> fields() { return {field<&Part::port>("Port"), field<&Part::address>("Address")}; }
};

struct Whole {
  std::string name;
  std::map<std::string, std::string> labels;
  Colour colour = Colour::red;
  std::optional<Duration> delay;
  std::uint64_t large = 0;
  Bytes data;
  std::vector<Part> parts;

  bool operator==(const Whole&) const = default;
  static Fields<Whole> fields() {
    return {field<&Whole::name>("Name"),   field<&Whole::labels>("Labels", always), field<&Whole::colour>("Colour"),
            field<&Whole::delay>("Delay"), field<&Whole::large>("Large"),           field<&Whole::data>("Data"),
            field<&Whole::parts>("Parts")};
  }
};

constexpr std::string_view full =
    R"({"Name":"a\"\\\n\u0001é","Labels":{"k":"v"},"Colour":"green","Delay":0,)"
    R"("Large":18446744073709551615,"Data":"aGk=","Parts":[{"Port":80,"Address":"10.0.0.1"},{}]})";

TEST(Codec, WritesBackExactlyWhatItRead) { EXPECT_EQ(encode(*decode<Whole>(full)), full); }

TEST(Codec, LeavesOutWhatIsEmptyUnlessTold) { EXPECT_EQ(encode(Whole{}), R"({"Labels":{},"Colour":"red"})"); }

TEST(Codec, ReadsAsGoDoes) {
  const auto read = decode<Whole>(R"({"name":"a","Colour":"","Delay":null,"Extra":1,"Parts":[{"Address":""}]})");
  EXPECT_EQ(read, (Whole{.name = "a", .parts = {Part{}}}));
}

TEST(Codec, NamesThePathToABadValue) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"Parts":[{},{"Port":65536}]})",
       "invalid JSON value for Parts.1.Port: expected a whole number from 0 to 65535"},
      {R"({"Colour":"blue"})", R"(invalid JSON value for Colour: "blue" is not one of red, green)"},
      {R"({"Labels":{"k":1}})", "invalid JSON value for Labels.k: expected a string"},
      {"[]", "invalid JSON: expected an object"},
      {R"({"Name":})", "invalid JSON: syntax error at byte 8"}};
  for (const auto& [text, message] : cases) EXPECT_EQ(decode<Whole>(text).error().message, message);
}

TEST(Codec, WhateverItAcceptsSurvivesARoundTrip) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random{seed};
    const auto read = decode<Whole>(testing::mutated(std::string{full}, random));
    EXPECT_TRUE(!read || decode<Whole>(encode(*read)) == read) << "seed " << seed;
  }
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_TRUE(Json::parse(std::string(64, '[') + std::string(64, ']')));
  EXPECT_EQ(Json::parse(std::string(65, '[') + std::string(65, ']')).error().message,
            "invalid JSON: nested deeper than 64 levels");
}

TEST(Json, EditsKeepWhatTheyDoNotTouch) {
  Json json = *Json::parse(R"({"z":1.5,"hostconfig":{"a":[null]},"gone":true})");
  json.edit("HostConfig").edit("b").push_back(-1);
  json.erase("Gone");
  EXPECT_EQ(json.dump(), R"({"z":1.5,"hostconfig":{"a":[null],"b":[-1]}})");
  EXPECT_EQ(json["missing"]["deeper"].string(), "");
}

TEST(Versioned, RefusesANewerFormatByName) {
  const std::string saved = encode_versioned(Part{.port = 80}, 2);
  EXPECT_EQ(decode_versioned<Part>(saved, 2), Part{.port = 80});
  EXPECT_EQ(decode_versioned<Part>(saved, 1).error().message,
            "it has format 2, and this Shoal reads up to format 1; upgrade Shoal");
  EXPECT_FALSE(decode_versioned<Part>("{}", 1));
}

}  // namespace
}  // namespace shoal
