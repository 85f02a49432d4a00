// Derives a node's view from the snapshot: all that the node is told, and nothing that it does not need.
#pragma once

#include <set>

#include "model/state/snapshot.hpp"
#include "model/view/view.hpp"

namespace shoal::plan {

View derive_view(const Snapshot& snapshot, const NodeId& node);

// The parts of `derive_view`, with which `ViewTracker` keeps a view up to date.

using NetworkIds = std::set<NetworkId>;

// Adds all but the peers, endpoints and load balancers. Returns the networks that the node has joined.
NetworkIds add_own_part(View& view, const Snapshot& snapshot, const NodeId& node);
// Adds the task, and the task template, networks and blobs that it needs.
void add_assignment(View& view, const Snapshot& snapshot, const Task& task);

// Adds the endpoints and load balancers, for the node that the topology's settings name.
void add_shared_part(Topology& topology, const Snapshot& snapshot, const NetworkIds& joined);
// Each task's endpoint, or null if a node on these networks is not told of it.
Table<Endpoint> endpoints_within(const Snapshot& snapshot, const std::set<TaskId>& tasks, const NetworkIds& joined);
bool has_load_balancer_within(const Service& service, const NetworkIds& joined);
bool is_endpoint(const Task& task);
// The short ID of the task's container. Empty until it has one.
std::string short_id(const Task& task);

Peer peer_of(const Node& node);
Ptr<Peer> peer_as_seen_by(const Node* self, const Node& node);

}  // namespace shoal::plan
