// A member of the cluster.
#pragma once

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "model/reach.hpp"
#include "model/resources.hpp"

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
  Reach reach;
  std::optional<Ipv4> dials;  // The address at which it reaches the manager.
  std::optional<HostPort> manager_address;
  // Digests of the keys that may speak for it: one, or two while a renewed certificate has not been used yet.
  std::vector<std::string> keys;
  bool answers_probes = false;  // Its release has a router that does.
  // It fell silent, so its view may be stale and its tasks have been replaced. Other nodes take none of its traffic.
  bool fenced = false;

  bool operator==(const Node&) const = default;
  static Fields<Node> fields();
};

// An earlier release would take an encrypted network for a plain one.
inline bool knows_encryption(const Node& node) { return !node.reach.probe_key.empty(); }

}  // namespace shoal
