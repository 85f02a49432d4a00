#include "app/node/addresses.hpp"

#include <gtest/gtest.h>

#include "app/listen_address.hpp"

namespace shoal::app {
namespace {

const std::vector<HostInterface> one_nic{
    {"lo", Ipv4::of(127, 0, 0, 1)}, {"docker0", Ipv4::of(172, 17, 0, 1)}, {"eth0", Ipv4::of(192, 0, 2, 11)}};
const std::vector<HostInterface> two_nics{{"eth0", Ipv4::of(192, 0, 2, 11)}, {"eth1", Ipv4::of(10, 1, 0, 5)}};

std::string chosen(const NodeAddresses& given, const std::vector<HostInterface>& interfaces) {
  const auto addresses = choose_manager_addresses(given, interfaces);
  if (!addresses) return addresses.error().message;
  return fmt::format("{} {} {}", addresses->listen, addresses->advertise, addresses->data_path);
}

TEST(ManagerAddresses, EachDefaultsToTheOneBeforeIt) {
  EXPECT_EQ(chosen({}, one_nic), "0.0.0.0:2377 192.0.2.11:2377 192.0.2.11");
  EXPECT_EQ(chosen({"eth1:5000"}, two_nics), "10.1.0.5:5000 10.1.0.5:5000 10.1.0.5");
  EXPECT_EQ(chosen({"0.0.0.0:2377", "203.0.113.9:443", "eth1"}, two_nics), "0.0.0.0:2377 203.0.113.9:443 10.1.0.5");
}

TEST(ManagerAddresses, AreNotGuessed) {
  EXPECT_EQ(chosen({}, two_nics),
            "could not choose an IP address to advertise since this system has multiple addresses (192.0.2.11 on eth0 "
            "and 10.1.0.5 on eth1)");
  EXPECT_EQ(chosen({"", "eth9"}, one_nic),
            "--advertise-addr must be an IPv4 address or an interface that has one, and \"eth9\" is neither");
}

TEST(WorkerAddress, IsLeftToTheManagerUnlessGiven) {
  EXPECT_EQ(*choose_worker_address({"0.0.0.0:2377"}, two_nics), std::nullopt);
  EXPECT_EQ(*choose_worker_address({"", "eth0", "eth1"}, two_nics), Ipv4::of(10, 1, 0, 5));
}

TEST(ListenFlag, NeedsAPortAndDefaultsToEveryAddress) {
  EXPECT_EQ(to_string(parse_listen_address(":9323").value()), "0.0.0.0:9323");
  EXPECT_EQ(to_string(parse_listen_address("localhost:2375").value()), "127.0.0.1:2375");
  for (const char* bad : {"", "localhost", "192.0.2.1:http"}) EXPECT_FALSE(parse_listen_address(bad)) << bad;
}

}  // namespace
}  // namespace shoal::app
