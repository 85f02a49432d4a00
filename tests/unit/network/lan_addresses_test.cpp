#include "network/linux/lan_addresses.hpp"

#include <gtest/gtest.h>

#include "network/sample.hpp"

namespace shoal::network {
namespace {

TEST(LanAddresses, GoToTheirUserOrElseToTheNodeWithTheLowerMac) {
  const Ipv4 wanted = ip("192.0.2.9");
  const Mac low{{1}};
  const Mac high{{2}};
  EXPECT_TRUE(contests({false, high, wanted, {}}, wanted, low)) << "its user answers";
  EXPECT_TRUE(contests({true, low, {}, wanted}, wanted, high));
  EXPECT_FALSE(contests({true, high, {}, wanted}, wanted, low));
  EXPECT_TRUE(contests({false, high, {}, wanted}, wanted, low)) << "the other node has won it already";
  EXPECT_FALSE(contests({true, low, ip("192.0.2.1"), wanted}, wanted, high)) << "a router only looks for it";
  EXPECT_FALSE(contests({true, low, {}, ip("192.0.2.10")}, wanted, high));
}

}  // namespace
}  // namespace shoal::network
