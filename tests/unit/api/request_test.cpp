// How a request is taken apart: its version, its route, its parameters and its filters.
#include <gtest/gtest.h>

#include <random>

#include "api/filters/pattern.hpp"
#include "api/handlers/containers.hpp"
#include "api/handlers/logs.hpp"
#include "api/handlers/networks.hpp"
#include "api/handlers/writes.hpp"
#include "api/routes.hpp"

namespace shoal::api {
namespace {

TEST(Versions, SplitsThePrefixOffATarget) {
  struct Case {
    const char* target;
    std::optional<ApiVersion> version;
    const char* rest;
  };
  const Case cases[] = {
      {"/v1.41/services?status=1", ApiVersion{41}, "/services?status=1"},
      {"/v1.24/_ping", ApiVersion{24}, "/_ping"},
      {"/v1.41.0/swarm/init", ApiVersion{41}, "/swarm/init"},
      {"/services", {}, "/services"},
      {"/version", {}, "/version"},
      {"/volumes/v1.41/x", {}, "/volumes/v1.41/x"},
      {"/v1.41", {}, "/v1.41"},
      {"/v/info", {}, "/v/info"},
      {"*", {}, "*"},
  };
  for (const Case& c : cases) {
    const auto split = split_version(c.target, {44});
    ASSERT_TRUE(split) << c.target;
    EXPECT_EQ(split->version, c.version) << c.target;
    EXPECT_EQ(split->rest, c.rest) << c.target;
  }
}

TEST(Versions, RefusesOneOutOfRangeInDockersWords) {
  const std::pair<const char*, const char*> cases[] = {
      {"/v1.23/info", "client version 1.23 is too old. Minimum supported API version is 1.24"},
      {"/v1/info", "client version 1 is too old."},
      {"/v1.99/info", "client version 1.99 is too new. Maximum supported API version is 1.44"},
      {"/v2.0/info", "client version 2.0 is too new."},
      {"/v1.99999999999/info", "client version 1.99999999999 is too new."},
  };
  for (const auto& [target, start] : cases) {
    const auto split = split_version(target, {44});
    ASSERT_TRUE(failed_with(split, ErrorKind::invalid)) << target;
    EXPECT_TRUE(split.error().message.starts_with(start)) << split.error().message;
  }
}

TEST(Versions, NegotiatesBetweenOlderAndNewerClientsAndEngines) {
  const engine::EngineVersion old_engine{{12}, {41}};
  const engine::EngineVersion new_engine{{44}, {52}};
  EXPECT_EQ(advertised_version(std::nullopt).minor, 44);
  EXPECT_EQ(advertised_version(old_engine).minor, 44);
  EXPECT_EQ(advertised_version(new_engine).minor, 52);
  EXPECT_EQ(advertised_version(engine::EngineVersion{{44}, {70}}), newest_version);
  EXPECT_EQ(nearest_version({44}, old_engine).minor, 41);
  EXPECT_EQ(nearest_version({24}, old_engine).minor, 24);
  EXPECT_EQ(nearest_version({24}, new_engine).minor, 44);
}

TEST(Routes, FindTheHandlerAndTheReference) {
  struct Case {
    const char* method;
    const char* path;
    Handler handler;
    const char* reference;
  };
  const Case cases[] = {
      {"GET", "/services/web/logs", stream_service_logs, "web"}, {"GET", "/networks/", list_networks, ""},
      {"GET", "/networks/a/b", inspect_network, "a/b"},          {"GET", "/networks/create", inspect_network, "create"},
      {"GET", "/containers/json", list_containers, ""},
  };
  for (const Case& c : cases) {
    const auto match = find_route(c.method, c.path);
    ASSERT_TRUE(match) << c.path;
    EXPECT_EQ(match->route->handler, c.handler) << c.path;
    EXPECT_EQ(match->reference, c.reference) << c.path;
  }
  EXPECT_EQ(find_route("GET", "/services/logs")->reference, "logs");
  EXPECT_EQ(find_route("POST", "/networks/prune/connect")->reference, "prune");
  EXPECT_EQ(find_route("GET", "/containers/json/json")->reference, "json");
}

TEST(Routes, LeaveTheRestToTheEngine) {
  const std::pair<const char*, const char*> cases[] = {
      {"POST", "/containers/web/rename"}, {"DELETE", "/containers/web"}, {"POST", "/build"}, {"GET", "/images/json"},
      {"PUT", "/services/web"},
  };
  for (const auto& [method, path] : cases) EXPECT_FALSE(find_route(method, path)) << path;
}

Request request_for(std::string_view target, std::string body = "") {
  return {.target = io::Target::parse(target).value(), .reference = "web", .body = std::move(body)};
}

TEST(Parameters, ReadBooleansAsClientsSpellThem) {
  const Request request = request_for("/?a=1&b=True&c=0&d=False&e=perhaps");
  EXPECT_TRUE(request.flag("a") && request.flag("b") && request.flag("e"));
  EXPECT_FALSE(request.flag("c") || request.flag("d") || request.flag("absent"));
  EXPECT_TRUE(request.strict_flag("b").value());
  EXPECT_FALSE(request.strict_flag("absent").value());
  EXPECT_TRUE(failed_with(request.strict_flag("e"), ErrorKind::invalid));
}

TEST(Parameters, ReadTimes) {
  EXPECT_EQ(parse_time_bound("since", "12.5").value(), Timestamp{12500ms});
  EXPECT_EQ(parse_time_bound("since", "1970-01-01T00:01:00Z").value(), Timestamp{1min});
  EXPECT_EQ(format_time_bound(Timestamp{12s + 5ns}), "12.000000005");
  EXPECT_GT(parse_time_bound("until", "99999999999999").value(), Timestamp{24h * 365 * 200});
  for (const char* none : {"", "0", "-62135596800"}) EXPECT_FALSE(parse_time_bound("since", none).value()) << none;
  for (const char* bad : {"soon", "1.x", "1.-5"}) EXPECT_FALSE(parse_time_bound("since", bad)) << bad;
}

TEST(Parameters, SurviveEscapingInARebuiltTarget) {
  const io::Target target{"/containers/a b?/json", {{"all", "1"}, {"filters", "x&y=\r\n"}}};
  const auto again = io::Target::parse(format_target(target)).value();
  EXPECT_EQ(again.path, target.path);
  EXPECT_EQ(again.query, target.query);
}

TEST(WriteHandlers, CarryEveryParameterOfAServiceUpdate) {
  Request request = request_for("/?version=7&rollback=previous&registryAuthFrom=previous-spec", R"({"name":"web"})");
  request.headers.set("x-registry-auth", "login");
  const auto update = std::get<UpdateService>(update_service(request).value());
  EXPECT_EQ(update.reference, "web");
  EXPECT_EQ(update.version, 7U);
  EXPECT_EQ(update.spec.name, "web");
  EXPECT_TRUE(update.rollback);
  EXPECT_EQ(update.registry_auth, "login");
  EXPECT_EQ(update.auth_source, AuthSource::previous_spec);
}

TEST(WriteHandlers, RefuseWhatCannotBeRead) {
  for (const char* target : {"/", "/?version=-1", "/?version=1&rollback=next", "/?version=1&registryAuthFrom=x"}) {
    EXPECT_TRUE(failed_with(update_service(request_for(target, "{}")), ErrorKind::invalid)) << target;
  }
  EXPECT_TRUE(failed_with(create_service(request_for("/")), ErrorKind::invalid));
  EXPECT_TRUE(failed_with(update_node(request_for("/?version=1", R"({"Labels":{}})")), ErrorKind::invalid));
}

TEST(Filters, RefuseWhatIsMalformedOrUnknown) {
  for (const char* text :
       {"{", "[]", R"({"name":"web"})", R"({"name":[1]})", R"({"name":{"a":1}})", R"({"x":["y"]})"}) {
    EXPECT_TRUE(failed_with(Filters::parse(text, {"name"}), ErrorKind::invalid)) << text;
  }
  for (const char* text : {"", "{}", "null", R"({"name":[]})"})
    EXPECT_EQ(Filters::parse(text).value(), Filters{}) << text;
}

TEST(Filters, NeedOneValueButEveryLabel) {
  const auto filters = Filters::parse(R"({"name":["we","db"],"label":["tier=front","owner"]})").value();
  EXPECT_TRUE(filters.allows_prefix_of("name", "web"));
  EXPECT_FALSE(filters.allows("name", "web"));
  EXPECT_TRUE(filters.allows("absent", "anything"));
  EXPECT_TRUE(filters.allows_labels("label", {{"tier", "front"}, {"owner", ""}, {"more", "x"}}));
  EXPECT_FALSE(filters.allows_labels("label", {{"tier", "front"}}));
  EXPECT_FALSE(filters.allows_labels("label", {{"tier", "back"}, {"owner", "me"}}));
}

std::string random_text(std::mt19937& random) {
  constexpr std::string_view letters = "ab=\"\\{}[],:\n ";
  std::string text(random() % 4, ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

TEST(Filters, MeanTheSameInBothFormsAndSurviveCorruption) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random{seed};
    Filters built;
    std::map<std::string, std::vector<std::string>> lists;
    for (auto count = random() % 6; count > 0; --count) {
      const std::string key = random_text(random);
      const std::string value = random_text(random);
      built.add(key, value);
      lists[key].push_back(value);
      EXPECT_TRUE(built.allows(key, value) && built.allows_prefix_of(key, value + "more"));
    }
    std::string text = built.dump();
    EXPECT_EQ(Filters::parse(text).value(), built);
    EXPECT_EQ(Filters::parse(encode(lists)).value(), built);

    text.replace(random() % text.size(), random() % 3, random_text(random));
    const auto damaged = Filters::parse(text);
    EXPECT_TRUE(damaged ? Filters::parse(damaged->dump()) == damaged : damaged.error().kind == ErrorKind::invalid);
  }
}

TEST(Patterns, MatchAnywhereUnlessAnchored) {
  EXPECT_TRUE(compile_pattern("ack").value()("shop_back"));
  EXPECT_TRUE(compile_pattern("^shop_(back|front)$").value()("shop_back"));
  EXPECT_FALSE(compile_pattern("^back").value()("shop_back"));
  EXPECT_FALSE(compile_pattern("(").value()("("));
}

TEST(Patterns, CannotStallTheDaemon) {
  EXPECT_FALSE(compile_pattern("((a*)*)*b").value()(std::string(63, 'a')));
  EXPECT_FALSE(compile_pattern("(a?){30000}"));
  EXPECT_FALSE(compile_pattern(std::string(10'000, '(')));
}

}  // namespace
}  // namespace shoal::api
