// What an import must remember in order to give a cluster back to Swarm. It holds no secret.
#pragma once

#include "swarm/inventory.hpp"

namespace shoal::swarm {

struct SwarmNode {
  std::string hostname;
  Availability availability = Availability::active;  // Before the import paused it.
  bool is_manager = false;

  static Fields<SwarmNode> fields();
};

struct SlotPlace {
  std::uint64_t slot = 0;
  NodeId node;  // Empty if it has written nothing, and may run anywhere.

  bool operator==(const SlotPlace&) const = default;
  static Fields<SlotPlace> fields();
};

// A replicated service that Swarm would not bring back by itself as it was: it writes to volumes or bind mounts, whose
// place Swarm forgets, or its restart policy would leave it stopped.
struct StatefulService {
  ServiceId id;
  std::string name;
  std::vector<SlotPlace> slots;     // One for each replica, in order.
  bool is_named_by_slot = false;    // A slot's number says which volumes it mounts.
  std::set<NodeId> excluded_nodes;  // By its placement at the import.

  static Fields<StatefulService> fields();
};

struct WayBack {
  std::map<NodeId, SwarmNode> nodes;
  Inventory inventory;
  std::vector<StatefulService> services;
  std::vector<std::string> half_updated;  // The names of services.

  static Fields<WayBack> fields();
};

// The names of the services whose update is paused while a task of an earlier spec still runs.
std::vector<std::string> half_updated_services(const Snapshot& state);

WayBack plan_way_back(const Snapshot& imported);

// Moves each slot to the node on which it last wrote under Shoal.
void follow_data(WayBack& way_back, const Snapshot& state);

// Swarm would move a slot off a drained node, to an empty volume, so such a node comes back paused. Returns their host
// names.
std::vector<std::string> pause_drained_nodes_with_data(WayBack& way_back);

// Fails unless the nodes have a majority of the managers that Swarm knows.
[[nodiscard]] Result<> check_quorum(const WayBack& way_back, const std::set<NodeId>& nodes);

// How many of the first slots Swarm can be made to put on their data. It numbers new slots from 1 without a gap, and
// can use only the nodes that it knows, and that the service's placement admits.
std::size_t placeable_slots(const StatefulService& service, const WayBack& way_back);

}  // namespace shoal::swarm
