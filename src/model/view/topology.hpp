// The part of a node's view that the data plane and the resolver need. It holds nothing secret, and is saved to disk.
#pragma once

#include <set>

#include "model/labels/port_access.hpp"
#include "model/objects/lease.hpp"
#include "model/objects/node.hpp"
#include "model/objects/port.hpp"
#include "model/objects/task.hpp"
#include "model/view/path.hpp"

namespace shoal {

// Says which cluster a view describes, and how recent it is.
struct ViewVersion {
  ClusterId cluster;
  std::uint64_t epoch = 0;
  Revision revision = 0;
  std::string term;  // The ID of the LeaderTerm in which the view was made. Empty from a leader of 0.1.0.

  bool operator==(const ViewVersion&) const = default;
  static Fields<ViewVersion> fields();
};

// False for views of different clusters, which cannot be compared.
bool is_older(const ViewVersion& version, const ViewVersion& than);

struct Peer {
  NodeId id;
  NodeNumber number = 0;
  std::string hostname;
  Ipv4 address;                 // As Node::data_address.
  bool answers_probes = false;  // As Node::answers_probes.
  bool fenced = false;          // All traffic from this peer must be dropped.
  bool is_pinned = false;
  std::vector<Ipv4> other_addresses;  // Further candidates for path discovery.
  Bytes probe_key;                    // This field and the next three are copied from NetworkInfo.
  Bytes wireguard_key;
  bool is_relay_node = false;
  std::string relay_certificate;

  bool operator==(const Peer&) const = default;
  static Fields<Peer> fields();
};

// How a service appears on one network.
struct Frontend {
  NetworkId network;
  std::optional<Ipv4> vip;  // Absent under dnsrr.
  std::vector<std::string> aliases;
  std::vector<Ipv4> forwards;  // Stopped tasks' addresses, each of which is forwarded to one of the backends.

  bool operator==(const Frontend&) const = default;
  static Fields<Frontend> fields();
};

// A task that holds overlay addresses, on this node or another. It is listed from the moment it has a node, before
// its container starts, until that node reports it ended. Each lease of an address is listed too, under the
// lease's ID and with no service.
struct Endpoint {
  TaskId id;
  ServiceId service;
  NodeId node;
  std::vector<std::string> names;  // The container's name first; then its host name and short ID, once known.
  std::vector<Interface> interfaces;
  bool serving = false;                    // Running, healthy and meant to stay so. Only then is it a backend.
  bool has_egress = false;                 // One of its networks is not internal.
  std::vector<PortConfig> host_ports;      // To publish on its own node.
  std::vector<std::string> nameservers;    // Upstream DNS servers. If empty, the host's are used.
  std::optional<AttachedContainer> guest;  // Set for a lease.
  std::vector<PortConfig> known_ports;     // The ports that the task may listen on. Sent only to relay nodes.
  // The service's ingress ports that this task's older spec maps to another target, or with target 0 not at all. Sorted
  // by protocol and published number.
  std::vector<PortConfig> port_overrides;
  std::string stack;  // Empty if its service is in no stack.
  // Empty until its service has been removed. Then it has the service's name and aliases on each network, which other
  // stopping tasks can still look up.
  std::vector<Frontend> former_names;
  bool is_starting = false;                      // Meant to run now, but not healthy yet.
  bool may_forward = false;                      // It has NET_ADMIN, so it may be another task's next hop.
  bool has_local_networks = false;               // As in Task.
  bool yields_default_route = false;             // As in Task.
  std::vector<RestrictedPort> restricted_ports;  // Those of `host_ports` that are not for everyone.

  bool operator==(const Endpoint&) const = default;
  static Fields<Endpoint> fields();
};

// A service's names, VIPs and ports. Its backends are the serving endpoints of that service.
struct LoadBalancer {
  ServiceId id;
  std::string name;
  std::vector<Frontend> frontends;
  std::vector<PortConfig> ports;  // Ingress ports, to publish on every node.
  bool source_nat = false;        // Tasks see the entry node rather than the client.
  // Ports that currently lead to another generation of this service. Nodes learn of a handover at slightly different
  // times, so this generation's tasks accept traffic on them too.
  std::vector<PortConfig> standby_ports;
  // The user did not ask for `source_nat`, so a client with a public address must still appear to have one.
  bool keeps_clients_public = false;
  std::string stack;
  bool lists_starting_tasks = false;  // `tasks.NAME` includes the tasks that are not healthy yet.
  // Further ingress ports, which are not for everyone. They are in `standby_ports` too, and never in `ports`. So a node
  // of 0.1.0 publishes none of them, and its tasks still take their traffic.
  std::vector<RestrictedPort> restricted_ports;

  bool operator==(const LoadBalancer&) const = default;
  static Fields<LoadBalancer> fields();
};

// Which of the cluster's networks are encrypted.
enum class Encryption { none, some, all };
constexpr auto names(Encryption /*encryption*/) { return std::array{"none", "some", "all"}; }

// What the node is told about itself and the cluster.
struct Settings {
  NodeId self;
  std::uint16_t data_path_port = 0;
  std::optional<Driver> default_log_driver;
  std::string trusted;  // The CAs to trust, as PEM. A node whose own list differs renews its certificate.
  Encryption encryption = Encryption::none;
  NodeId hub;  // The node that forwards WireGuard traffic between nodes that cannot reach each other.
  // Set only during an import, while the engine's Swarm mode still holds the published ports and those between nodes.
  bool is_beside_swarm = false;
  std::set<std::string> devices;  // The node reports which of these it has.
  // Only for a manager: the IDs of the local images that services use, and of those that a rollback could need.
  std::set<std::string> current_images;
  std::set<std::string> earlier_images;

  bool operator==(const Settings&) const = default;
  static Fields<Settings> fields();
};

// Entries may name a network or a service that is no longer here: their tasks are still stopping.
struct Topology {
  ViewVersion view_version;
  Settings settings;
  Table<Peer> peers;                   // Every node, this one included.
  Table<Network> networks;             // Those of this node's tasks, and ingress.
  Table<Endpoint> endpoints;           // On the networks of this node's tasks, and of every published service.
  Table<LoadBalancer> load_balancers;  // For the same networks and services as `endpoints`.
  // The peers whose routers have stopped answering, and whose tasks are therefore no backends. The node adds this.
  std::vector<NodeId> silent;
  std::map<NodeId, Path> paths;  // To each other peer. The node adds this too.

  static Fields<Topology> fields();
};

// The path to a peer. It has no routes until a probe has proven one.
const Path& path_to(const NodeId& peer, const Topology& topology);
// The address to which this node sends a peer's traffic. For the node itself, the address to which its peers send.
Ipv4 address_in_use(const Peer& peer, const Topology& topology);

// In a request, the targets to ping. In the result, those that replied.
struct Probe {
  std::set<NodeId> routers;
  bool gateway = false;  // The host's default gateway.
};

// The form on disk, which carries a format version.
std::string save_topology(const Topology& topology);
[[nodiscard]] Result<Topology> load_topology(std::string_view saved);

// Unrelated services share ingress, so its tasks must not reach one that has a private port.
bool is_closed_to_network(const Endpoint& endpoint, const Interface& interface, const Topology& topology);

}  // namespace shoal
