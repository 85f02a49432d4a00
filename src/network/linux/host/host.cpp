#include "network/host.hpp"

#include <ifaddrs.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>

#include <bit>

#include "io/os/file.hpp"
#include "network/linux/kernel/links.hpp"

namespace shoal::network {
namespace {

std::uint32_t bits_of(const sockaddr* address) {
  return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
}

Result<> change_address(decltype(add_address) change, std::uint32_t link, Ipv4 address) {
  auto socket = netlink::Socket::open(NETLINK_ROUTE);
  return socket ? change(*socket, static_cast<LinkIndex>(link), address) : propagate(socket);
}

}  // namespace

std::vector<HostAddress> host_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  std::vector<HostAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET || (entry->ifa_flags & IFF_UP) == 0)
      continue;
    addresses.push_back({entry->ifa_name,
                         ::if_nametoindex(entry->ifa_name),
                         {{bits_of(entry->ifa_addr)}, std::popcount(bits_of(entry->ifa_netmask))}});
  }
  return addresses;
}

// The address is added as a /32, which has no route, so the kernel never chooses it as a source.
Result<> add_alias(std::uint32_t adapter_index, Cidr address) {
  return change_address(add_address, adapter_index, address.address);
}

Result<> remove_alias(std::uint32_t adapter_index, Ipv4 address) {
  return change_address(remove_address, adapter_index, address);
}

dns::HostConfig host_name_servers() { return dns::parse_resolv_conf(io::read_file("/etc/resolv.conf").value_or("")); }

Result<> set_firewall_opening(bool /*is_open*/) { return {}; }

}  // namespace shoal::network
