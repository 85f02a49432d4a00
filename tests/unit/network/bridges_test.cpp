#include "network/linux/host/bridges.hpp"

#include <gmock/gmock.h>

namespace shoal::network {
namespace {

using BridgeNames = std::set<std::string>;

TEST(Bridges, AreSortedByTheirNamesAndPortsAndThenByTheEngine) {
  const Bridges found = find_bridges({{.index = 1, .name = "docker0", .kind = "bridge"},
                                      {.index = 2, .name = "lan", .kind = "bridge"},
                                      {.index = 3, .name = "eth0", .master = 2},
                                      {.index = 4, .name = "br-app", .kind = "bridge"},
                                      {.index = 5, .name = "veth1", .kind = "veth", .master = 4},
                                      {.index = 6, .name = "lxdbr0", .kind = "bridge"},
                                      {.index = 7, .name = "new", .kind = "bridge"},
                                      {.index = 8, .name = "a\"b", .kind = "bridge"},
                                      {.index = 9, .name = "e*", .kind = "bridge"}});
  EXPECT_EQ(found, (Bridges{{"docker0"}, {"lan"}, {"br-app", "lxdbr0", "new"}}));
  const Bridges answer{.of_engine = {"br-app", "lan", "gone"}, .of_host = {"lxdbr0"}};
  EXPECT_EQ(classify_bridges(found, answer), (Bridges{{"br-app", "docker0"}, {"lan", "lxdbr0"}, {"new"}}));
}

TEST(Bridges, HaveTheirChosenNamesInTheEnginesList) {
  const auto networks = Json::parse(R"([
      {"Driver": "bridge", "Options": {"com.docker.network.bridge.name": "br-app"}},
      {"Driver": "bridge", "Options": null},
      {"Driver": "null", "Options": {"com.docker.network.bridge.name": "template"}}])");
  EXPECT_EQ(chosen_bridge_names(networks.value()), BridgeNames{"br-app"});
}

}  // namespace
}  // namespace shoal::network
