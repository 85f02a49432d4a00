// Keeps what one node has been told equal to `derive_view`. A change to a task, a service, a network or a node's
// address costs in proportion to what it touches. Any other has the view derived afresh.
#pragma once

#include "plan/views/derive_view.hpp"
#include "plan/views/invalidation.hpp"

namespace shoal::plan {

class ViewTracker {
 public:
  explicit ViewTracker(NodeId node) : node_(std::move(node)) {}

  // The node's whole view, to be sent first.
  View start(const Snapshot& snapshot);

  // To be called for every later invalidation that concerns the node. The memory that they take is bounded.
  void note(const ViewInvalidation& invalidation);
  // The changes from the view that was last sent to the current one. Nothing if only the view's version differs.
  std::optional<ViewChanges> catch_up(const Snapshot& snapshot);

  // The number of assignments, endpoints and load balancers in the view that was last sent.
  std::size_t entry_count() const;

 private:
  // Where the view may be out of date.
  struct DirtySet {
    bool is_everything = false;
    bool is_own_part = false;
    std::set<NodeId> peers;
    std::set<TaskId> assignments;
    std::set<TaskId> endpoints;
    std::set<ServiceId> load_balancers;
  };

  bool has_joined_networks_of(const Snapshot& snapshot, const std::set<TaskId>& tasks) const;
  void revise_own_part(const Snapshot& snapshot, View& changed, DirtySet& dirty);
  static void note_joined_or_left(const Snapshot& snapshot, const NetworkId& network, DirtySet& dirty);
  void revise_assignments(const Snapshot& snapshot, View& changed, const DirtySet& dirty);
  void revise_shared_part(const Snapshot& snapshot, Topology& changed);
  void revise_shared_entries(const Snapshot& snapshot, Topology& changed, const DirtySet& dirty);

  NodeId node_;
  DirtySet dirty_;
  NetworkIds joined_;
  // What the node has been sent. The peers are left out, or the leader's memory would grow with the square of the
  // nodes.
  View own_;
  Topology shared_;
};

}  // namespace shoal::plan
