#include "plan/allocator/ports.hpp"

#include <algorithm>

#include "model/labels/port_access.hpp"
#include "plan/commands/rpc_error.hpp"

namespace shoal::plan {
namespace {

constexpr std::uint16_t first_dynamic_port = 30000;
constexpr std::uint16_t last_dynamic_port = 32767;

bool is_ingress(const PortConfig& port) { return port.mode == PublishMode::ingress; }

// Gives the lowest free numbers to the ports of one mode that have none. Says whether there were enough.
// `next_free` maps a port to the lowest free number from that port's on.
template <class NextFree>
bool number_ports(std::vector<PortConfig>& ports, PublishMode mode, NextFree next_free) {
  std::set<PortKey> own;
  for (const PortConfig& port : ports) own.insert(key_of(port));
  std::map<Protocol, std::uint16_t> cursors;
  for (PortConfig& port : ports) {
    if (port.mode != mode || port.published != 0) continue;
    std::uint16_t& cursor = cursors.try_emplace(port.protocol, first_dynamic_port).first->second;
    do {
      const std::uint32_t number = next_free(PortKey{port.protocol, cursor});
      if (number > last_dynamic_port) return false;
      port.published = static_cast<std::uint16_t>(number);
      cursor = static_cast<std::uint16_t>(number + 1);
    } while (own.contains(key_of(port)));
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

// Whether a live task of the service has the port, as one that the scheduler chose for it.
bool has_chosen_host_port(const Snapshot& snapshot, const Service& service, PortKey port) {
  if (std::ranges::count(service.ports, 0, &PortConfig::published) == 0) return false;
  return std::ranges::any_of(snapshot.tasks_of(service.id), [port](const auto& entry) {
    return is_live(*entry.second) && std::ranges::count(entry.second->host_ports, port, key_of) > 0;
  });
}

// Whether the service has that ingress port only on addresses that `access` leaves out.
bool has_separate_addresses(const Service& service, const PortConfig& port, const PortAccess& access) {
  if (!is_ingress(port) || access.addresses.empty()) return false;
  const auto restricted =
      restricted_ports(service.spec.labels, endpoint_of(service.spec), PublishMode::ingress, service.ports);
  return std::ranges::any_of(restricted, [&](const RestrictedPort& other) {
    return key_of(other.port) == key_of(port) && !other.access.shares_address_with(access);
  });
}

// The service of another name that is in the way of the port. Services may share a port if all use host mode.
std::optional<Claim> conflicting_claim(const Snapshot& snapshot, std::string_view name, const PortConfig& port,
                                       const PortAccess& access = {}) {
  const auto other = [&](const ServiceId& id) {
    const Service* service = find_undeleted(snapshot, id);
    return service != nullptr && service->spec.name != name ? service : nullptr;
  };
  const PortIndex& index = snapshot.port_index();
  for (const PublishMode mode : {PublishMode::ingress, PublishMode::host}) {
    if (mode == PublishMode::host && !is_ingress(port)) return std::nullopt;
    for (const ServiceId& id : index.publishers(key_of(port), mode)) {
      const Service* service = other(id);
      if (service != nullptr && !has_separate_addresses(*service, port, access)) return Claim{service, mode};
    }
  }
  for (const ServiceId& id : index.holders(key_of(port))) {
    const Service* service = other(id);
    if (service != nullptr && has_chosen_host_port(snapshot, *service, key_of(port)))
      return Claim{service, PublishMode::host};
  }
  return std::nullopt;
}

// The index counts the numbers that the service has now as used, but the service itself may take them again.
std::set<PortKey> reusable_ports(const Snapshot& snapshot, const Service& service) {
  std::set<PortKey> reusable;
  for (const PortConfig& port : service.ports) {
    if (is_ingress(port) && port.published >= first_dynamic_port &&
        snapshot.port_index().holders(key_of(port)).empty() && !conflicting_claim(snapshot, service.spec.name, port)) {
      reusable.insert(key_of(port));
    }
  }
  return reusable;
}

}  // namespace

bool has_ingress_port(const std::vector<PortConfig>& ports) { return std::ranges::any_of(ports, is_ingress); }

std::set<PortKey> ingress_ports(const Snapshot& snapshot) {
  std::set<PortKey> ports;
  for (PortKey port : {PortKey{Protocol::tcp}, PortKey{Protocol::udp}, PortKey{Protocol::sctp}}) {
    for (port.number = first_dynamic_port; port.number <= last_dynamic_port; ++port.number) {
      if (!snapshot.port_index().publishers(port, PublishMode::ingress).empty()) ports.insert(ports.end(), port);
    }
  }
  return ports;
}

Result<std::vector<PortConfig>> publish_ports(const Snapshot& snapshot, const Service& service,
                                              const ServiceSpec& spec) {
  std::vector<PortConfig> ports = endpoint_of(spec).ports;
  if (ports.empty()) return ports;
  const PortRules rules{spec.labels};
  for (const PortConfig& port : ports) {
    const auto claim = conflicting_claim(snapshot, service.spec.name, port, rules.access_to(port));
    if (!claim) continue;
    const auto& [owner, mode] = *claim;
    return refuse(ErrorKind::invalid, "port '{}' is already in use by service '{}' ({}) as {} port; publish another",
                  port.published, shown_name(*owner), owner->id,
                  mode == PublishMode::host ? "a host-published" : "an ingress");
  }
  keep_chosen_numbers(service, ports);
  const std::set<PortKey> reusable = reusable_ports(snapshot, service);
  const auto next_free = [&](PortKey from) {
    const std::uint32_t unused = snapshot.port_index().next_unused(from);
    const auto own = reusable.lower_bound(from);
    return own != reusable.end() && own->protocol == from.protocol ? std::min<std::uint32_t>(own->number, unused)
                                                                   : unused;
  };
  if (number_ports(ports, PublishMode::ingress, next_free)) return ports;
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
  const auto next_free = [&](PortKey port) {
    while (port.number <= last_dynamic_port && (load.held_ports.contains(port) || ingress.contains(port)))
      ++port.number;
    return port.number;
  };
  if (!number_ports(chosen, PublishMode::host, next_free)) return std::nullopt;
  return chosen;
}

}  // namespace shoal::plan
