#include "agent/tasks/lan_addresses.hpp"

#include <gtest/gtest.h>

namespace shoal::agent {
namespace {

std::string free_in(std::string_view ranges, std::string_view driver = "default") {
  const std::string network =
      fmt::format(R"({{"IPAM":{{"Driver":"{}","Config":[{}]}},"Containers":{{"a":{{"IPv4Address":"10.0.0.3/24"}}}}}})",
                  driver, ranges);
  std::string last_bytes;
  for (const Ipv4 address : free_addresses_of(Json::parse(network).value()))
    last_bytes += fmt::format("{} ", address.bits & 0xff);
  return last_bytes;
}

TEST(LanAddresses, AreThoseThatTheEngineCouldGiveOut) {
  EXPECT_EQ(free_in(R"({"Subnet":"10.0.0.0/29"})"), "2 4 5 6 ");
  EXPECT_EQ(free_in(R"({"Subnet":"10.0.0.0/29","Gateway":"10.0.0.6","AuxiliaryAddresses":{"x":"10.0.0.4"}})"),
            "1 2 5 ");
  EXPECT_EQ(free_in(R"({"Subnet":"fd00::/64"},{"Subnet":"10.0.0.0/24","IPRange":"10.0.0.8/31","Gateway":"10.0.0.1"})"),
            "8 9 ");
  EXPECT_EQ(free_in(R"({"Subnet":"10.0.0.0/29"})", "dhcp"), "");
}

}  // namespace
}  // namespace shoal::agent
