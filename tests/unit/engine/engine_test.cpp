#include <gtest/gtest.h>

#include "engine/images.hpp"
#include "engine/socket_redirect.hpp"

namespace shoal::engine {
namespace {

TEST(Client, KnowsWhichCallsAWindowsEngineMustGetOneAtATime) {
  EXPECT_TRUE(changes_network("POST", "/networks/create"));
  EXPECT_TRUE(changes_network("POST", "/containers/a/start"));
  EXPECT_TRUE(changes_network("DELETE", "/containers/a?force=1"));
  EXPECT_FALSE(changes_network("GET", "/networks/a"));
  EXPECT_FALSE(changes_network("POST", "/containers/a/stop"));
}

TEST(SocketRedirect, GivesAContainerShoalsPipeForTheEngines) {
  Json host_config =
      Json::Object{{"Binds", Json::Array{R"(//./pipe/Docker_Engine:\\.\pipe\docker_engine)", R"(C:\data:C:\data)"}},
                   {"Mounts", Json::Array{Json::Object{{"Type", "npipe"}, {"Source", R"(\\.\pipe\docker_engine)"}}}}};
  EXPECT_TRUE((SocketRedirect{"", "//./pipe/shoal"}.apply(host_config)));
  EXPECT_EQ(host_config["Binds"].items()[0].string(), R"(\\.\pipe\shoal:\\.\pipe\docker_engine)");
  EXPECT_EQ(host_config["Binds"].items()[1].string(), R"(C:\data:C:\data)");
  EXPECT_EQ(host_config["Mounts"].items()[0]["Source"].string(), R"(\\.\pipe\shoal)");
}

TEST(SocketRedirect, RewritesEverySpellingOfTheEnginesSocket) {
  struct Case {
    const char* name;
    const char* given;
    const char* want;
  };
  const Case cases[] = {
      {"a bind keeps its options", R"({"Binds":["/var/run/docker.sock:/d.sock:ro"]})",
       R"({"Binds":["/s.sock:/d.sock:ro"]})"},
      {"an untidy path", R"({"Binds":["//run/./docker.sock:/d.sock"]})", R"({"Binds":["/s.sock:/d.sock"]})"},
      {"the configured path", R"({"Mounts":[{"Type":"bind","Source":"/opt/e.sock","Target":"/d"}]})",
       R"({"Mounts":[{"Type":"bind","Source":"/s.sock","Target":"/d"}]})"},
      {"its folder", R"({"Binds":["/var/run/:/host/run"]})",
       R"({"Binds":["/var/run/:/host/run"],"Mounts":[{"Type":"bind","Source":"/s.sock","Target":"/host/run/docker.sock"}]})"},
      {"its folder and itself", R"({"Binds":["/run:/run","/run/docker.sock:/run/docker.sock"]})",
       R"({"Binds":["/run:/run","/s.sock:/run/docker.sock"]})"},
      {"its folder, shared", R"({"Binds":["/run:/run:ro,rshared"]})", nullptr},
      {"its folder, as a shared mount",
       R"({"Mounts":[{"Type":"bind","Source":"/run","Target":"/r","BindOptions":{"Propagation":"shared"}}]})", nullptr},
      {"anything else", R"({"Binds":["docker.sock:/a","/tmp/docker.sock:/var/run/docker.sock",7]})", nullptr}};
  const SocketRedirect redirect{"/opt/e.sock", "/s.sock"};
  for (const Case& c : cases) {
    Json host_config = *Json::parse(c.given);
    EXPECT_EQ(redirect.apply(host_config), c.want != nullptr) << c.name;
    EXPECT_EQ(host_config.dump(), c.want != nullptr ? c.want : c.given) << c.name;
  }
}

TEST(Images, OnlyABareNameGetsTheDefaultTag) {
  EXPECT_EQ(with_default_tag("nginx"), "nginx:latest");
  EXPECT_EQ(with_default_tag("registry.example:5000/nginx"), "registry.example:5000/nginx:latest");
  EXPECT_EQ(with_default_tag("nginx:1"), "nginx:1");
  EXPECT_EQ(with_default_tag("nginx@sha256:ab"), "nginx@sha256:ab");
}

TEST(Client, TakesOnlyAddressesThatItCanDial) {
  EXPECT_EQ(Client::create("unix:///run/docker.sock")->socket_path(), "/run/docker.sock");
  EXPECT_TRUE(Client::create("tcp://127.0.0.1:2375"));
  for (const char* address : {"/run/docker.sock", "unix://", "tcp://host", "ssh://host"}) {
    EXPECT_FALSE(Client::create(address)) << address;
  }
}

}  // namespace
}  // namespace shoal::engine
