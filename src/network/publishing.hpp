// Which ports a node publishes, and where each of them leads.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

// A port of the node.
struct Port {
  Protocol protocol = Protocol::tcp;
  std::uint16_t number = 0;

  auto operator<=>(const Port&) const = default;
};

std::string to_string(Port port);
// Why the port could not be had, and what to do.
std::string port_problem(Port port, std::string_view owner, const Error& error);

// The pointers in these point into the topology.
struct Target {
  const Endpoint* endpoint = nullptr;
  Ipv4 address;
  std::uint16_t port = 0;
};

struct Publication {
  std::string owner;  // The name of the service, or for a host-mode port that of the task.
  PublishMode mode = PublishMode::ingress;
  std::vector<Target> targets;
};

// An ingress port leads to its service's serving endpoints, and a host-mode port to one local endpoint. Where several
// claim a port, an ingress port comes first, then an endpoint that is serving.
std::map<Port, Publication> publications(const Topology& topology);

// Whether it is serving, on a node that has not fallen silent.
bool is_backend(const Endpoint& endpoint, const Topology& topology);
std::map<ServiceId, std::vector<const Endpoint*>> serving_endpoints(const Topology& topology);

inline bool is_local(const Endpoint& endpoint, const Topology& topology) {
  return endpoint.node == topology.settings.self;
}

// Whether it is a task that runs on this node and is meant to, and so should have its links.
inline bool is_local_backend(const Endpoint& endpoint, const Topology& topology) {
  return is_local(endpoint, topology) && endpoint.serving && !endpoint.guest;
}

// These give nullptr if there is none.
const Interface* primary_interface(const Endpoint& endpoint);
// On that network, or else on another of its realm.
const Interface* interface_on(const Endpoint& endpoint, const NetworkId& network, const Topology& topology);

}  // namespace shoal::network
