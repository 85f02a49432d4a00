#include "network/relay/nat_address_map.hpp"

#include "base/codec.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

std::optional<Ipv4> find(const AddressRing& ledger, const std::string& key) {
  const auto found = ledger.given.find(key);
  return found != ledger.given.end() ? std::optional{found->second} : std::nullopt;
}

void balance(AddressRing& ledger, const std::set<std::string>& wanted, Ipv4 first, Ipv4 last) {
  std::erase_if(ledger.given, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::set<Ipv4> taken;
  for (const auto& [key, address] : ledger.given) taken.insert(address);
  for (const std::string& key : wanted) {
    if (ledger.given.contains(key) || taken.size() > last.bits - first.bits) continue;
    do {
      ledger.last = ledger.last < first || ledger.last >= last ? first : ledger.last + 1;
    } while (!taken.insert(ledger.last).second);
    ledger.given.emplace(key, ledger.last);
  }
}

// Ingress has no names, so no task dials into it.
std::set<NetworkId> local_realms(const Topology& topology) {
  std::set<NetworkId> realms;
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      const Network* network = find_in(topology.networks, interface.network);
      if (is_local(*endpoint, topology) && network != nullptr && !network->spec.ingress)
        realms.insert(realm_of(*network));
    }
  }
  return realms;
}

}  // namespace

std::optional<Ipv4> NatAddressMap::of_task(const TaskId& task) const { return find(tasks, to_string(task)); }

std::optional<Ipv4> NatAddressMap::alias_for(Ipv4 overlay_address) const {
  return find(aliases, to_string(overlay_address));
}

// The subnet's first and last addresses are nobody's, and the second is the host's.
bool NatAddressMap::is_full() const {
  return std::max(tasks.given.size() + 2, aliases.given.size() + 1) >= subnet.size() / 2;
}

NatAddressMap with_places_for(const Topology& topology, NatAddressMap places) {
  const std::set<NetworkId> realms = local_realms(topology);
  std::set<std::string> tasks;
  std::set<std::string> aliases;
  const auto want_alias = [&](const NetworkId& network, Ipv4 address) {
    if (realms.contains(realm_of(network, topology.networks))) aliases.insert(to_string(address));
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
  const Cidr upper = aliases_of(places.subnet);
  balance(places.tasks, tasks, gateway_of(places.subnet) + 1, {upper.first().bits - 1});
  balance(places.aliases, aliases, upper.first(), {upper.last().bits - 1});
  return places;
}

Topology as_seen_locally(const Topology& topology, const NatAddressMap& places) {
  Topology seen = topology;
  for (auto& [id, known] : seen.endpoints) {
    Endpoint endpoint = *known;
    endpoint.interfaces.clear();
    for (Interface interface : known->interfaces) {
      const auto place =
          is_local(endpoint, topology) ? places.of_task(id) : places.alias_for(interface.address.address);
      if (!place) continue;
      interface.address.address = *place;
      endpoint.interfaces.push_back(std::move(interface));
    }
    known = share(std::move(endpoint));
  }
  for (auto& [id, known] : seen.load_balancers) {
    LoadBalancer load_balancer = *known;
    for (Frontend& frontend : load_balancer.frontends) {
      if (frontend.vip) frontend.vip = places.alias_for(*frontend.vip);
    }
    known = share(std::move(load_balancer));
  }
  return seen;
}

Fields<AddressRing> AddressRing::fields() {
  return {field<&AddressRing::given>("Given"), field<&AddressRing::last>("Last")};
}

Fields<NatAddressMap> NatAddressMap::fields() {
  return {field<&NatAddressMap::subnet>("Subnet"), field<&NatAddressMap::tasks>("Tasks"),
          field<&NatAddressMap::aliases>("Aliases")};
}

}  // namespace shoal::network
