// Load balancing in the kernel: DNAT from a service's VIP, or a published port, to one of its serving tasks.
//
// The chain `balance` sees a connection's first packet. It looks up the VIP or port in the map NAME_chains, and jumps
// to the chain for that number of backends, such as vip_3. That chain picks a random index, and looks up the backend
// in NAME_backends. NAME is vip, tcp or udp. So services share chains, and scaling one only changes map elements.
//
// The address of a retired task is redirected in the same way, to one live task, for clients that have cached it.
//
// `balance` also decides, once for each connection of a task, whether its destination is on the task's network at all.
#include "network/linux/router/nft_router_rules.hpp"
#include "network/linux/router/nft_template.hpp"
#include "network/network_groups.hpp"

namespace shoal::network {
namespace {

// The maps NAME_chains and NAME_backends, which balance connections by one field of the packet.
class BackendMaps {
 public:
  BackendMaps(Ruleset& rules, std::string_view name, std::string field, std::string_view backend)
      : rules_(rules), name_(name), field_(std::move(field)) {
    rules_.sets[name_ + "_chains"] = {Ruleset::Set::Kind::map, fmt::format("typeof {} : verdict", field_)};
    rules_.sets[name_ + "_backends"] = {Ruleset::Set::Kind::map,
                                        fmt::format("typeof {} . meta priority : {}", field_, backend)};
  }

  template <class Backend, class Format>
  void add(const std::string& key, const std::vector<Backend>& backends, Format format) {
    const std::string chain_name = fmt::format("{}_{}", name_, backends.size());
    // `random`, because with `inc` services would share a counter, and each would skip some of its backends.
    // nft 1.0.2 cannot put `numgen` in a key, so the index passes through the priority, which forwarding resets.
    rules_.chains[chain_name].rules = {
        fmt::format("meta priority set numgen random mod {} dnat ip to {} . meta priority map @{}_backends",
                    backends.size(), field_, name_)};
    rules_.sets[name_ + "_chains"].add(key, "goto " + chain_name);
    Ruleset::Set& map = rules_.sets[name_ + "_backends"];
    for (std::size_t i = 0; i < backends.size(); ++i) map.add(fmt::format("{} . {}", key, i), format(backends[i]));
  }

 private:
  Ruleset& rules_;
  std::string name_;
  std::string field_;
};

void add_vips(Ruleset& rules, const Policy& policy) {
  BackendMaps maps{rules, "vip", "ip daddr", "ip daddr"};
  for (const auto& [address, vip] : policy.virtual_addresses) {
    const std::string key = to_string(address);
    if (vip.backends.empty()) {
      rules.sets["idle_vips"].add(key);
    } else {
      maps.add(key, vip.backends, [](Ipv4 backend) { return to_string(backend); });
    }
    if (vip.starting_member) rules.sets["starting_member"].add(key, to_string(*vip.starting_member));
    if (vip.retired_from) rules.sets["forwarded"].add(fmt::format("{} . {}", key, *vip.retired_from));
  }
}

// Each protocol has its own maps, because nft 1.0.6 cannot add a rule to use an existing map that yields a `th dport`.
void add_ports(Ruleset& rules, const Policy& policy) {
  std::vector<BackendMaps> by_protocol;
  for (const char* protocol : {"tcp", "udp"}) {
    const std::string field = fmt::format("{} dport", protocol);
    by_protocol.emplace_back(rules, protocol, field, "ip daddr . " + field);
  }
  const auto format = [](PortBackend backend) { return fmt::format("{} . {}", backend.address, backend.port); };
  for (const auto& [port, backends] : policy.ports)
    by_protocol[std::to_underlying(port.protocol)].add(std::to_string(port.number), backends, format);
}

void add_balance_chain(Ruleset& rules, NodeNumber self) {
  // VIPs without backends. The chain `leave` rejects connections to them.
  rules.sets["idle_vips"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  // Each redirected address of a retired task, with the number of its service.
  rules.sets["forwarded"] = {Ruleset::Set::Kind::set, "type ipv4_addr . mark"};
  // The number of each local task's service.
  rules.sets["service_of"] = {Ruleset::Set::Kind::map, "type ipv4_addr : mark"};
  // Each local attached container, with the address at which it expects a name server if 0.1.0 created it.
  rules.sets["guest_resolvers"] = {Ruleset::Set::Kind::set, "type ipv4_addr . ipv4_addr"};
  // Each local address, with its gateway, at which the host answers.
  rules.sets["own_gateway"] = {Ruleset::Set::Kind::set, "type ipv4_addr . ipv4_addr"};
  // Each local address, with the subnets of its network group.
  rules.sets["group_subnets"] = {Ruleset::Set::Kind::ranges, "type ipv4_addr . ipv4_addr"};
  // The local tasks that are named after their services (see `is_named_after`). For them, the VIP of another such
  // service that has no healthy task leads to one that is starting.
  rules.sets["named_members"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};
  rules.sets["starting_member"] = {Ruleset::Set::Kind::map, "type ipv4_addr : ipv4_addr"};

  // An address outside the overlays at which the host is to answer, though it does not have it.
  rules.sets["host_aliases"] = {Ruleset::Set::Kind::set, "type ipv4_addr"};

  // The subnets of a removed network are no longer known, but its tasks are still members.
  rules.chains["beyond_subnets"] = expand_chain(
      "", self,
      {"meta mark set ip saddr map @network_of ip daddr . meta mark @members meta mark set 0 accept",
       "ip daddr @host_aliases meta mark set 0 dnat to {host}", "meta mark set {outside} ct mark set {outside}"});

  rules.chains["balance"] = expand_chain(
      "type nat hook prerouting priority dstnat", self,
      // A replica that dials a retired replica wants that very peer, so it is not redirected, perhaps to itself.
      {"iifname {tasks} meta mark set ip saddr map @service_of ip daddr . meta mark @forwarded meta mark set 0 accept",
       "iifname {tasks} meta mark set 0",  //
       "iifname {tasks} ip saddr . ip daddr != @group_subnets goto beyond_subnets",
       "iifname {tasks} ip daddr vmap @vip_chains",
       "iifname {tasks} ip saddr @named_members dnat to ip daddr map @starting_member",
       "iifname {tasks} udp dport 53 ip saddr . ip daddr @guest_resolvers dnat to {resolver}",
       "iifname {tasks} tcp dport 53 ip saddr . ip daddr @guest_resolvers dnat to {resolver}",
       "iifname {tasks} ip saddr . ip daddr @own_gateway dnat to {host}",
       "iifname {uplink} tcp dport vmap @tcp_chains",  //
       "iifname {uplink} udp dport vmap @udp_chains"});
}

std::vector<Cidr> group_subnets(const Interface& interface, const Network* network, const NetworkGroups& groups) {
  std::vector<Cidr> subnets{interface.address.subnet()};
  for (const Network* member : network != nullptr ? groups.members(*network) : std::vector<const Network*>{}) {
    for (const IpamRange& range : member->ranges) {
      if (range.subnet) subnets.push_back(range.subnet->subnet());
    }
  }
  return outermost(std::move(subnets));
}

void add_local_client(Ruleset& rules, const Endpoint& endpoint, const Topology& topology, const NetworkGroups& groups) {
  const LoadBalancer* load_balancer = find_in(topology.load_balancers, endpoint.service);
  for (const Interface& interface : endpoint.interfaces) {
    const Network* network = find_in(topology.networks, interface.network);
    const Ipv4 address = interface.address.address;
    for (const Cidr subnet : group_subnets(interface, network, groups))
      rules.sets["group_subnets"].add(fmt::format("{} . {}", address, subnet));
    if (const auto gateway = network != nullptr ? gateway_for(*network, address) : std::nullopt) {
      rules.sets["own_gateway"].add(fmt::format("{} . {}", address, *gateway));
      if (endpoint.guest) rules.sets["guest_resolvers"].add(fmt::format("{} . {}", address, *gateway));
    }
    if (load_balancer != nullptr && is_named_after(*load_balancer, endpoint))
      rules.sets["named_members"].add(to_string(address));
  }
}

}  // namespace

void add_load_balancing(Ruleset& rules, const Topology& topology, const KernelState& kernel_state,
                        const Policy& policy) {
  add_balance_chain(rules, own_number(topology));
  if (kernel_state.answers_at_swarm_host_address) rules.sets["host_aliases"].add(to_string(swarm_host_address));
  const NetworkGroups groups{topology.networks};
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (is_local(*endpoint, topology)) add_local_client(rules, *endpoint, topology, groups);
  }
  for (const auto& [address, member] : policy.members) {
    if (member.service) rules.sets["service_of"].add(to_string(address), std::to_string(*member.service));
  }
  add_vips(rules, policy);
  add_ports(rules, policy);
}

}  // namespace shoal::network
