// The nftables rules in the host's namespace: DNAT of published ports to the router, masquerading of its traffic,
// filtering of the VXLAN port, and diversion of path probes to the daemon.
#include "base/text.hpp"
#include "network/linux/router/addressing.hpp"
#include "network/linux/router/nft_plan.hpp"
#include "network/paths/probe.hpp"

namespace shoal::network {
namespace {

using Kind = Ruleset::Set::Kind;

// The subnets of all the tasks that the router knows, without those that lie inside another.
std::vector<Cidr> overlay_subnets(const Topology& topology) {
  std::set<Cidr> all;
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) all.insert(interface.address.subnet());
  }
  return outermost({all.begin(), all.end()});
}

std::string is_probe() { return fmt::format("@th,64,32 {:#x}", probe_magic); }

// The kernel's VXLAN and WireGuard sockets hold the two ports, so probes are diverted to the daemon's port. That
// happens after the host's firewall, so that probes are filtered like real traffic.
void add_probe_chains(Ruleset& rules, std::uint16_t listener) {
  auto& inbound = rules.chains["divert_probes"] = {"type filter hook input priority 100"};
  auto& outbound = rules.chains["disguise_probes"] = {"type filter hook output priority raw"};
  if (listener == 0) return;
  // Drop probes sent straight to the listener's port: a reply would verify a port that carries no traffic.
  inbound.rules = {fmt::format("udp dport {} {} drop", listener, is_probe()),
                   fmt::format("udp dport @tunnel_port {} udp dport set {}", is_probe(), listener),
                   fmt::format("udp dport {} {} udp dport set {}", wireguard_port, is_probe(), listener)};
  outbound.rules = {fmt::format("udp sport {} {} udp sport set {}", listener, is_probe(), wireguard_port)};
}

// A WireGuard message starts with its type, from 1 to 4, and three zeros.
void divert_wireguard(Ruleset& rules) {
  rules.chains["divert_probes"].rules.push_back(
      fmt::format("udp dport {} @th,64,32 {{ 0x01000000, 0x02000000, 0x03000000, 0x04000000 }} udp dport set {}",
                  wireguard_port, wireguard_port_beside_swarm));
  rules.chains["disguise_probes"].rules.push_back(
      fmt::format("udp sport {} udp sport set {}", wireguard_port_beside_swarm, wireguard_port));
}

void add_nat_chains(Ruleset& rules) {
  // Loopback cannot be routed elsewhere, so its clients reach the held socket.
  const std::string publish = fmt::format(
      "meta l4proto . th dport @ports ip daddr != 127.0.0.0/8 fib daddr type local dnat to {}", router_address);
  // The engine's chains have -100, and during an import still lead the same ports to Swarm's ingress network.
  const std::string restrict =
      "meta l4proto . th dport @restricted_ports ip daddr != 127.0.0.0/8 fib daddr type local jump publish_restricted";
  rules.chains["publish"] = {"type nat hook prerouting priority -110", {restrict, publish}};
  // HeldPorts proxies external clients to `public_entry_address`, so they can be told from clients on loopback.
  rules.chains["publish_locally"] = {
      "type nat hook output priority -110",
      {restrict, publish, fmt::format("ip daddr {} dnat to {}", public_entry_address, router_address)}};
  rules.chains["rewrite_source"] = {
      "type nat hook postrouting priority 100",
      {fmt::format("ip saddr {} masquerade", router_address),
       fmt::format("oifname {} ct original ip daddr {} snat to {}", host_link, public_entry_address, public_alias),
       // Rewrite clients whose address is in an overlay subnet, or the task would look for them on its own network.
       fmt::format("oifname {} ip saddr @overlay_subnets ip saddr {{ {} }} masquerade", host_link, private_ranges),
       fmt::format("oifname {} ip saddr @overlay_subnets snat to {}", host_link, public_alias)}};
}

// Nothing if the list restricts, and has no IPv4 range.
std::optional<std::string> match_ipv4(std::string_view field, const std::vector<IpRange>& ranges) {
  if (ranges.empty()) return "";
  std::vector<Cidr> ipv4;
  for (const IpRange& range : ranges) {
    if (const auto cidr = range.as_ipv4()) ipv4.push_back(*cidr);
  }
  if (ipv4.empty()) return std::nullopt;
  std::vector<std::string> texts;
  for (const Cidr range : outermost(std::move(ipv4))) texts.push_back(to_string(range));
  return fmt::format(" {} {{ {} }}", field, join(texts, ", "));
}

// A packet for another address goes on untranslated, so another service or program may have the port there.
void add_restricted_port(Ruleset& rules, Port entry, const Restriction& restriction) {
  const auto addresses = match_ipv4("ip daddr", restriction.access.addresses);
  if (!addresses) return;
  rules.sets["restricted_ports"].add(fmt::format("{} . {}", entry.protocol, restriction.published));
  const std::string port = fmt::format("{} dport {}{}", entry.protocol, restriction.published, *addresses);
  std::vector<std::string>& chain = rules.chains["publish_restricted"].rules;
  if (const auto clients = match_ipv4("ip saddr", restriction.access.clients))
    chain.push_back(fmt::format("{}{} dnat to {}:{}", port, *clients, router_address, entry.number));
  if (!restriction.access.clients.empty()) chain.push_back(port + " drop");
}

void add_published_ports(Ruleset& rules, const Topology& topology, std::set<Port> held_ports) {
  rules.chains["publish_restricted"] = {};
  rules.sets["restricted_ports"] = {Kind::set, "type inet_proto . inet_service"};
  if (has_restricted_ports(topology)) {
    for (const auto& [entry, publication] : publications(topology)) {
      if (publication.restriction && held_ports.erase(entry) > 0)
        add_restricted_port(rules, entry, *publication.restriction);
    }
  }
  rules.sets.merge(host_port_set(held_ports).sets);
}

// A VXLAN packet can claim to be from any task, and one that a container sends would leave with this node's address.
void add_filter_chains(Ruleset& rules) {
  rules.chains["input"] = {
      "type filter hook input priority filter",
      {"udp dport @tunnel_port iifname @container_links drop",
       fmt::format("udp dport @tunnel_port {} accept", is_probe()), "udp dport @tunnel_port ip saddr != @peers drop"}};
  rules.chains["forward"] = {
      "type filter hook forward priority filter",
      {"udp dport @data_path_port iifname @container_links oifname != @container_links drop",
       // A bridge may have any name. A node may also be the gateway of others.
       fmt::format("udp dport @data_path_port {} accept", is_probe()),
       "udp dport @data_path_port ip daddr @peers ip saddr != @peers drop",
       // The router's entry ports are open only to the clients that `publish` has sent there.
       fmt::format("oifname {} ct state new ct status ! dnat drop", host_link),
       // As from any other network of the engine's, its containers are reached only at their published ports.
       fmt::format("iifname {} oifname @container_links ct state new ct status ! dnat drop", host_link),
       // That holds from the moment that a bridge is made, before the engine has said whose it is.
       fmt::format("iifname {} meta oifkind \"bridge\" oifname != @host_bridges ct state new ct status ! dnat drop",
                   host_link)}};
}

}  // namespace

Ruleset host_port_set(const std::set<Port>& held_ports) {
  Ruleset rules;
  auto& ports = rules.sets["ports"] = {Kind::set, "type inet_proto . inet_service"};
  for (const Port port : held_ports) ports.add(fmt::format("{} . {}", port.protocol, port.number));
  return rules;
}

Ruleset host_subnet_set(const Topology& topology) {
  Ruleset rules;
  auto& subnets = rules.sets["overlay_subnets"] = {Kind::ranges, "type ipv4_addr"};
  for (const Cidr subnet : overlay_subnets(topology)) subnets.add(to_string(subnet));
  return rules;
}

Ruleset host_rules(const Topology& topology, const KernelState& kernel_state) {
  Ruleset rules;
  add_nat_chains(rules);
  add_filter_chains(rules);
  add_probe_chains(rules, kernel_state.probe_port);
  if (topology.settings.is_beside_swarm) divert_wireguard(rules);
  const auto declare = [&](const char* name, Kind kind, const char* type) -> Ruleset::Set& {
    return rules.sets[name] = {kind, type};
  };

  add_published_ports(rules, topology, kernel_state.held_ports);
  rules.sets.merge(host_subnet_set(topology).sets);

  auto& peers = declare("peers", Kind::set, "type ipv4_addr");
  for (const Peer* peer : remote_peers(topology)) {
    if (peer->fenced) continue;
    for (const Ipv4 source : path_to(peer->id, topology).sources) peers.add(to_string(source));
  }

  // Swarm shares the VXLAN port, and its traffic must pass before any path has been proven.
  if (topology.settings.is_beside_swarm) rules.chains["input"].rules.clear();

  auto& links = declare("container_links", Kind::set, "type ifname");
  links.add(fmt::format("\"{}\"", host_link));
  for (const std::string& bridge : kernel_state.engine_bridges) links.add(fmt::format("\"{}\"", bridge));
  auto& host_bridges = declare("host_bridges", Kind::set, "type ifname");
  for (const std::string& bridge : kernel_state.host_bridges) host_bridges.add(fmt::format("\"{}\"", bridge));

  const std::string data_path_port = std::to_string(topology.settings.data_path_port);
  declare("data_path_port", Kind::set, "type inet_service").add(data_path_port);
  // Left empty if another program holds the port on this node, so that its traffic is not filtered.
  auto& tunnel_port = declare("tunnel_port", Kind::set, "type inet_service");
  if (kernel_state.has_tunnel) tunnel_port.add(data_path_port);
  return rules;
}

}  // namespace shoal::network
