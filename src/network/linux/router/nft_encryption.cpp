// Keeps traffic that must be encrypted out of the plain VXLAN link, and steers published ports' traffic into WireGuard.
//
// Routes normally ensure this. The rules cover the moments in which routes and the topology disagree. The nftables
// names `secret` and `sealed` both mean encrypted, and have nothing to do with Docker secrets.
#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"

namespace shoal::network {
namespace {

void add_encryption_chains(Ruleset& rules, NodeNumber self, Encryption encryption) {
  rules.chains["keep_secrets"] =
      expand_chain("", self,
                   {"ip saddr @secret drop", "ip daddr @secret drop",
                    "ct reply ip saddr @sealed_targets ct original ip saddr != @network_of drop"});
  if (encryption == Encryption::all) rules.chains["keep_secrets"].rules = {"drop"};
  // This chain runs after DNAT has chosen a backend, and before the route lookup.
  rules.chains["steer"] =
      expand_chain("type filter hook prerouting priority filter", self,
                   {"iifname {uplink} ct direction original meta mark set ip daddr map @sealed_targets"});
  // The mark is cleared, or the encapsulating packet would inherit it and be routed by it.
  rules.chains["enter_tunnel"] = expand_chain("type filter hook postrouting priority mangle", self,
                                              {"oifname {plain} jump keep_secrets", "oifname {tunnel} meta mark set 0",
                                               "oifname {uplink} meta mark != 0 meta mark != {outside} drop",
                                               "oifname {uplink} ip daddr {{ {nodes}, {tunnels}, {via_hub} }} drop"});
  rules.chains["enter_wireguard"] =
      expand_chain("type filter hook output priority raw", self, {"oifname {wireguard} notrack"});
}

}  // namespace

void add_encryption(Ruleset& rules, const Topology& topology, const Policy& policy) {
  // The addresses on encrypted networks.
  rules.sets["secret"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // The addresses whose published ports are encrypted, with the mark that routes to each.
  rules.sets["sealed_targets"] = {Ruleset::Set::Kind::map, "type ipv4_addr : mark"};
  // The addresses inside WireGuard from which VXLAN is accepted.
  rules.sets["sealed_peers"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  add_encryption_chains(rules, own_number(topology), topology.settings.encryption);
  for (const auto& [address, member] : policy.members) {
    if (member.is_encrypted) rules.sets["secret"].add(to_string(address));
    if (member.encrypted_port_route)
      rules.sets["sealed_targets"].add(to_string(address), std::to_string(*member.encrypted_port_route));
  }
  for (const Peer* peer : remote_peers(topology)) {
    if (peer->fenced) continue;
    rules.sets["sealed_peers"].add(to_string(tunnel_address(peer->number)));
    rules.sets["sealed_peers"].add(to_string(hub_address(peer->number)));
  }
}

}  // namespace shoal::network
