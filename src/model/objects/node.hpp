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
  Ipv4 data_address;       // The one that it was given, or else the one that the manager sees.
  bool is_pinned = false;  // That came from --data-path-addr, so no other is to be used.
  NetworkInfo network_info;
  std::optional<Ipv4> leader_address;  // The address at which it reaches the leader.
  // Digests of the keys that may speak for it: one, or two while a renewed certificate has not been used yet.
  // None for a manager from before a recovery.
  std::vector<std::string> keys;
  bool answers_probes = false;  // Its release has a router that does.
  // It fell silent, so its view may be stale and its tasks have been replaced. Other nodes take none of its traffic.
  bool fenced = false;
  std::vector<NodeVolume> volumes;  // As it last reported them, sorted by name.
  Release release;                  // As it last announced it. Empty for a node of 0.1.0.

  // Of a manager. `spec.role` is what was asked for, and these are how far it has come.
  std::optional<HostPort> manager_address;  // Set until its demotion is complete.
  std::vector<Ipv4> observed_addresses;     // Further addresses at which other managers have met it.
  std::string peer_certificate;             // What it shows to other managers. Empty until it has sent one.
  bool is_enrolled = false;                 // It has had a copy of the store, and a vote.
  bool is_reachable = false;                // It has both now, as the leader last found.
  bool leads = false;

  // Set by a recovery, until the node has reported its strays: when its record was last known to be true.
  std::optional<Timestamp> resync_since;
  std::vector<Ipv4> strays;  // The addresses of its containers that a recovery has forgotten, until they are gone.

  bool operator==(const Node&) const = default;
  static Fields<Node> fields();
};

inline bool is_manager(const Node& node) { return node.spec.role == NodeRole::manager; }

// In Docker's words.
inline std::string_view reachability_of(const Node& manager) {
  if (manager.is_reachable) return "reachable";
  return manager.is_enrolled ? "unreachable" : "unknown";
}

// An earlier release would take an encrypted network for a plain one.
inline bool knows_encryption(const Node& node) {
  return !node.network_info.probe_key.empty() || node.network_info.is_relay_node;
}

}  // namespace shoal
