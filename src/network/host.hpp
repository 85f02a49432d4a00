// The host's addresses, name servers and firewall, implemented once for each operating system. Every call blocks.
#pragma once

#include "base/ip_range.hpp"
#include "network/dns/host_config.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

struct HostAddress {
  std::string adapter;
  std::uint32_t adapter_index = 0;
  Cidr address;
};

// IPv4 only, and of adapters that are switched on.
std::vector<HostAddress> host_addresses();

// Those that can be bound without a zone. Linux only.
std::vector<IpRange> host_ipv6_addresses();

// The ports that a program holds on all addresses, where the system would still let one address of them be bound.
// Windows does, and the more specific socket then gets the traffic. Linux refuses, so there this is empty.
std::set<Port> ports_to_leave_alone();

// An address for the host to listen at. It is never chosen as a source, and does not survive a reboot.
[[nodiscard]] Result<> add_alias(std::uint32_t adapter_index, Cidr address);
[[nodiscard]] Result<> remove_alias(std::uint32_t adapter_index, Ipv4 address);

dns::HostConfig host_name_servers();

// Makes the firewall let connections reach this program, or no longer. On Linux that is left to the administrator.
[[nodiscard]] Result<> set_firewall_opening(bool is_open);
bool has_firewall_opening();

}  // namespace shoal::network
