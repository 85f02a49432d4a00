// Sends replies back through the node that the request came from, which lets a task see its client's real address.
//
// A connection's conntrack mark records that node. Replies copy it to the packet's mark, for which route_plan.cpp has
// a policy routing rule. Every request packet renews the mark, because the path may change.
//
// The conntrack mark `outside_mark` is the exception: it routes a connection's requests, and not its replies.
//
// A forwarder may call a VIP from an address that no router knows. The connection is tracked with that address, but
// filtered and sent on with the forwarder's own. Its conntrack mark is the `forwarder_mark`.
#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"

namespace shoal::network {

void add_reply_routing(Ruleset& rules, const Topology& topology) {
  // The mark that leads to each peer router, by its MAC address.
  rules.sets["node_of"] = {Ruleset::Set::Kind::map, "type ether_addr : mark"};
  // The same, for the encrypted route.
  rules.sets["sealed_node_of"] = {Ruleset::Set::Kind::map, "type ether_addr : mark"};
  // The address of each local forwarder, by its mark.
  rules.sets["forwarder_of"] = {Ruleset::Set::Kind::map, "type mark : ipv4_addr"};
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!endpoint->may_forward || !is_local(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces) {
      const Ipv4 address = interface.address.address;
      rules.sets["forwarder_of"].add(std::to_string(forwarder_mark(address)), to_string(address));
    }
  }
  for (const Peer* peer : remote_peers(topology)) {
    const std::string mac = to_string(mac_of(node_address(peer->number)));
    rules.sets["node_of"].add(mac, std::to_string(default_mark(peer->number)));
    rules.sets["sealed_node_of"].add(mac, std::to_string(encrypted_mark(peer->number)));
  }

  const NodeNumber self = own_number(topology);
  constexpr std::string_view mark_reply = "ct direction reply ct mark != {outside} meta mark set ct mark";
  rules.chains["mark_replies"] =
      expand_chain("type filter hook prerouting priority mangle", self,
                   {"iifname {plain} jump keep_secrets",
                    "ip saddr set meta mark map @forwarder_of ct mark set meta mark meta mark set 0",
                    "iifname {plain} ct direction original ct mark set ether saddr map @node_of",
                    "iifname {encrypted} ct direction original ct mark set ether saddr map @sealed_node_of",
                    "ct mark {outside} ct direction original meta mark set ct mark", mark_reply});
  rules.chains["mark_errors"] = expand_chain("type route hook output priority mangle", self, {mark_reply});

  // An ICMP "fragmentation needed" must come from an address that the task accepts on that interface.
  rules.chains["sign_errors"] =
      expand_chain("type filter hook output priority filter", self,
                   {"oifname {tasks} icmp type destination-unreachable icmp code frag-needed ip "
                    "saddr set ip daddr map @gateway_of"});
}

}  // namespace shoal::network
