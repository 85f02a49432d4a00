// What a node of a Swarm reports about itself before an import, and what it is then told to do with its containers.
#pragma once

#include "model/finding.hpp"
#include "model/objects/node.hpp"

namespace shoal::swarm {

// A container's place on one network.
struct ContainerLink {
  std::string name;   // The network's, in the engine.
  NetworkId network;  // May be empty for a container that has never run.
  std::optional<Ipv4> address;
  bool is_static = false;  // Its user chose the address.
  std::vector<std::string> aliases;
  Labels driver_options;

  static Fields<ContainerLink> fields();
};

struct EngineContainer {
  std::string id;
  std::string name;
  TaskId task;  // Empty for a plain container.
  bool is_running = false;
  bool is_removed_on_exit = false;
  std::string network_mode;
  std::vector<ContainerLink> links;
  std::vector<Ipv4> bound_addresses;  // The single addresses, other than loopback, at which it listens.
  bool has_net_admin = false;
  bool mounts_engine_socket = false;
  bool mounts_socket_directory = false;  // It reaches the engine's socket through a mount of /run, for example.

  static Fields<EngineContainer> fields();
};

struct NodeSurvey {
  Findings obstacles;
  std::string etcd_problem;  // Empty if it could be one of several managers.
  HostPort listen;
  HostPort advertise;
  Ipv4 data_address;
  bool is_pinned = false;  // `data_address` came from --data-path-addr.
  NetworkInfo network_info;
  Release release;
  std::vector<NodeVolume> volumes;
  std::vector<EngineContainer> containers;

  static Fields<NodeSurvey> fields();
};

using NodeSurveys = std::map<NodeId, NodeSurvey>;

}  // namespace shoal::swarm
