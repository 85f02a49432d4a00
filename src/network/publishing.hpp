// Which ports a node publishes, and which endpoints are the backends of each port and service. Pure.
#pragma once

#include <span>

#include "model/view/topology.hpp"

namespace shoal::network {

// A port of the node or of a task.
struct Port {
  Protocol protocol = Protocol::tcp;
  std::uint16_t number = 0;

  auto operator<=>(const Port&) const = default;
};

std::string to_string(Port port);

struct PortChanges {
  std::set<Port> added;
  std::set<Port> removed;
};
PortChanges port_changes(const std::set<Port>& before, const std::set<Port>& after);

// The warning for a port that could not be bound, with its remedy.
std::string port_problem(Port port, std::string_view owner, const Error& error);

// One backend of a published port. `endpoint` points into the topology.
struct Target {
  const Endpoint* endpoint = nullptr;
  Ipv4 address;
  std::uint16_t port = 0;
};

// A port that is not for everyone.
struct Restriction {
  std::uint16_t published = 0;
  PortAccess access;

  bool operator==(const Restriction&) const = default;
};

struct Publication {
  std::string owner;  // The name of the service, or for a host-mode port that of the task.
  PublishMode mode = PublishMode::ingress;
  std::vector<Target> targets;
  std::optional<Restriction> restriction;
};

// The port that clients dial. `entry` is the publication's key.
inline Port published_port(Port entry, const Publication& publication) {
  return {entry.protocol, publication.restriction ? publication.restriction->published : entry.number};
}

inline constexpr std::uint16_t first_restricted_entry = 32768;

// An ingress port leads to its service's serving endpoints, and a host-mode port to one local endpoint. Where several
// claim a port, an ingress port comes first, then an endpoint that is serving.
//
// The key is the entry port: the one at which the host hands clients to the router. That is the published port itself,
// unless it is restricted. Several services may then share it, so each gets a number that nothing publishes.
std::map<Port, Publication> publications(const Topology& topology);

bool has_restricted_ports(const Topology& topology);
std::set<Port> ports_of(const std::map<Port, Publication>& publications);

// Whether the endpoint is serving, and its node still answers pings.
bool is_backend(const Endpoint& endpoint, const Topology& topology);
std::map<ServiceId, std::vector<const Endpoint*>> serving_endpoints(const Topology& topology);
// Those that are not healthy yet, on nodes that still answer pings.
std::map<ServiceId, std::vector<const Endpoint*>> starting_endpoints(const Topology& topology);

// Whether the task's host name is its service's name or one of its aliases. That is how clusters such as MinIO's are
// deployed, with a service for each member. Such members must reach each other before they can become healthy.
bool is_named_after(const LoadBalancer& load_balancer, const Endpoint& endpoint);
std::vector<const Endpoint*> named_after(const LoadBalancer& load_balancer, std::span<const Endpoint* const> endpoints);

// The endpoint's port to which this ingress port of its service leads. Nothing if the task's spec lacks that port.
std::optional<std::uint16_t> target_port_of(const Endpoint& endpoint, const PortConfig& ingress_port);

// The endpoint's ports to which its service's ingress ports lead, or are about to.
std::set<Port> ingress_targets(const Endpoint& endpoint, const Topology& topology);

inline bool is_local(const Endpoint& endpoint, const Topology& topology) {
  return endpoint.node == topology.settings.self;
}

// Whether the endpoint is a serving task of this node, which should therefore have its links.
inline bool is_local_backend(const Endpoint& endpoint, const Topology& topology) {
  return is_local(endpoint, topology) && endpoint.serving && !endpoint.guest;
}

// These give nullptr if there is none.
const Interface* primary_interface(const Endpoint& endpoint);
// The interface on that network, or else on another network of its group (one that it replaced, or that replaces it).
const Interface* interface_on(const Endpoint& endpoint, const NetworkId& network, const Topology& topology);

}  // namespace shoal::network
