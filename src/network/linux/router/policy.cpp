#include "network/linux/router/policy.hpp"

#include <algorithm>
#include <functional>

#include "network/linux/router/addressing.hpp"
#include "network/linux/router/wireguard_config.hpp"
#include "network/network_groups.hpp"
#include "network/relay/flow_policy.hpp"

namespace shoal::network {
namespace {

// Numbers the networks. Unless two collide, a number depends only on the ID, so it is stable as others come and go.
class NetworkNumbers {
 public:
  explicit NetworkNumbers(const Table<Network>& networks) : networks_(networks) {
    for (const auto& [id, network] : networks) of(id);  // Whatever endpoints there are.
  }

  std::uint32_t of(const NetworkId& network) {
    const NetworkId group = network_group_of(network, networks_);
    const auto [entry, is_new] = numbers_.try_emplace(group, std::hash<std::string>{}(to_string(group)));
    while (is_new && !taken_.insert(entry->second).second) ++entry->second;
    return entry->second;
  }

 private:
  const Table<Network>& networks_;
  std::map<NetworkId, std::uint32_t> numbers_;
  std::set<std::uint32_t> taken_;
};

// A collision only means that a client is not redirected from a retired address.
std::uint32_t service_number(const LoadBalancer& load_balancer) {
  return static_cast<std::uint32_t>(std::hash<std::string>{}(load_balancer.name));
}

class PolicyPlanner {
 public:
  PolicyPlanner(const Topology& topology, const KernelState& kernel_state)
      : topology_(topology), kernel_state_(kernel_state) {}

  Policy plan() && {
    for (const auto& [id, endpoint] : topology_.endpoints) {
      for (const Interface& interface : endpoint->interfaces)
        policy_.members.try_emplace(interface.address.address, member_of(*endpoint, interface));
    }
    add_virtual_addresses();
    add_ports();
    return std::move(policy_);
  }

 private:
  Member member_of(const Endpoint& endpoint, const Interface& interface) {
    Member member{.network = network_numbers_.of(interface.network),
                  .is_open_to_network = !is_closed_to_network(endpoint, interface, topology_),
                  .is_encrypted = interface.encrypted,
                  .is_forwarder = endpoint.may_forward,
                  .is_on_relay_node = is_on_relay_node(endpoint, topology_)};
    if (interface.primary && encrypts_published_ports(endpoint, is_ingress_encrypted_)) {
      if (const Peer* peer = find_in(topology_.peers, endpoint.node))
        member.encrypted_port_route = is_local(endpoint, topology_) ? 0 : encrypted_mark(peer->number);
    }
    if (is_local(endpoint, topology_)) add_local_details(member, endpoint, interface);
    return member;
  }

  void add_local_details(Member& member, const Endpoint& endpoint, const Interface& interface) const {
    const Network* network = find_in(topology_.networks, interface.network);
    member.is_in_wider_group = network != nullptr && groups_.members(*network).size() > 1;
    if (kernel_state_.rerouted.contains(interface.address.address))
      member.client_address = ClientAddress::gateway_or_public_alias;
    const LoadBalancer* service = find_in(topology_.load_balancers, endpoint.service);
    if (service == nullptr) return;
    member.service = service_number(*service);
    if (!interface.primary) return;
    // Even if the task is not serving, because other nodes learn of a change a moment earlier or later than this one.
    member.published = ingress_targets(endpoint, topology_);
    if (service->source_nat) {
      member.client_address =
          service->keeps_clients_public ? ClientAddress::gateway_or_public_alias : ClientAddress::gateway;
    }
  }

  bool is_reachable(const Endpoint& endpoint, bool must_encrypt) const {
    const auto is_unlinked = [&](const Interface& interface) {
      return kernel_state_.unlinked.contains(interface.address.address);
    };
    if (is_local(endpoint, topology_)) return std::ranges::none_of(endpoint.interfaces, is_unlinked);
    if (is_on_relay_node(endpoint, topology_)) return true;
    const Path& path = path_to(endpoint.node, topology_);
    return (path.encrypted && kernel_state_.has_wireguard) ||
           (!must_encrypt && path.direct && kernel_state_.has_tunnel);
  }

  std::vector<Ipv4> reachable_on(const NetworkId& network, const std::vector<const Endpoint*>& endpoints) const {
    std::vector<Ipv4> addresses;
    for (const Endpoint* endpoint : endpoints) {
      const Interface* interface = interface_on(*endpoint, network, topology_);
      if (interface && is_reachable(*endpoint, interface->encrypted)) addresses.push_back(interface->address.address);
    }
    return addresses;
  }

  // Two generations of a service may have the same VIP. The first that has backends gets it.
  void add_virtual_address(Ipv4 address, VirtualAddress candidate) {
    VirtualAddress& present = policy_.virtual_addresses[address];
    if (present.backends.empty() && (!candidate.backends.empty() || !present.starting_member))
      present = std::move(candidate);
  }

  void add_virtual_addresses() {
    auto serving = serving_endpoints(topology_);
    auto starting = starting_endpoints(topology_);
    for (const auto& [id, service] : topology_.load_balancers) {
      for (const Frontend& frontend : service->frontends) {
        if (!frontend.vip || !topology_.networks.contains(frontend.network)) continue;
        VirtualAddress vip{network_numbers_.of(frontend.network), reachable_on(frontend.network, serving[id])};
        for (const Ipv4 address : frontend.forwards) {
          VirtualAddress retired{.network = vip.network, .retired_from = service_number(*service)};
          // Each gets one backend, or a large update would need retired times live elements.
          if (!vip.backends.empty()) retired.backends = {vip.backends[address.bits % vip.backends.size()]};
          add_virtual_address(address, std::move(retired));
        }
        if (vip.backends.empty()) {
          const auto members = reachable_on(frontend.network, named_after(*service, starting[id]));
          if (!members.empty()) vip.starting_member = members.front();
        }
        add_virtual_address(*frontend.vip, std::move(vip));
      }
    }
  }

  void add_ports() {
    for (const auto& [port, publication] : publications(topology_)) {
      for (const auto& [endpoint, address, target] : publication.targets) {
        if (is_reachable(*endpoint, encrypts_published_ports(*endpoint, is_ingress_encrypted_)))
          policy_.ports[port].push_back({address, target});
      }
    }
  }

  const Topology& topology_;
  const KernelState& kernel_state_;
  const NetworkGroups groups_{topology_.networks};
  const bool is_ingress_encrypted_ = has_encrypted_ingress(topology_);
  NetworkNumbers network_numbers_{topology_.networks};
  Policy policy_;
};

}  // namespace

Policy plan_policy(const Topology& topology, const KernelState& kernel_state) {
  return PolicyPlanner{topology, kernel_state}.plan();
}

}  // namespace shoal::network
