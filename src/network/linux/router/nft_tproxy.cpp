// Diverts flows for the tasks of relay nodes to the daemon's TproxyGateway.
#include <algorithm>

#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"
#include "network/relay/flow_policy.hpp"

namespace shoal::network {
namespace {

void add_tproxy_rules(Ruleset& rules, NodeNumber self) {
  // The final `drop` keeps flows from reaching the router's own sockets while the daemon is down.
  const auto diverted = expand_rules(
      self, {"ip daddr != @on_relay_nodes accept", "ct direction reply accept", "meta mark {outside} accept",
             "meta l4proto {{ tcp, udp }} tproxy to {resolver}:{tproxy_port} meta mark set 0 accept", "drop"});
  std::ranges::copy(diverted, std::back_inserter(rules.chains["steer"].rules));
  const auto accepted =
      expand_rules(self, {"iifname {tasks} ct direction reply accept",
                          "iifname {uplink} ip saddr != @network_of ip daddr @on_relay_nodes ct status dnat accept",
                          "iifname {tasks} ip daddr @on_relay_nodes meta mark set ip saddr map @network_of ip "
                          "daddr . meta mark @members meta mark set 0 accept"});
  std::vector<std::string>& input = rules.chains["input"].rules;
  input.insert(input.begin(), accepted.begin(), accepted.end());
}

}  // namespace

void add_tproxy(Ruleset& rules, const Topology& topology, const Policy& policy) {
  // The addresses of the tasks of relay nodes.
  rules.sets["on_relay_nodes"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // Other clusters get no rules, so that their kernels do not need tproxy.
  if (!has_relay_nodes(topology)) return;
  add_tproxy_rules(rules, own_number(topology));
  for (const auto& [address, member] : policy.members) {
    if (member.is_on_relay_node) rules.sets["on_relay_nodes"].add(to_string(address));
  }
}

}  // namespace shoal::network
