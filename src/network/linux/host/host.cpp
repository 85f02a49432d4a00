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

void for_each_address(int family, const std::function<void(const ifaddrs&)>& visit) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return;
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == family && (entry->ifa_flags & IFF_UP) != 0)
      visit(*entry);
  }
}

}  // namespace

std::vector<HostAddress> host_addresses() {
  std::vector<HostAddress> addresses;
  for_each_address(AF_INET, [&addresses](const ifaddrs& entry) {
    addresses.push_back({entry.ifa_name,
                         ::if_nametoindex(entry.ifa_name),
                         {{bits_of(entry.ifa_addr)}, std::popcount(bits_of(entry.ifa_netmask))}});
  });
  return addresses;
}

std::vector<IpRange> host_ipv6_addresses() {
  std::vector<IpRange> addresses;
  for_each_address(AF_INET6, [&addresses](const ifaddrs& entry) {
    const auto& address = *reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr);
    if (address.sin6_scope_id == 0) addresses.push_back({true, std::to_array(address.sin6_addr.s6_addr), 128});
  });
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

bool has_firewall_opening() { return false; }

std::set<Port> ports_to_leave_alone() { return {}; }

}  // namespace shoal::network
