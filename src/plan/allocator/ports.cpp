#include "plan/allocator/ports.hpp"

#include <algorithm>

#include "plan/commands/rpc_error.hpp"

namespace shoal::plan {
namespace {

constexpr std::uint16_t first_dynamic_port = 30000;
constexpr std::uint16_t last_dynamic_port = 32767;

bool is_ingress(const PortConfig& port) { return port.mode == PublishMode::ingress; }

// Gives the lowest free numbers to the ports of one mode that have none. Says whether there were enough.
template <class IsTaken>
bool number_ports(std::vector<PortConfig>& ports, PublishMode mode, IsTaken is_taken) {
  std::set<PortKey> own;
  for (const PortConfig& port : ports) own.insert(key_of(port));
  std::map<Protocol, PortKey> cursors;
  for (PortConfig& port : ports) {
    if (port.mode != mode || port.published != 0) continue;
    PortKey& next = cursors.try_emplace(port.protocol, PortKey{port.protocol, first_dynamic_port}).first->second;
    while (next.number <= last_dynamic_port && (own.contains(next) || is_taken(next))) ++next.number;
    if (next.number > last_dynamic_port) return false;
    port.published = next.number++;
  }
  return true;
}

void keep_chosen_numbers(const Service& service, std::vector<PortConfig>& ports) {
  std::set<PortKey> named;
  for (const PortConfig& port : ports) named.insert(key_of(port));
  std::multimap<PortKey, std::uint16_t> chosen;  // By target.
  const std::vector<PortConfig>& asked = endpoint_of(service.spec).ports;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const PortConfig& port = service.ports.at(i);
    if (is_ingress(port) && asked[i].published == 0 && !named.contains(key_of(port))) {
      chosen.emplace(PortKey{port.protocol, port.target}, port.published);
    }
  }
  for (PortConfig& port : ports) {
    if (!is_ingress(port) || port.published != 0) continue;
    const PortKey target{port.protocol, port.target};
    const auto first = chosen.lower_bound(target);
    if (first != chosen.end() && first->first == target) port.published = chosen.extract(first).mapped();
  }
}

struct Claim {
  const Service* service;
  PublishMode mode;
};

// The ports of the service's spec, and the host ports that the scheduler chose for its tasks.
std::vector<PortConfig> ports_in_use(const Snapshot& snapshot, const Service& service) {
  std::vector<PortConfig> ports = service.ports;
  if (std::erase_if(ports, [](const PortConfig& port) { return port.published == 0; }) == 0) return ports;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (is_live(*task)) ports.insert(ports.end(), task->host_ports.begin(), task->host_ports.end());
  }
  return ports;
}

std::map<PortKey, Claim> claims_of_others(const Snapshot& snapshot, std::string_view name) {
  std::map<PortKey, Claim> claims;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (service->spec.name == name || is_deleted(*service)) continue;
    for (const PortConfig& port : ports_in_use(snapshot, *service))
      claims.emplace(key_of(port), Claim{service.get(), port.mode});
  }
  return claims;
}

bool is_held_on_any_node(const Snapshot& snapshot, PortKey port) {
  return std::ranges::any_of(
      snapshot.all<Node>(), [&](const auto& entry) { return snapshot.load_on(entry.first).held_ports.contains(port); });
}

}  // namespace

bool has_ingress_port(const std::vector<PortConfig>& ports) { return std::ranges::any_of(ports, is_ingress); }

std::set<PortKey> ingress_ports(const Snapshot& snapshot) {
  std::set<PortKey> ports;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    for (const PortConfig& port : service->ports) {
      if (is_ingress(port)) ports.insert(key_of(port));
    }
  }
  return ports;
}

Result<std::vector<PortConfig>> publish_ports(const Snapshot& snapshot, const Service& service,
                                              const EndpointSpec& endpoint) {
  std::vector<PortConfig> ports = endpoint.ports;
  if (ports.empty()) return ports;
  const auto claims = claims_of_others(snapshot, service.spec.name);
  for (const PortConfig& port : ports) {
    const auto found = claims.find(key_of(port));
    if (found == claims.end()) continue;
    const auto& [owner, mode] = found->second;
    if (mode == PublishMode::host && !is_ingress(port)) continue;
    return refuse(ErrorKind::invalid, "port '{}' is already in use by service '{}' ({}) as {} port; publish another",
                  port.published, shown_name(*owner), owner->id,
                  mode == PublishMode::host ? "a host-published" : "an ingress");
  }
  keep_chosen_numbers(service, ports);
  const auto is_taken = [&](PortKey port) { return claims.contains(port) || is_held_on_any_node(snapshot, port); };
  if (number_ports(ports, PublishMode::ingress, is_taken)) return ports;
  return refuse(ErrorKind::invalid, "every port from {} to {} is in use; name the port to publish", first_dynamic_port,
                last_dynamic_port);
}

std::optional<std::vector<PortConfig>> choose_host_ports(const std::vector<PortConfig>& ports, const NodeLoad& load,
                                                         const std::set<PortKey>& ingress) {
  std::vector<PortConfig> chosen;
  for (const PortConfig& port : ports) {
    if (is_ingress(port)) continue;
    if (load.wanted_ports.contains(key_of(port))) return std::nullopt;
    chosen.push_back(port);
  }
  const auto is_taken = [&](PortKey port) { return load.held_ports.contains(port) || ingress.contains(port); };
  if (!number_ports(chosen, PublishMode::host, is_taken)) return std::nullopt;
  return chosen;
}

}  // namespace shoal::plan
