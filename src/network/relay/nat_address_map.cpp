#include "network/relay/nat_address_map.hpp"

#include "base/codec.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

std::optional<Ipv4> find(const AddressRing& ring, const std::string& key) {
  const auto found = ring.assigned.find(key);
  return found != ring.assigned.end() ? std::optional{found->second} : std::nullopt;
}

void reassign(AddressRing& ring, const std::set<std::string>& wanted, Ipv4 first, Ipv4 last) {
  std::erase_if(ring.assigned, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::set<Ipv4> taken;
  for (const auto& [key, address] : ring.assigned) taken.insert(address);
  for (const std::string& key : wanted) {
    if (ring.assigned.contains(key) || taken.size() > last.bits - first.bits) continue;
    do {
      ring.last = ring.last < first || ring.last >= last ? first : ring.last + 1;
    } while (!taken.insert(ring.last).second);
    ring.assigned.emplace(key, ring.last);
  }
}

// Ingress has no names, so no task dials into it.
std::set<NetworkId> local_network_groups(const Topology& topology) {
  std::set<NetworkId> groups;
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      const Network* network = find_in(topology.networks, interface.network);
      if (is_local(*endpoint, topology) && network != nullptr && !network->spec.ingress)
        groups.insert(network_group_of(*network));
    }
  }
  return groups;
}

}  // namespace

std::optional<Ipv4> NatAddressMap::of_task(const TaskId& task) const { return find(tasks, to_string(task)); }

std::optional<Ipv4> NatAddressMap::alias_for(Ipv4 overlay_address) const {
  return find(aliases, to_string(overlay_address));
}

// Each half loses two addresses: its end of the subnet, and the gateway or the name server.
bool NatAddressMap::is_full() const {
  return std::max(tasks.assigned.size(), aliases.assigned.size()) + 2 >= subnet.size() / 2;
}

NatAddressMap assign_addresses(const Topology& topology, NatAddressMap address_map) {
  const std::set<NetworkId> groups = local_network_groups(topology);
  std::set<std::string> tasks;
  std::set<std::string> aliases;
  const auto want_alias = [&](const NetworkId& network, Ipv4 address) {
    if (groups.contains(network_group_of(network, topology.networks))) aliases.insert(to_string(address));
  };
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (is_local(*endpoint, topology)) {
      tasks.insert(to_string(id));
      continue;
    }
    for (const Interface& interface : endpoint->interfaces) want_alias(interface.network, interface.address.address);
  }
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends) {
      if (frontend.vip) want_alias(frontend.network, *frontend.vip);
    }
  }
  const Cidr upper = aliases_of(address_map.subnet);
  reassign(address_map.tasks, tasks, gateway_of(address_map.subnet) + 1, {upper.first().bits - 1});
  reassign(address_map.aliases, aliases, upper.first(), {upper.last().bits - 2});
  return address_map;
}

Topology as_seen_locally(const Topology& topology, const NatAddressMap& address_map) {
  Topology seen = topology;
  for (auto& [id, known] : seen.endpoints) {
    Endpoint endpoint = *known;
    endpoint.interfaces.clear();
    for (Interface interface : known->interfaces) {
      const auto nat_address =
          is_local(endpoint, topology) ? address_map.of_task(id) : address_map.alias_for(interface.address.address);
      if (!nat_address) continue;
      interface.address.address = *nat_address;
      endpoint.interfaces.push_back(std::move(interface));
    }
    known = share(std::move(endpoint));
  }
  for (auto& [id, known] : seen.load_balancers) {
    LoadBalancer load_balancer = *known;
    for (Frontend& frontend : load_balancer.frontends) {
      if (frontend.vip) frontend.vip = address_map.alias_for(*frontend.vip);
    }
    known = share(std::move(load_balancer));
  }
  return seen;
}

Fields<AddressRing> AddressRing::fields() {
  return {field<&AddressRing::assigned>("Given"), field<&AddressRing::last>("Last")};
}

Fields<NatAddressMap> NatAddressMap::fields() {
  return {field<&NatAddressMap::subnet>("Subnet"), field<&NatAddressMap::tasks>("Tasks"),
          field<&NatAddressMap::aliases>("Aliases")};
}

}  // namespace shoal::network
