// A member of the cluster.
#pragma once

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "model/objects/network_info.hpp"
#include "model/objects/release.hpp"
#include "model/objects/resources.hpp"
#include "model/objects/volume.hpp"

namespace shoal {

enum class NodeRole { worker, manager };
constexpr auto names(NodeRole /*role*/) { return std::array{"worker", "manager"}; }

enum class Availability { active, pause, drain };
constexpr auto names(Availability /*availability*/) { return std::array{"active", "pause", "drain"}; }

struct NodeSpec {
  std::string name;
  Labels labels;
  NodeRole role = NodeRole::worker;
  Availability availability = Availability::active;

  bool operator==(const NodeSpec&) const = default;
  static Fields<NodeSpec> fields();
};

struct EnginePlugin {
  std::string type;  // "Log", "Network", "Volume" or "Authorization".
  std::string name;

  bool operator==(const EnginePlugin&) const = default;
  static Fields<EnginePlugin> fields();
};

struct EngineDescription {
  std::string version;
  Labels labels;
  std::vector<EnginePlugin> plugins;

  bool operator==(const EngineDescription&) const = default;
  static Fields<EngineDescription> fields();
};

// The CA that a node trusts, and that signed its certificate.
struct TlsInfo {
  std::string trust_root;
  Bytes issuer_subject;
  Bytes issuer_public_key;

  bool operator==(const TlsInfo&) const = default;
  static Fields<TlsInfo> fields();
};

// What a node says about itself.
struct NodeDescription {
  std::string hostname;
  Platform platform;
  Resources resources;
  EngineDescription engine;
  TlsInfo tls;

  bool operator==(const NodeDescription&) const = default;
  static Fields<NodeDescription> fields();
};

enum class NodeState { unknown, down, ready, disconnected };
constexpr auto names(NodeState /*state*/) { return std::array{"unknown", "down", "ready", "disconnected"}; }

struct NodeStatus {
  NodeState state = NodeState::unknown;
  std::string message;  // Why it is down, or what is wrong on it.
  std::string address;

  bool operator==(const NodeStatus&) const = default;
  static Fields<NodeStatus> fields();
};

// A node's small, unique number, from 1. Routers derive each other's link addresses from it.
using NodeNumber = std::uint16_t;

struct Node {
  NodeId id;
  Meta meta;
  NodeSpec spec;
  NodeDescription description;
  NodeStatus status;
  Timestamp state_since;
  NodeNumber number = 0;
  Ipv4 data_address;  // The address for overlay traffic: the configured one, or else the one that the manager sees.
  bool is_pinned = false;  // `data_address` came from --data-path-addr, so peers must use no other address.
  NetworkInfo network_info;
  std::optional<Ipv4> leader_address;  // The address at which it reaches the leader.
  // Digests of the keys that may authenticate as this node: one, or two until a renewed certificate is first used.
  // Empty for a node that was a manager before a recovery.
  std::vector<std::string> keys;
  bool answers_probes = false;  // The node has a router that answers pings. A relay node has none.
  // The node stopped responding, so its view may be stale and its tasks have been replaced. Peers drop its traffic.
  bool fenced = false;
  std::vector<NodeVolume> volumes;      // As it last reported them, sorted by name.
  std::map<std::string, bool> devices;  // Whether it has each device that a service asks for, as it last reported.
  Release release;                      // As it last announced it. Empty for a node of 0.1.0.

  // Manager state. `spec.role` is the desired role, and these fields show how far a promotion or demotion has come.
  std::optional<HostPort> manager_address;  // Set until its demotion is complete.
  std::vector<Ipv4> observed_addresses;     // Other addresses at which managers have seen this one.
  std::string peer_certificate;  // Its TLS certificate for connections between managers. Empty until it has sent one.
  bool is_enrolled = false;      // It has been a voting member of etcd at some time.
  bool is_reachable = false;     // It is a working, voting member now, as the leader last found.
  bool leads = false;

  // The last time at which this record was known to be correct. Set by a recovery, and cleared once the node has
  // reported the containers that the restored state does not know.
  std::optional<Timestamp> resync_since;
  std::vector<Ipv4> strays;  // The addresses of those unknown containers, which stay reserved until they are gone.

  bool operator==(const Node&) const = default;
  static Fields<Node> fields();
};

inline bool is_manager(const Node& node) { return node.spec.role == NodeRole::manager; }

// The value of ManagerStatus.Reachability in Docker's API.
inline std::string_view reachability_of(const Node& manager) {
  if (manager.is_reachable) return "reachable";
  return manager.is_enrolled ? "unreachable" : "unknown";
}

}  // namespace shoal
