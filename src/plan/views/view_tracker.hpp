// Keeps what one node has been told equal to `derive_view`. The common changes cost in proportion to their own size:
// a task, a service or a node that is added, and a task that moves on. Any other has the view derived afresh.
#pragma once

#include "plan/views/derive_view.hpp"
#include "plan/views/invalidation.hpp"

namespace shoal::plan {

class ViewTracker {
 public:
  explicit ViewTracker(NodeId node) : node_(std::move(node)) {}

  // The first thing to tell it.
  View start(const Snapshot& snapshot);

  // To be called for all later news that concerns the node. However much piles up, it takes bounded room.
  void note(const ViewInvalidation& news);
  // From what it was last told to what holds now. Nothing if only the stamp differs.
  std::optional<ViewChanges> catch_up(const Snapshot& snapshot);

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
  void revise_own_part(const Snapshot& snapshot, View& changed, DirtySet& doubts);
  void revise_assignments(const Snapshot& snapshot, View& changed, const DirtySet& doubts);
  void revise_shared_part(const Snapshot& snapshot, Topology& changed);
  void revise_shared_entries(const Snapshot& snapshot, Topology& changed, const DirtySet& doubts);

  NodeId node_;
  DirtySet doubts_;
  NetworkIds joined_;
  // What it has been told, without the peers: with those, a cluster's size would count twice.
  View own_;
  Topology shared_;
};

}  // namespace shoal::plan
