// What each node is told.
#pragma once

#include <set>

#include "model/state/snapshot.hpp"
#include "model/view/view.hpp"

namespace shoal::plan {

View derive_view(const Snapshot& snapshot, const NodeId& node);

// The parts that it is made of, for keeping one up to date.

using NetworkIds = std::set<NetworkId>;

// All but the peers, endpoints and balancers. Returns the networks that the node has joined.
NetworkIds add_own_part(View& view, const Snapshot& snapshot, const NodeId& node);
// With the blueprint, networks and blobs that the task needs.
void add_assignment(View& view, const Snapshot& snapshot, const Task& task);

// The endpoints and balancers, for the node that the topology's settings name.
void add_shared_part(Topology& topology, const Snapshot& snapshot, const NetworkIds& joined);
// Null if a node on these networks is not told of it.
Ptr<Endpoint> endpoint_within(const Snapshot& snapshot, const TaskId& id, const NetworkIds& joined);
bool has_load_balancer_within(const Service& service, const NetworkIds& joined);
bool is_endpoint(const Task& task);
// Of its container. Empty until it has one.
std::string short_id(const Task& task);

Peer peer_of(const Node& node);
Ptr<Peer> peer_as_seen_by(const Node* self, const Node& node);

}  // namespace shoal::plan
