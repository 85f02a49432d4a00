#include "network/relay/host_aliases.hpp"

#include <algorithm>

namespace shoal::network {

HostState sync_host_aliases(const NatAddressMap& address_map) {
  HostState host{.name_servers = host_name_servers(), .ports_to_leave_alone = ports_to_leave_alone()};
  std::set<Ipv4> missing;
  for (const auto& [key, alias] : address_map.aliases.assigned) missing.insert(alias);
  if (const Ipv4 name_server = name_server_of(address_map.subnet); aliases_of(address_map.subnet).contains(name_server))
    missing.insert(name_server);
  const auto note = [&host](Result<> changed) {
    if (host.aliases) host.aliases = std::move(changed);
  };
  const std::vector<HostAddress> addresses = host_addresses();
  const auto gateway = std::ranges::find(addresses, gateway_of(address_map.subnet),
                                         [](const HostAddress& at) { return at.address.address; });
  host.has_network = gateway != addresses.end();
  const std::uint32_t adapter = host.has_network ? gateway->adapter_index : 0;
  for (const auto& [name, index, held] : addresses) {
    if (!address_map.subnet.contains(held.address)) {
      host.own_addresses.insert(held.address);
    } else if (index != adapter) {
      host.overlap = held.address;
    } else if (aliases_of(address_map.subnet).contains(held.address) && missing.erase(held.address) == 0) {
      note(remove_alias(index, held.address));
    }
  }
  if (!host.has_network) return host;
  for (const Ipv4 alias : missing) note(add_alias(adapter, {alias, address_map.subnet.prefix}));
  return host;
}

NetworkInfo network_info_outside(Cidr subnet) {
  NetworkInfo network_info{.is_relay_node = true};
  for (const auto& [adapter, index, held] : host_addresses()) {
    if (subnet.contains(held.address)) continue;
    network_info.addresses.push_back(held.address);
    network_info.ranges.push_back(held.subnet());
  }
  return sanitize_network_info(std::move(network_info));
}

}  // namespace shoal::network
