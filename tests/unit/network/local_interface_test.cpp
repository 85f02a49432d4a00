#include "network/linux/local_interface.hpp"

#include <gtest/gtest.h>

#include "network/linux/router/addressing.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

TEST(LocalInterface, IsFoundOnlyForAnAddressOfThisNode) {
  const Sample sample;
  EXPECT_EQ(to_string(find_local_interface(ip("10.0.2.11"), &sample.topology).value().endpoint->id), "web.1");
  EXPECT_TRUE(failed_with(find_local_interface(ip("10.0.2.12"), &sample.topology), ErrorKind::not_found));
  EXPECT_TRUE(failed_with(find_local_interface(ip("10.0.2.11"), nullptr), ErrorKind::unavailable));
}

TEST(LocalInterface, HasAGatewayAndARouteToTheResolverOnlyIfItIsPrimary) {
  const Sample sample;
  const Attachment primary = make_attachment(find_local_interface(ip("10.0.1.11"), &sample.topology).value(), "a");
  EXPECT_EQ(primary.gateway, ip("10.0.1.1"));
  EXPECT_EQ(primary.on_link, (std::vector{Cidr{resolver_address}, Cidr{public_alias}}));
  const Attachment other = make_attachment(find_local_interface(ip("10.0.2.11"), &sample.topology).value(), "b");
  EXPECT_EQ(other.gateway, std::nullopt);
  EXPECT_TRUE(other.on_link.empty());
}

TEST(LocalInterface, HasNoGatewayIfANetworkOfTheNodeGivesTheDefaultRoute) {
  Sample sample;
  sample.task("web.1").yields_default_route = true;
  EXPECT_EQ(make_attachment(find_local_interface(ip("10.0.1.11"), &sample.topology).value(), "a").gateway,
            std::nullopt);
}

}  // namespace
}  // namespace shoal::network
