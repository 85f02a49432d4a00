#include "agent/session/unknown_tasks.hpp"

namespace shoal::agent {

Table<Endpoint> find_strays(const Topology& known, const Topology& next) {
  Table<Endpoint> strays;
  if (known.view_version.cluster != next.view_version.cluster || known.view_version.epoch == next.view_version.epoch)
    return strays;
  for (const auto& [id, endpoint] : known.endpoints) {
    if (endpoint->node == known.settings.self && !next.endpoints.contains(id)) strays.emplace(id, endpoint);
  }
  return strays;
}

std::vector<Ipv4> addresses_of(const Table<Endpoint>& endpoints) {
  std::vector<Ipv4> addresses;
  for (const auto& [id, endpoint] : endpoints) {
    for (const Interface& interface : endpoint->interfaces) addresses.push_back(interface.address.address);
  }
  return addresses;
}

}  // namespace shoal::agent
