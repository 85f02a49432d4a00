// Leases for attached containers: plain containers, such as those of `docker run` and Compose, on an attachable
// network.
//
// An attached container holds a lease on each such network from its creation to its removal, running or not. Its
// address is therefore fixed in the engine, which can restart it after a reboot even if no manager is reachable.
#pragma once

#include "model/objects/network.hpp"

namespace shoal {

// What a node reports about the container that holds a lease.
struct AttachedContainer {
  std::string container;
  std::vector<std::string> names;  // Its DNS names on this network, the container's name first.
  bool running = false;
  bool has_egress = false;  // One of its networks has a route out of the cluster.
  // Its gateway is not its only name server, so a query to the gateway for an outside name should be refused.
  bool has_other_resolver = false;
  bool has_own_nameservers = false;  // Its user gave it some, with `--dns`.
  bool may_forward = false;          // As in Endpoint.

  bool operator==(const AttachedContainer&) const = default;
  static Fields<AttachedContainer> fields();
};

struct Lease {
  LeaseId id;
  NodeId node;
  NetworkId network;              // The network may have been removed while the container was stopped.
  std::optional<Cidr> address;    // Set only on an overlay. On other networks the engine allocates the address.
  AttachedContainer guest;        // Empty until the container has been created.
  Revision barrier_revision = 0;  // The revision that granted it.

  bool operator==(const Lease&) const = default;
  static Fields<Lease> fields();
};

// Whether the lease prevents the removal of its network.
inline bool is_active(const Lease& lease) { return lease.guest.running || lease.guest.container.empty(); }

// The API's request to the local agent to attach a container to a network.
struct AttachRequest {
  std::string network;
  std::optional<Ipv4> address;
  bool replaces = false;  // Compose creates a container's replacement, with the same address, before removing it.
};

// A lease that this node has applied. While `hold` is alive, the lease is not released even if no container uses it.
struct LeasedAttachment {
  Ptr<Network> network;
  std::optional<Ipv4> address;
  std::shared_ptr<void> hold;
};

}  // namespace shoal
