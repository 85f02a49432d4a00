#include "api/compat/client_quirks.hpp"

#include <gtest/gtest.h>

#include "api/compat/shown_objects.hpp"
#include "api/handlers/writes.hpp"

namespace shoal::api {
namespace {

TEST(Quirks, FollowTheUserAgent) {
  const ClientQuirks terraform{
      .keeps_network_names = true, .hides_allocated_gateway = true, .counts_repeated_predecessors = true};
  const ClientQuirks traefik{
      .lists_serving_generation_only = true, .lists_deleted_networks = true, .keeps_replaced_names = true};
  EXPECT_EQ(quirks_for("Go-http-client/1.1", {43}), terraform);
  EXPECT_EQ(quirks_for("Traefik 3.1.0", {43}), traefik);
  for (const char* other : {"", "Docker-Client/27.0.1 (linux)", "curl/8.0 Go-http-client/1.1"})
    EXPECT_EQ(quirks_for(other, {43}), ClientQuirks{}) << other;
}

TEST(Quirks, KeepNetworkNamesInACommandOnlyForTheClientThatNeedsThem) {
  Request request{.body = "{}"};
  EXPECT_FALSE(std::get<CreateService>(create_service(request).value()).keeps_network_names);
  request.headers.set("User-Agent", "Go-http-client/1.1");
  EXPECT_TRUE(std::get<CreateService>(create_service(request).value()).keeps_network_names);
}

TEST(Quirks, EachChangeOneThingAboutAReplacedNetwork) {
  const Cidr subnet = Cidr::parse("10.0.1.0/24").value();
  Network network{.id = {std::string(id_length, 'n')}, .spec = {.name = "back"}};
  network.spec.ipam.ranges = {IpamRange{.subnet = subnet}};
  network.ranges = {IpamRange{.subnet = subnet, .gateway = Ipv4::of(10, 0, 1, 1)}};
  network.replacement.ended = 1;
  network.replacement.is_deleted = true;

  EXPECT_FALSE(is_listed(network, {}));
  EXPECT_TRUE(is_listed(network, {.lists_deleted_networks = true}));
  EXPECT_TRUE(as_shown(network, {}).spec.name.starts_with("back~"));
  EXPECT_EQ(as_shown(network, {.keeps_replaced_names = true}).spec.name, "back");
  EXPECT_TRUE(as_shown(network, {}).ranges.at(0).gateway.has_value());
  EXPECT_FALSE(as_shown(network, {.hides_allocated_gateway = true}).ranges.at(0).gateway.has_value());
}

}  // namespace
}  // namespace shoal::api
