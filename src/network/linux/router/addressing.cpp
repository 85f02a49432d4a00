#include "network/linux/router/addressing.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/validate/network_options.hpp"

namespace shoal::network {
namespace {

Mac derive_mac(std::uint8_t kind, Ipv4 address) {
  constexpr std::uint8_t locally_administered = 0x02;
  const auto byte = [&](int shift) { return static_cast<std::uint8_t>(address.bits >> shift); };
  return {{locally_administered, kind, byte(24), byte(16), byte(8), byte(0)}};
}

}  // namespace

std::string to_string(const Mac& mac) {
  const auto& [a, b, c, d, e, f] = mac.bytes;
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", a, b, c, d, e, f);
}

Mac mac_of(Ipv4 address) { return derive_mac(address_mac_prefix & 0xff, address); }

Mac mac_facing(Ipv4 task) { return derive_mac(0x53, task); }

Mac switch_mac(NodeNumber number) { return derive_mac(0x4c, node_address(number)); }

Ipv4 address_in(const Mac& mac) { return Ipv4::of(mac.bytes[2], mac.bytes[3], mac.bytes[4], mac.bytes[5]); }

NodeNumber own_number(const Topology& topology) {
  const Peer* self = find_in(topology.peers, topology.settings.self);
  return self != nullptr ? self->number : 0;
}

std::vector<const Peer*> remote_peers(const Topology& topology) {
  std::vector<const Peer*> peers;
  for (const auto& [id, peer] : topology.peers) {
    if (id != topology.settings.self && !peer->is_relay_node && node_addresses.contains(node_address(peer->number)))
      peers.push_back(peer.get());
  }
  return peers;
}

std::uint32_t task_mtu(const Network& network) {
  const auto option = network.spec.options.find(std::string{mtu_option});
  const auto asked = option != network.spec.options.end() ? parse_integer<std::uint16_t>(option->second) : std::nullopt;
  const std::uint32_t wire = asked.value_or(0) == 0 ? ethernet_mtu : std::max<std::uint32_t>(*asked, min_network_mtu);
  if (!is_encrypted(network)) return wire - vxlan_overhead;
  return wireguard_payload_mtu(wire) - vxlan_overhead;
}

std::uint32_t tunnel_mtu(const Topology& topology) {
  std::uint32_t largest = 0;
  for (const auto& [id, network] : topology.networks) {
    if (is_overlay(*network)) largest = std::max(largest, task_mtu(*network));
  }
  return largest != 0 ? largest : ethernet_mtu - vxlan_overhead;
}

bool is_engine_bridge(std::string_view name) {
  constexpr std::string_view prefix = "br-";
  constexpr std::size_t id_digits = 12;
  if (name == "docker0" || name == "docker_gwbridge") return true;
  return name.starts_with(prefix) && name.size() == prefix.size() + id_digits &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string_view::npos;
}

}  // namespace shoal::network
