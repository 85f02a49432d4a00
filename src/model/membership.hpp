// The requests that make a node a member of a cluster (init, join, restore), and its local membership state.
#pragma once

#include "model/objects/cluster.hpp"

namespace shoal {

// Each address may be empty, an IP address or the name of an interface. The first two may have a port.
struct NodeAddresses {
  std::string listen;
  std::string advertise;
  std::string data_path;
};

// The body of `POST /swarm/init`.
struct InitRequest : NodeAddresses {
  std::uint16_t data_path_port = 0;
  std::vector<Cidr> address_pools;
  int subnet_size = 0;
  bool force_new_cluster = false;
  bool auto_lock_managers = false;
  Availability availability = Availability::active;
  ClusterSpec spec;

  static Fields<InitRequest> fields();
};

// The body of `POST /swarm/join`.
struct JoinRequest : NodeAddresses {
  std::vector<std::string> remote_addresses;
  std::string token;
  Availability availability = Availability::active;

  static Fields<JoinRequest> fields();
};

// What `shoal restore` sends.
struct RestoreRequest : NodeAddresses {
  std::string backup;
  std::string unlock_key;
};

enum class LocalState { inactive, pending, active, error, locked };
constexpr auto names(LocalState /*state*/) { return std::array{"inactive", "pending", "active", "error", "locked"}; }

struct RemoteManager {
  NodeId node;
  HostPort address;

  bool operator==(const RemoteManager&) const = default;
  static Fields<RemoteManager> fields();
};

struct LocalStatus {
  LocalState state = LocalState::inactive;
  NodeId node;
  std::string address;
  bool is_manager = false;
  std::string error;
  std::vector<RemoteManager> managers;
  std::vector<std::string> warnings;
};

}  // namespace shoal
