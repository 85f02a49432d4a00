#include "network/linux/hosts_files.hpp"

#include <gtest/gtest.h>

namespace shoal::network {
namespace {

TEST(HostsEntry, HasTheFullNameAndThenItsFirstLabel) {
  const Ipv4 address = Ipv4::of(10, 0, 1, 5);
  EXPECT_EQ(hosts_entry(address, "web", ""), "10.0.1.5\tweb\n");
  EXPECT_EQ(hosts_entry(address, "web", "example.org"), "10.0.1.5\tweb.example.org web\n");
  EXPECT_EQ(hosts_entry(address, "web.1", ""), "10.0.1.5\tweb.1 web\n");
}

TEST(HostsEntry, ReplacesItsMappedFormOrIsAddedOnce) {
  const std::string start = "127.0.0.1\tlocalhost\n";
  const std::string entry = "10.0.1.5\tweb\n";
  const std::string similar = "110.0.1.5\tweb\n";
  EXPECT_EQ(with_hosts_entry(start + "::ffff:" + entry + similar, entry), start + entry + similar);
  EXPECT_EQ(with_hosts_entry(start + similar, entry), start + similar + entry);
  EXPECT_EQ(with_hosts_entry("127.0.0.1\tlocalhost", entry), start + entry);
  EXPECT_EQ(with_hosts_entry(start + entry, entry), start + entry);
}

}  // namespace
}  // namespace shoal::network
