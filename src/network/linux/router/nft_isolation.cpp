// Network isolation: a task may reach tasks on its own networks, and the outside unless all its networks are internal.
// Everyone else may reach only published ports.
//
// To test whether two addresses share a network, a rule puts the source's network number in the packet's mark, looks
// up the destination with that number in `members`, and clears the mark again.
#include <algorithm>

#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"

namespace shoal::network {
namespace {

void declare_isolation_sets(Ruleset& rules) {
  // Each task's address, with the number of its network.
  rules.sets["network_of"] = {Ruleset::Set::Kind::map, "type ipv4_addr : mark"};
  // The same pairs as a set, for the tasks that their network may reach.
  rules.sets["members"] = {Ruleset::Set::Kind::set, "type ipv4_addr . mark"};
  // The conntrack zone of each peer router, by its MAC address.
  rules.sets["zone_of"] = {Ruleset::Set::Kind::map, "typeof ether saddr : ct zone"};
  // The ports of local tasks that their services publish.
  rules.sets["published"] = {Ruleset::Set::Kind::set, "type ipv4_addr . inet_proto . inet_service"};
  // The local tasks that have egress.
  rules.sets["may_leave"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // The address at which this router answers other routers' pings.
  rules.sets["probe_address"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
}

// The router must not count as a hop, so a low TTL is raised by one before forwarding lowers it. nftables cannot add to
// a field, so each value has a rule. They go from high to low, or a raised TTL would match the next rule too.
void add_ttl_chain(Ruleset& rules) {
  std::vector<std::string>& chain = rules.chains["raise_ttl"].rules;
  chain.reserve(max_raised_ttl);
  for (int ttl = max_raised_ttl; ttl > 0; --ttl) chain.push_back(fmt::format("ip ttl {} ip ttl set {}", ttl, ttl + 1));
}

// Chains end in a `drop` rule, because a drop policy would not take effect atomically with the transaction.
void add_filter_chains(Ruleset& rules, NodeNumber self, bool is_hub) {
  rules.chains["screen"] = expand_chain(
      "type filter hook prerouting priority raw", self,
      {"iifname {uplink} ip daddr != {router} drop",  //
       "iifname {wireguard} notrack", "ip ttl <= {max_raised_ttl} jump raise_ttl",
       // A forwarder chooses its source addresses, and must not match other tasks' connections. No node has this zone.
       "meta mark @forwarder_of ct original zone set 65535",
       // A client may use one source port through two nodes at once. With a zone for each, the second is remapped.
       "iifname {tunnel} ip saddr != @network_of ct original zone set ether saddr map @zone_of"});

  rules.chains["refuse"] = expand_chain(
      "", self,
      {"ct mark @forwarder_of ip saddr set ct original ip saddr", "meta l4proto tcp reject with tcp reset", "reject"});

  rules.chains["input"] =
      expand_chain("type filter hook input priority filter", self,
                   {"iifname {tasks} ip daddr {resolver} meta l4proto {{ tcp, udp }} th dport 53 accept",
                    "iifname {wireguard} udp dport {inner_vxlan} ip saddr @sealed_peers accept",
                    "iifname {wireguard} udp dport {inner_probes} accept",
                    "iifname {tunnel} ip saddr {nodes} ip daddr @probe_address icmp type echo-request accept",
                    "icmp type echo-reply ct state established accept",
                    "iifname {uplink} ct state new goto refuse",  // A published port without backends.
                    "drop"});

  rules.chains["leave"] = expand_chain(
      "", self,
      {"iifname {uplink} drop",  // The chosen backend has no route.
       "meta mark != {outside} ip daddr @idle_vips goto refuse",
       // An address of the task's own network that nobody holds.
       "ip saddr . ip daddr @own_subnets reject with icmp type host-unreachable",
       // The task's next hop is not the gateway, but an address that cannot forward: it must not be bypassed.
       "iifname {tasks} @ll,0,16 {task_mac_prefix} ct direction original drop",  //
       "ct state established,related accept",                                    //
       "iifname {tasks} ct state new ip saddr @may_leave accept",
       "iifname {tasks} ct state new reject with icmp type net-unreachable",  //
       "drop"});

  rules.chains["forward"] = expand_chain(
      "type filter hook forward priority filter", self,
      {is_hub ? "iifname {wireguard} oifname {wireguard} accept" : "iifname {wireguard} drop",
       "iifname {uplink} ct direction original ip saddr @network_of drop",
       "tcp flags syn tcp option maxseg size set rt mtu",  //
       "ip ttl 254 ip ttl set 255",                        // For protocols that insist on 255 from a neighbour.
       "oifname {uplink} goto leave", "ct state established,related meta mark set 0 accept", "ct state invalid drop",
       "iifname {tunnel} oifname {tunnel} drop", "iifname {uplink} ct status dnat accept",
       "iifname {tunnel} ip daddr . meta l4proto . th dport @published accept",
       "meta mark set ip saddr map @network_of ip daddr . meta mark @members meta mark set 0 accept", "drop"});
}

void add_members(Ruleset& rules, const Policy& policy) {
  for (const auto& [address, member] : policy.members) {
    rules.sets["network_of"].add(to_string(address), std::to_string(member.network));
    if (member.is_open_to_network) rules.sets["members"].add(fmt::format("{} . {}", address, member.network));
    for (const Port port : member.published)
      rules.sets["published"].add(fmt::format("{} . {} . {}", address, port.protocol, port.number));
  }
}

// After a reboot or an engine shutdown, other nodes still think that this node's tasks are running. The router then
// stops answering their pings, so that they stop using those tasks as backends.
bool has_lost_all_tasks(const Topology& topology, const KernelState& kernel_state) {
  const auto is_linked = [&](const Interface& interface) {
    return !kernel_state.unlinked.contains(interface.address.address);
  };
  return !kernel_state.unlinked.empty() && std::ranges::none_of(topology.endpoints, [&](const auto& entry) {
    const Endpoint& endpoint = *entry.second;
    return is_local_backend(endpoint, topology) && std::ranges::any_of(endpoint.interfaces, is_linked);
  });
}

}  // namespace

void add_isolation(Ruleset& rules, const Topology& topology, const KernelState& kernel_state, const Policy& policy) {
  const NodeNumber self = own_number(topology);
  declare_isolation_sets(rules);
  add_filter_chains(rules, self, topology.settings.self == topology.settings.hub);
  add_ttl_chain(rules);
  add_members(rules, policy);
  for (const Peer* peer : remote_peers(topology))
    rules.sets["zone_of"].add(to_string(mac_of(node_address(peer->number))), std::to_string(peer->number));
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!endpoint->has_egress || !is_local(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces)
      rules.sets["may_leave"].add(to_string(interface.address.address));
  }
  if (!has_lost_all_tasks(topology, kernel_state)) rules.sets["probe_address"].add(to_string(node_address(self)));
}

}  // namespace shoal::network
