#include "network/relay/isolation.hpp"

#include "base/text.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

constexpr int any_protocol = 256;

// The lowest priority that matches decides.
Json acl_policy(const char* direction, int priority, const char* action, const std::string& remote_addresses = {}) {
  Json policy = Json::Object{{"Type", "ACL"},
                             {"Direction", direction},
                             {"Priority", priority},
                             {"Action", action},
                             {"Protocol", any_protocol}};
  if (!remote_addresses.empty()) policy.set("RemoteAddresses", remote_addresses);
  return policy;
}

}  // namespace

std::set<Ipv4> Isolation::peers_of(Ipv4 task) const {
  std::set<Ipv4> peers{task};
  for (const auto& [network, addresses] : members) {
    if (addresses.contains(task)) peers.insert(addresses.begin(), addresses.end());
  }
  return peers;
}

Isolation plan_isolation(const Topology& topology, const NatAddressMap& address_map) {
  Isolation isolation{address_map.subnet};
  for (const auto& [id, endpoint] : topology.endpoints) {
    const auto address = address_map.of_task(id);
    if (!address) continue;
    isolation.tasks.insert(*address);
    for (const Interface& interface : endpoint->interfaces) {
      const Network* network = find_in(topology.networks, interface.network);
      if (network != nullptr && !network->spec.ingress) isolation.members[network_group_of(*network)].insert(*address);
    }
  }
  return isolation;
}

Json::Array endpoint_acls(const Isolation& isolation, Ipv4 task) {
  std::vector<std::string> allowed{to_string(gateway_of(isolation.subnet)), to_string(aliases_of(isolation.subnet))};
  for (const Ipv4 peer : isolation.peers_of(task)) allowed.push_back(to_string(peer));
  const std::string list = join(allowed, ",");
  return {acl_policy("In", 100, "Allow", list), acl_policy("In", 200, "Block"), acl_policy("Out", 100, "Allow", list),
          acl_policy("Out", 200, "Block", to_string(isolation.subnet)), acl_policy("Out", 300, "Allow")};
}

}  // namespace shoal::network
