// Guests: plain containers, such as those of `docker run` and Compose, on an attachable network.
//
// A guest holds a lease on each such network from its creation to its removal, running or not. Its address is thus
// fixed in the engine, which can restart it after a reboot with no manager at hand.
#pragma once

#include "model/objects/network.hpp"

namespace shoal {

// What its node reports of the container that holds a lease.
struct AttachedContainer {
  std::string container;
  std::vector<std::string> names;  // On this network. The container's own comes first.
  bool running = false;
  bool has_egress = false;          // It has a way out of the cluster, on any of its networks.
  bool has_other_resolver = false;  // So ours should refuse the names that it does not know.

  bool operator==(const AttachedContainer&) const = default;
  static Fields<AttachedContainer> fields();
};

struct Lease {
  LeaseId id;
  NodeId node;
  NetworkId network;              // It may have been removed while the guest was stopped.
  std::optional<Cidr> address;    // On an overlay. Other networks' addresses come from the engine.
  AttachedContainer guest;        // Empty until the container has been created.
  Revision barrier_revision = 0;  // The revision that granted it.

  bool operator==(const Lease&) const = default;
  static Fields<Lease> fields();
};

// Whether it keeps its network from being removed.
inline bool is_active(const Lease& lease) { return lease.guest.running || lease.guest.container.empty(); }

// What the API asks of its node for a container.
struct AttachRequest {
  std::string network;
  std::optional<Ipv4> address;
  bool replaces = false;  // Compose creates a container's replacement, with the same address, before removing it.
};

// A lease that this node has applied. It is not given back for being unused while `hold` lasts.
struct LeasedAttachment {
  Ptr<Network> network;
  std::optional<Ipv4> address;
  std::shared_ptr<void> hold;
};

// Where a guest at this address finds the cluster's resolver: its gateway, the one place that it can always reach.
std::optional<Ipv4> guest_resolver(const Network& network, std::optional<Ipv4> address);

}  // namespace shoal
