#include <algorithm>
#include <functional>

#include "network/linux/router/addressing.hpp"
#include "network/linux/router/nft_plan.hpp"
#include "network/linux/router/wireguard_config.hpp"
#include "network/relay/flow_policy.hpp"

namespace shoal::network {
namespace {

using Kind = Ruleset::Set::Kind;

void declare_sets(Ruleset& rules) {
  const auto declare = [&](const char* name, Kind kind, const char* type) { rules.sets[name] = {kind, type}; };
  // Every task's address, with the number of its network.
  declare("network_of", Kind::map, "type ipv4_addr : mark");
  declare("members", Kind::set, "type ipv4_addr . mark");
  declare("idle_vips", Kind::set, "type ipv4_addr");
  // Every retired address that is forwarded, with the number of its service.
  declare("forwarded", Kind::set, "type ipv4_addr . mark");
  declare("node_of", Kind::map, "type ether_addr : mark");
  declare("sealed_node_of", Kind::map, "type ether_addr : mark");
  declare("zone_of", Kind::map, "typeof ether saddr : ct zone");
  declare("sealed_peers", Kind::set, "type ipv4_addr");
  // The addresses on encrypted networks; and those whose published ports are encrypted, with the mark that leads there.
  declare("secret", Kind::set, "type ipv4_addr");
  declare("sealed_targets", Kind::map, "type ipv4_addr : mark");
  declare("probe_address", Kind::set, "type ipv4_addr");
  declare("on_relay_nodes", Kind::set, "type ipv4_addr");
  // The rest hold local tasks only.
  declare("published", Kind::set, "type ipv4_addr . inet_proto . inet_service");
  declare("may_leave", Kind::set, "type ipv4_addr");
  declare("own_subnets", Kind::ranges, "type ipv4_addr . ipv4_addr");
  declare("itself", Kind::set, "type ipv4_addr . ipv4_addr");
  declare("gateway_of", Kind::map, "type ipv4_addr : ipv4_addr");
  declare("guest_resolvers", Kind::set, "type ipv4_addr . ipv4_addr");
  declare("source_nat", Kind::set, "type ipv4_addr");
  declare("keeps_clients_public", Kind::set, "type ipv4_addr");
  declare("service_of", Kind::map, "type ipv4_addr : mark");
  declare("in_wider_realm", Kind::set, "type ipv4_addr");
}

// Writes the layout's names and addresses into rules.
std::vector<std::string> fill_in(NodeNumber self, std::initializer_list<std::string_view> rules) {
  std::vector<std::string> written;
  const std::string tasks = fmt::format("\"{}*\"", task_link_prefix);
  const std::string wireguard = fmt::format("\"{}\"", wireguard_link);
  for (const std::string_view rule : rules) {
    written.push_back(fmt::format(
        fmt::runtime(rule), fmt::arg("uplink", uplink), fmt::arg("tunnel", "\"vx*\""), fmt::arg("plain", tunnel_link),
        fmt::arg("sealed", encrypted_link), fmt::arg("wireguard", wireguard), fmt::arg("inner_vxlan", inner_vxlan_port),
        fmt::arg("inner_probes", inner_probe_port), fmt::arg("tasks", tasks), fmt::arg("host", host_address),
        fmt::arg("router", router_address), fmt::arg("resolver", resolver_address), fmt::arg("nodes", node_addresses),
        fmt::arg("tunnels", tunnel_addresses), fmt::arg("relayed", hub_addresses), fmt::arg("stand_in", tproxy_port),
        fmt::arg("alias", public_alias), fmt::arg("alias_group", alias_route_group),
        fmt::arg("private", private_ranges), fmt::arg("self", node_address(self))));
  }
  return written;
}

Ruleset::Chain chain(std::string hook, NodeNumber self, std::initializer_list<std::string_view> rules) {
  return {std::move(hook), fill_in(self, rules)};
}

void add_routing_chains(Ruleset& rules, NodeNumber self) {
  // A connection remembers the node that it came from, and a routing rule for that mark leads its replies back there.
  // That is what lets a task see the client's own address. Any packet renews the mark, as the path may change.
  rules.chains["mark_replies"] =
      chain("type filter hook prerouting priority mangle", self,
            {"iifname {plain} jump keep_secrets",
             "iifname {plain} ct direction original ct mark set ether saddr map @node_of",
             "iifname {sealed} ct direction original ct mark set ether saddr map @sealed_node_of",
             "ct direction reply meta mark set ct mark"});
  rules.chains["mark_errors"] =
      chain("type route hook output priority mangle", self, {"ct direction reply meta mark set ct mark"});

  // "Too large for this path" must come from an address that the task accepts on that interface.
  rules.chains["sign_errors"] = chain("type filter hook output priority filter", self,
                                      {"oifname {tasks} icmp type destination-unreachable icmp code frag-needed ip "
                                       "saddr set ip daddr map @gateway_of"});

  rules.chains["balance"] = chain(
      "type nat hook prerouting priority dstnat", self,
      // A replica that dials a retired one means that very peer, and must not get another, or itself.
      {"iifname {tasks} meta mark set ip saddr map @service_of ip daddr . meta mark @forwarded meta mark set 0 accept",
       "iifname {tasks} meta mark set 0",  //
       "iifname {tasks} ip daddr vmap @vip_chains",
       "iifname {tasks} udp dport 53 ip saddr . ip daddr @guest_resolvers dnat to {resolver}",
       "iifname {tasks} tcp dport 53 ip saddr . ip daddr @guest_resolvers dnat to {resolver}",
       "iifname {uplink} tcp dport vmap @tcp_chains",  //
       "iifname {uplink} udp dport vmap @udp_chains"});

  // A task has no route to the other subnets of its realm, unless by chance.
  rules.chains["cross_subnets"] =
      chain("", self, {"ip daddr . ip saddr != @own_subnets snat to ip daddr map @gateway_of"});
  // For a client that may be on the internet. Where the task has no other way to answer it, it appears as the gateway.
  rules.chains["hide_public_client"] = chain(
      "", self,
      {"ip daddr != @source_nat snat to {alias}",
       "ip daddr @keeps_clients_public oifgroup {alias_group} snat to {alias}", "snat to ip daddr map @gateway_of"});
  rules.chains["rewrite_source"] =
      chain("type nat hook postrouting priority srcnat", self,
            {"oifname {uplink} snat to {router}",
             // Every host has the same address on its uplink, so beyond this node it needs one of its own.
             "oifname {tunnel} ip saddr {host} snat to {self}",
             // The stand-in connects from this address for whoever came in by a relay node.
             "oifname {tasks} ip saddr {self} goto hide_public_client",
             // For a client on a node's loopback, the task sees its gateway, which it can always reach.
             "ip saddr {{ {host}, {nodes} }} snat to ip daddr map @gateway_of",
             "ip daddr @source_nat ip saddr != @network_of ip saddr != {{ {private} }} goto hide_public_client",
             "ip daddr @source_nat ip saddr != @network_of snat to ip daddr map @gateway_of",
             "ip daddr @in_wider_realm ip saddr @network_of jump cross_subnets",
             // A task that drew itself from its VIP would otherwise answer itself directly.
             "ip saddr . ip daddr @itself snat to ct original ip daddr"});
}

// Routes alone would do, but they change a moment apart from each other and from the topology.
void add_sealing_chains(Ruleset& rules, NodeNumber self, Encryption encryption) {
  rules.chains["keep_secrets"] = chain("", self,
                                       {"ip saddr @secret drop", "ip daddr @secret drop",
                                        "ct reply ip saddr @sealed_targets ct original ip saddr != @network_of drop"});
  if (encryption == Encryption::all) rules.chains["keep_secrets"].rules = {"drop"};
  // It runs once a backend has been drawn, and before the route is looked up.
  rules.chains["steer"] = chain("type filter hook prerouting priority filter", self,
                                {"iifname {uplink} ct direction original meta mark set ip daddr map @sealed_targets"});
  // The packets that carry a tunnel would inherit the mark, and be routed by it.
  rules.chains["enter_tunnel"] = chain(
      "type filter hook postrouting priority mangle", self,
      {"oifname {plain} jump keep_secrets", "oifname {tunnel} meta mark set 0", "oifname {uplink} meta mark != 0 drop",
       "oifname {uplink} ip daddr {{ {nodes}, {tunnels}, {relayed} }} drop"});
  rules.chains["enter_wireguard"] =
      chain("type filter hook output priority raw", self, {"oifname {wireguard} notrack"});
}

// Chains end in `drop` instead of having it as their policy, which takes effect apart from the rest of a transaction.
void add_filter_chains(Ruleset& rules, NodeNumber self, bool is_relay) {
  rules.chains["screen"] = chain(
      "type filter hook prerouting priority raw", self,
      {"iifname {uplink} ip daddr != {router} drop",  //
       "iifname {uplink} ip saddr @network_of drop", "iifname {wireguard} notrack",
       // A client may use one source port through two nodes at once. Tracked apart, the second is given another port.
       "iifname {tunnel} ip saddr != @network_of ct original zone set ether saddr map @zone_of"});

  rules.chains["refuse"] = chain("", self, {"meta l4proto tcp reject with tcp reset", "reject"});

  rules.chains["input"] =
      chain("type filter hook input priority filter", self,
            {"iifname {tasks} ip daddr {resolver} meta l4proto {{ tcp, udp }} th dport 53 accept",
             "iifname {wireguard} udp dport {inner_vxlan} ip saddr @sealed_peers accept",
             "iifname {wireguard} udp dport {inner_probes} accept",
             "iifname {tunnel} ip saddr {nodes} ip daddr @probe_address icmp type echo-request accept",
             "icmp type echo-reply ct state established accept",
             "iifname {uplink} ct state new goto refuse",  // A published port without backends.
             "drop"});

  rules.chains["leave"] = chain(
      "", self,
      {"iifname {uplink} drop",  // Its backend has no route.
       "ip daddr @idle_vips goto refuse",
       // An address of the task's own network that nobody holds.
       "ip saddr . ip daddr @own_subnets reject with icmp type host-unreachable", "ct state established,related accept",
       "iifname {tasks} ct state new ip saddr @may_leave accept",  //
       "drop"});

  rules.chains["forward"] = chain(
      "type filter hook forward priority filter", self,
      {is_relay ? "iifname {wireguard} oifname {wireguard} accept" : "iifname {wireguard} drop",
       "tcp flags syn tcp option maxseg size set rt mtu",  //
       "oifname {uplink} goto leave", "ct state established,related meta mark set 0 accept", "ct state invalid drop",
       "iifname {tunnel} oifname {tunnel} drop", "iifname {uplink} ct status dnat accept",
       "iifname {tunnel} ip daddr . meta l4proto . th dport @published accept",
       "meta mark set ip saddr map @network_of ip daddr . meta mark @members meta mark set 0 accept", "drop"});
}

// The rules are there only in a cluster with a relay node, so that no other needs a kernel with tproxy.
void add_stand_in_rules(Ruleset& rules, NodeNumber self) {
  // Without the daemon, nothing may fall through to the router's own sockets.
  const auto diverted =
      fill_in(self, {"ip daddr != @on_relay_nodes accept", "ct direction reply accept",
                     "meta l4proto {{ tcp, udp }} tproxy to {resolver}:{stand_in} meta mark set 0 accept", "drop"});
  std::ranges::copy(diverted, std::back_inserter(rules.chains["steer"].rules));
  const auto accepted =
      fill_in(self, {"iifname {tasks} ct direction reply accept",
                     "iifname {uplink} ip daddr @on_relay_nodes ct status dnat accept",
                     "iifname {tasks} ip daddr @on_relay_nodes meta mark set ip saddr map @network_of ip "
                     "daddr . meta mark @members meta mark set 0 accept"});
  std::vector<std::string>& input = rules.chains["input"].rules;
  input.insert(input.begin(), accepted.begin(), accepted.end());
}

// Numbers the networks. A number depends on the ID alone unless two collide, so others' coming and going leaves it be.
class NetworkNumbers {
 public:
  std::uint32_t of(const NetworkId& network) {
    const auto [entry, is_new] = numbers_.try_emplace(network, std::hash<std::string>{}(to_string(network)));
    while (is_new && !taken_.insert(entry->second).second) ++entry->second;
    return entry->second;
  }

 private:
  std::map<NetworkId, std::uint32_t> numbers_;
  std::set<std::uint32_t> taken_;
};

// From the name, so that a service and its predecessors count as one. A collision only costs a caller the forwarding.
std::uint32_t service_number(const LoadBalancer& load_balancer) {
  return static_cast<std::uint32_t>(std::hash<std::string>{}(load_balancer.name));
}

void add_members(Ruleset& rules, const Topology& topology) {
  NetworkNumbers numbers;
  for (const auto& [id, network] : topology.networks) numbers.of(realm_of(*network));  // Whatever endpoints there are.
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      const std::uint32_t number = numbers.of(realm_of(interface.network, topology.networks));
      rules.sets["network_of"].add(to_string(interface.address.address), std::to_string(number));
      rules.sets["members"].add(fmt::format("{} . {}", interface.address.address, number));
      if (is_on_relay_node(*endpoint, topology)) rules.sets["on_relay_nodes"].add(to_string(interface.address.address));
      if (interface.encrypted) rules.sets["secret"].add(to_string(interface.address.address));
    }
  }
}

// Published or not: connections outlast the port that they came by.
void add_sealed_targets(Ruleset& rules, const Topology& topology) {
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Interface* primary = primary_interface(*endpoint);
    const Peer* peer = find_in(topology.peers, endpoint->node);
    if (!primary || !peer || !encrypts_published_ports(*endpoint, topology)) continue;
    const std::uint32_t mark = is_local(*endpoint, topology) ? 0 : encrypted_mark(peer->number);
    rules.sets["sealed_targets"].add(to_string(primary->address.address), std::to_string(mark));
  }
}

void add_peers(Ruleset& rules, const Topology& topology) {
  for (const Peer* peer : remote_peers(topology)) {
    const std::string mac = to_string(mac_of(node_address(peer->number)));
    rules.sets["node_of"].add(mac, std::to_string(default_mark(peer->number)));
    rules.sets["zone_of"].add(mac, std::to_string(peer->number));
    rules.sets["sealed_node_of"].add(mac, std::to_string(encrypted_mark(peer->number)));
    if (peer->fenced) continue;
    rules.sets["sealed_peers"].add(to_string(tunnel_address(peer->number)));
    rules.sets["sealed_peers"].add(to_string(hub_address(peer->number)));
  }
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

void add_local_endpoint(Ruleset& rules, const Endpoint& endpoint, const Topology& topology) {
  const LoadBalancer* load_balancer = find_in(topology.load_balancers, endpoint.service);
  for (const Interface& interface : endpoint.interfaces) {
    const Network* network = find_in(topology.networks, interface.network);
    add_local_interface(rules, interface, network);
    const Ipv4 address = interface.address.address;
    if (const auto resolver = endpoint.guest && network ? guest_resolver(*network, address) : std::nullopt) {
      rules.sets["guest_resolvers"].add(fmt::format("{} . {}", address, *resolver));
    }
    if (network && realm_around(*network, topology.networks).size() > 1)
      rules.sets["in_wider_realm"].add(to_string(address));
    if (endpoint.has_egress) rules.sets["may_leave"].add(to_string(address));
    if (load_balancer != nullptr)
      rules.sets["service_of"].add(to_string(address), std::to_string(service_number(*load_balancer)));
  }
  const Interface* primary = primary_interface(endpoint);
  if (primary == nullptr || load_balancer == nullptr) return;
  const Ipv4 address = primary->address.address;
  if (load_balancer->source_nat) rules.sets["source_nat"].add(to_string(address));
  if (load_balancer->keeps_clients_public) rules.sets["keeps_clients_public"].add(to_string(address));
  // Serving or not: other nodes learn of a change a moment earlier or later than this one.
  for (const auto* ports : {&load_balancer->ports, &load_balancer->standby_ports}) {
    for (const PortConfig& port : *ports)
      rules.sets["published"].add(fmt::format("{} . {} . {}", address, port.protocol, port.target));
  }
}

// Spreads connections by one field of the packet. The map NAME_chains leads from the field's value to the chain for
// its number of backends, which draws one from NAME_backends. So services share chains, and are only elements.
class Balancing {
 public:
  Balancing(Ruleset& rules, std::string_view name, std::string field, std::string_view backend)
      : rules_(rules), name_(name), field_(std::move(field)) {
    rules_.sets[name_ + "_chains"] = {Kind::map, fmt::format("typeof {} : verdict", field_)};
    rules_.sets[name_ + "_backends"] = {Kind::map,
                                        fmt::format("typeof {} . numgen random mod 2 : {}", field_, backend)};
  }

  void add(const std::string& key, const std::vector<std::string>& backends) {
    const std::string chain_name = fmt::format("{}_{}", name_, backends.size());
    // `random`, because with `inc` services would share a counter, and each would skip some of its backends.
    rules_.chains[chain_name].rules = {
        fmt::format("dnat ip to {} . numgen random mod {} map @{}_backends", field_, backends.size(), name_)};
    rules_.sets[name_ + "_chains"].add(key, "goto " + chain_name);
    Ruleset::Set& map = rules_.sets[name_ + "_backends"];
    for (std::size_t i = 0; i < backends.size(); ++i) map.add(fmt::format("{} . {}", key, i), backends[i]);
  }

 private:
  Ruleset& rules_;
  std::string name_;
  std::string field_;
};

// Whether an endpoint can be reached, by traffic that must or need not be encrypted.
using Usable = std::function<bool(const Endpoint&, bool is_secret)>;

void add_frontend(Ruleset& rules, Balancing& balancing, const Frontend& frontend,
                  const std::vector<std::string>& backends) {
  if (backends.empty()) {
    rules.sets["idle_vips"].add(to_string(*frontend.vip));
    for (const Ipv4 address : frontend.forwards) rules.sets["idle_vips"].add(to_string(address));
    return;
  }
  balancing.add(to_string(*frontend.vip), backends);
  // One each is enough, and keeps a large update from costing retired times live elements.
  for (const Ipv4 address : frontend.forwards)
    balancing.add(to_string(address), {backends[address.bits % backends.size()]});
}

void add_vips(Ruleset& rules, const Topology& topology, const Usable& is_usable) {
  Balancing balancing{rules, "vip", "ip daddr", "ip daddr"};
  auto serving = serving_endpoints(topology);
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends) {
      if (!frontend.vip || !topology.networks.contains(frontend.network)) continue;
      std::vector<std::string> backends;
      for (const Endpoint* endpoint : serving[id]) {
        const Interface* interface = interface_on(*endpoint, frontend.network, topology);
        if (interface && is_usable(*endpoint, interface->encrypted))
          backends.push_back(to_string(interface->address.address));
      }
      add_frontend(rules, balancing, frontend, backends);
      for (const Ipv4 address : frontend.forwards)
        rules.sets["forwarded"].add(fmt::format("{} . {}", address, service_number(*load_balancer)));
    }
  }
}

// Each protocol has its own maps, because nft 1.0.6 cannot add a rule to use an existing map that yields a `th dport`.
void add_ports(Ruleset& rules, const Topology& topology, const Usable& is_usable) {
  std::vector<Balancing> by_protocol;
  for (const char* protocol : {"tcp", "udp"}) {
    const std::string field = fmt::format("{} dport", protocol);
    by_protocol.emplace_back(rules, protocol, field, "ip daddr . " + field);
  }
  for (const auto& [port, publication] : publications(topology)) {
    std::vector<std::string> backends;
    for (const auto& [endpoint, address, target] : publication.targets) {
      if (is_usable(*endpoint, encrypts_published_ports(*endpoint, topology)))
        backends.push_back(fmt::format("{} . {}", address, target));
    }
    if (!backends.empty()) by_protocol[std::to_underlying(port.protocol)].add(std::to_string(port.number), backends);
  }
}

// After a reboot, or an engine's shutdown, other nodes still take this one's tasks for running. Silence tells them.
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

Ruleset router_rules(const Topology& topology, const KernelState& kernel_state) {
  const NodeNumber number = own_number(topology);
  Ruleset rules;
  declare_sets(rules);
  add_routing_chains(rules, number);
  add_sealing_chains(rules, number, topology.settings.encryption);
  add_filter_chains(rules, number, topology.settings.self == topology.settings.relay);
  if (has_relay_nodes(topology)) add_stand_in_rules(rules, number);

  add_peers(rules, topology);
  add_members(rules, topology);
  add_sealed_targets(rules, topology);
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (is_local(*endpoint, topology)) add_local_endpoint(rules, *endpoint, topology);
  }
  const Usable is_usable = [&](const Endpoint& endpoint, bool is_secret) {
    const auto is_unlinked = [&](const Interface& interface) {
      return kernel_state.unlinked.contains(interface.address.address);
    };
    if (is_local(endpoint, topology)) return std::ranges::none_of(endpoint.interfaces, is_unlinked);
    if (is_on_relay_node(endpoint, topology)) return true;
    const Path& path = path_to(endpoint.node, topology);
    return (path.sealed && kernel_state.has_wireguard) || (!is_secret && path.direct && kernel_state.has_tunnel);
  };
  add_vips(rules, topology, is_usable);
  add_ports(rules, topology, is_usable);
  if (!has_lost_all_tasks(topology, kernel_state)) rules.sets["probe_address"].add(to_string(node_address(number)));
  return rules;
}

}  // namespace shoal::network
