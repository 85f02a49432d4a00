// Source NAT in the router. A task normally sees its client's real address. The source is rewritten only for egress,
// where the service asks for it, or where the task's reply would otherwise not come back through the router.
#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"

namespace shoal::network {
namespace {

// All of these hold local tasks only.
void declare_source_nat_sets(Ruleset& rules) {
  // The gateway of each address's subnet.
  rules.sets["gateway_of"] = {Ruleset::Set::Kind::map, "type ipv4_addr : ipv4_addr"};
  // Each address, with the subnets of its network.
  rules.sets["own_subnets"] = {Ruleset::Set::Kind::ranges, "type ipv4_addr . ipv4_addr"};
  // Each address paired with itself, to detect hairpin connections.
  rules.sets["itself"] = {Ruleset::Set::Kind::set, "type ipv4_addr . ipv4_addr"};
  // The tasks that see the gateway in place of an external client.
  rules.sets["source_nat"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // Those of them for which a client with a public address must still appear to have one.
  rules.sets["keeps_clients_public"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // The addresses on a network that has replaced another, or is being replaced.
  rules.sets["in_wider_realm"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
}

void add_source_nat_chains(Ruleset& rules, NodeNumber self) {
  // A task usually has no route to the subnets of the other networks in its group.
  rules.chains["cross_subnets"] =
      expand_chain("", self, {"ip daddr . ip saddr != @own_subnets snat to ip daddr map @gateway_of"});
  // For a client that may be on the internet. Where the task has no other way to answer it, it appears as the gateway.
  rules.chains["hide_public_client"] = expand_chain(
      "", self,
      {"ip daddr != @source_nat snat to {alias}",
       "ip daddr @keeps_clients_public oifgroup {alias_group} snat to {alias}", "snat to ip daddr map @gateway_of"});
  rules.chains["rewrite_source"] =
      expand_chain("type nat hook postrouting priority srcnat", self,
                   {"oifname {uplink} snat to {router}",
                    // Every host has the same address on its uplink, so beyond this node it needs one of its own.
                    "oifname {tunnel} ip saddr {host} snat to {self}",
                    // The TproxyGateway connects from this address for clients that came in through a relay node.
                    "oifname {tasks} ip saddr {self} goto hide_public_client",
                    // For a client on a node's loopback, the task sees its gateway, which it can always reach.
                    "ip saddr {{ {host}, {nodes} }} snat to ip daddr map @gateway_of",
                    "ip daddr @source_nat ip saddr != @network_of ip saddr != {{ {private} }} goto hide_public_client",
                    "ip daddr @source_nat ip saddr != @network_of snat to ip daddr map @gateway_of",
                    "ip daddr @in_wider_realm ip saddr @network_of jump cross_subnets",
                    // Hairpin: a task that is balanced to itself would otherwise reply to itself directly.
                    "ip saddr . ip daddr @itself snat to ct original ip daddr",
                    // A forwarder has called a VIP from an address that is not its own. See nft_reply_routing.cpp.
                    "snat to ct mark map @forwarder_of"});
}

void add_local_interface(Ruleset& rules, const Interface& interface, const Network* network) {
  const Ipv4 address = interface.address.address;
  rules.sets["itself"].add(fmt::format("{0} . {0}", address));
  rules.sets["own_subnets"].add(fmt::format("{} . {}", address, interface.address.subnet()));
  if (network == nullptr) return;
  for (const IpamRange& range : network->ranges) {
    if (!range.subnet) continue;
    if (!range.subnet->overlaps(interface.address)) {
      rules.sets["own_subnets"].add(fmt::format("{} . {}", address, range.subnet->subnet()));
    } else if (range.gateway) {
      rules.sets["gateway_of"].add(to_string(address), to_string(*range.gateway));
    }
  }
}

}  // namespace

void add_source_nat(Ruleset& rules, const Topology& topology, const Policy& policy) {
  declare_source_nat_sets(rules);
  add_source_nat_chains(rules, own_number(topology));
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!is_local(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces)
      add_local_interface(rules, interface, find_in(topology.networks, interface.network));
  }
  for (const auto& [address, member] : policy.members) {
    if (member.is_in_wider_group) rules.sets["in_wider_realm"].add(to_string(address));
    if (member.client_address != ClientAddress::own) rules.sets["source_nat"].add(to_string(address));
    if (member.client_address == ClientAddress::gateway_or_public_alias)
      rules.sets["keeps_clients_public"].add(to_string(address));
  }
}

}  // namespace shoal::network
