#include "agent/session/unknown_tasks.hpp"

namespace shoal::agent {

Table<Endpoint> find_unknown_tasks(const Topology& known, const Topology& next) {
  Table<Endpoint> unknown_tasks;
  if (known.view_version.cluster != next.view_version.cluster || known.view_version.epoch == next.view_version.epoch)
    return unknown_tasks;
  for (const auto& [id, endpoint] : known.endpoints) {
    if (endpoint->node == known.settings.self && !next.endpoints.contains(id)) unknown_tasks.emplace(id, endpoint);
  }
  return unknown_tasks;
}

std::vector<Ipv4> addresses_of(const Table<Endpoint>& endpoints) {
  std::vector<Ipv4> addresses;
  for (const auto& [id, endpoint] : endpoints) {
    for (const Interface& interface : endpoint->interfaces) addresses.push_back(interface.address.address);
  }
  return addresses;
}

}  // namespace shoal::agent
