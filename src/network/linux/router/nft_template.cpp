#include "network/linux/router/nft_template.hpp"

namespace shoal::network {

std::vector<std::string> expand_rules(NodeNumber self, std::initializer_list<std::string_view> rules) {
  std::vector<std::string> written;
  const std::string tasks = fmt::format("\"{}*\"", task_link_prefix);
  const std::string wireguard = fmt::format("\"{}\"", wireguard_link);
  for (const std::string_view rule : rules) {
    written.push_back(fmt::format(
        fmt::runtime(rule), fmt::arg("uplink", uplink), fmt::arg("tunnel", "\"vx*\""), fmt::arg("plain", tunnel_link),
        fmt::arg("encrypted", encrypted_link), fmt::arg("wireguard", wireguard),
        fmt::arg("inner_vxlan", inner_vxlan_port), fmt::arg("inner_probes", inner_probe_port), fmt::arg("tasks", tasks),
        fmt::arg("host", host_address), fmt::arg("router", router_address), fmt::arg("resolver", resolver_address),
        fmt::arg("nodes", node_addresses), fmt::arg("tunnels", tunnel_addresses), fmt::arg("via_hub", hub_addresses),
        fmt::arg("tproxy_port", tproxy_port), fmt::arg("alias", public_alias),
        fmt::arg("alias_group", alias_route_group), fmt::arg("private", private_ranges),
        fmt::arg("outside", outside_mark), fmt::arg("max_raised_ttl", max_raised_ttl),
        fmt::arg("task_mac_prefix", address_mac_prefix), fmt::arg("self", node_address(self))));
  }
  return written;
}

Ruleset::Chain expand_chain(std::string hook, NodeNumber self, std::initializer_list<std::string_view> rules) {
  return {std::move(hook), expand_rules(self, rules)};
}

}  // namespace shoal::network
