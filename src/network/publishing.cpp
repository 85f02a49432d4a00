#include "network/publishing.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::network {
namespace {

using Publications = std::map<Port, Publication>;

void add_target(Publication& publication, const Endpoint& endpoint, std::uint16_t port) {
  if (const Interface* primary = primary_interface(endpoint)) {
    publication.targets.push_back({&endpoint, primary->address.address, port});
  }
}

bool is_on_silent_node(const Endpoint& endpoint, const Topology& topology) {
  return std::ranges::find(topology.silent, endpoint.node) != topology.silent.end();
}

// By their published ports.
struct Claims {
  Publications open;
  std::multimap<Port, Publication> restricted;

  void add(const PortConfig& config, Publication publication, const PortAccess* access) {
    const Port port{config.protocol, config.published};
    if (access == nullptr) {
      open.insert_or_assign(port, std::move(publication));
    } else {
      publication.restriction = Restriction{config.published, *access};
      restricted.emplace(port, std::move(publication));
    }
  }
};

void add_ingress_ports(Claims& claims, const Topology& topology) {
  auto serving = serving_endpoints(topology);
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    const auto add = [&](const PortConfig& port, const PortAccess* access) {
      Publication publication{load_balancer->name};
      for (const Endpoint* endpoint : serving[id]) {
        if (const auto target = target_port_of(*endpoint, port)) add_target(publication, *endpoint, *target);
      }
      claims.add(port, std::move(publication), access);
    };
    for (const PortConfig& port : load_balancer->ports) add(port, nullptr);
    for (const auto& [port, access] : load_balancer->restricted_ports) add(port, &access);
  }
}

void add_host_ports(Claims& claims, const Endpoint& endpoint) {
  for (const PortConfig& config : endpoint.host_ports) {
    Publication publication{endpoint.names.empty() ? to_string(endpoint.id) : endpoint.names.front(),
                            PublishMode::host};
    add_target(publication, endpoint, config.target);
    const Port port{config.protocol, config.published};
    if (publication.targets.empty() || claims.open.contains(port) || claims.restricted.contains(port)) continue;
    const auto restricted = std::ranges::find(endpoint.restricted_ports, config, &RestrictedPort::port);
    claims.add(config, std::move(publication),
               restricted != endpoint.restricted_ports.end() ? &restricted->access : nullptr);
  }
}

// The number follows from the owner and the port, so it stays the same as others come and go, unless two collide.
void add_at_free_entry(Publications& all, Port port, Publication publication) {
  constexpr std::size_t entries = 65536 - first_restricted_entry;
  const std::size_t first = std::hash<std::string>{}(publication.owner) + port.number;
  for (std::size_t step = 0; step < entries; ++step) {
    const Port entry{port.protocol, static_cast<std::uint16_t>(first_restricted_entry + ((first + step) % entries))};
    if (all.contains(entry)) continue;
    all.emplace(entry, std::move(publication));
    return;
  }
}

}  // namespace

std::string to_string(Port port) { return fmt::format("{}/{}", port.number, port.protocol); }

PortChanges port_changes(const std::set<Port>& before, const std::set<Port>& after) {
  PortChanges changes;
  std::ranges::set_difference(after, before, std::inserter(changes.added, changes.added.end()));
  std::ranges::set_difference(before, after, std::inserter(changes.removed, changes.removed.end()));
  return changes;
}

std::string port_problem(Port port, std::string_view owner, const Error& error) {
  if (error.kind != ErrorKind::conflict) {
    return fmt::format("port {} of {} is not published on this node: {}", port, owner, error.message);
  }
  return fmt::format(
      "port {} of {} is already in use on this node; stop the program that holds it, or publish another port", port,
      owner);
}

Publications publications(const Topology& topology) {
  Claims claims;
  add_ingress_ports(claims, topology);
  for (const bool serving : {true, false}) {
    for (const auto& [id, endpoint] : topology.endpoints) {
      if (endpoint->serving == serving && is_local(*endpoint, topology)) add_host_ports(claims, *endpoint);
    }
  }
  for (auto& [port, publication] : claims.restricted) add_at_free_entry(claims.open, port, std::move(publication));
  return std::move(claims.open);
}

bool has_restricted_ports(const Topology& topology) {
  const auto has_any = [](const auto& entry) { return !entry.second->restricted_ports.empty(); };
  return std::ranges::any_of(topology.load_balancers, has_any) || std::ranges::any_of(topology.endpoints, has_any);
}

std::set<Port> ports_of(const Publications& publications) {
  std::set<Port> ports;
  for (const auto& [port, publication] : publications) ports.insert(ports.end(), port);
  return ports;
}

bool is_backend(const Endpoint& endpoint, const Topology& topology) {
  return endpoint.serving && !is_on_silent_node(endpoint, topology);
}

std::map<ServiceId, std::vector<const Endpoint*>> serving_endpoints(const Topology& topology) {
  std::map<ServiceId, std::vector<const Endpoint*>> serving;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (is_backend(*endpoint, topology)) serving[endpoint->service].push_back(endpoint.get());
  }
  return serving;
}

std::map<ServiceId, std::vector<const Endpoint*>> starting_endpoints(const Topology& topology) {
  std::map<ServiceId, std::vector<const Endpoint*>> starting;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (endpoint->is_starting && !is_on_silent_node(*endpoint, topology))
      starting[endpoint->service].push_back(endpoint.get());
  }
  return starting;
}

bool is_named_after(const LoadBalancer& load_balancer, const Endpoint& endpoint) {
  const auto is_its_name = [&](const std::string& name) {
    return std::ranges::any_of(endpoint.names, [&](const std::string& own) { return equal_ignoring_case(own, name); });
  };
  return is_its_name(load_balancer.name) || std::ranges::any_of(load_balancer.frontends, [&](const Frontend& frontend) {
           return std::ranges::any_of(frontend.aliases, is_its_name);
         });
}

std::vector<const Endpoint*> named_after(const LoadBalancer& load_balancer,
                                         std::span<const Endpoint* const> endpoints) {
  std::vector<const Endpoint*> named;
  std::ranges::copy_if(endpoints, std::back_inserter(named),
                       [&](const Endpoint* endpoint) { return is_named_after(load_balancer, *endpoint); });
  return named;
}

std::optional<std::uint16_t> target_port_of(const Endpoint& endpoint, const PortConfig& ingress_port) {
  const auto port_of = [](const PortConfig& port) { return Port{port.protocol, port.published}; };
  const auto found = std::ranges::equal_range(endpoint.port_overrides, port_of(ingress_port), {}, port_of);
  const std::uint16_t target = found.empty() ? ingress_port.target : found.front().target;
  return target != 0 ? std::optional{target} : std::nullopt;
}

std::set<Port> ingress_targets(const Endpoint& endpoint, const Topology& topology) {
  std::set<Port> targets;
  const LoadBalancer* load_balancer = find_in(topology.load_balancers, endpoint.service);
  if (load_balancer == nullptr) return targets;
  for (const auto* ports : {&load_balancer->ports, &load_balancer->standby_ports}) {
    for (const PortConfig& port : *ports) {
      if (const auto target = target_port_of(endpoint, port)) targets.insert({port.protocol, *target});
    }
  }
  return targets;
}

const Interface* primary_interface(const Endpoint& endpoint) {
  const auto found = std::ranges::find_if(endpoint.interfaces, &Interface::primary);
  return found != endpoint.interfaces.end() ? &*found : nullptr;
}

const Interface* interface_on(const Endpoint& endpoint, const NetworkId& network, const Topology& topology) {
  const Interface* in_same_group = nullptr;
  for (const Interface& interface : endpoint.interfaces) {
    if (interface.network == network) return &interface;
    if (network_group_of(interface.network, topology.networks) == network_group_of(network, topology.networks))
      in_same_group = &interface;
  }
  return in_same_group;
}

}  // namespace shoal::network
