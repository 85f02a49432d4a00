#include "plan/orchestrator/deadlock.hpp"

#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

// A depth-first search of the wait-for graph, which visits one successor of each service.
class DeadlockSearch {
 public:
  DeadlockSearch(const Snapshot& snapshot, const Task& start) : snapshot_(snapshot), start_(start) {
    for (const auto& [id, service] : snapshot.all<Service>()) {
      if (id == start.service || !(is_rolling(*service) || is_paused(*service))) continue;
      for (const auto& [task_id, task] : snapshot.tasks_of(id)) {
        if (is_waiting(*service, *task)) waiting_.push_back(task.get());
      }
    }
  }

  // The predecessors that `successor` waits for, on a path that leads back to the start. Empty if there is none.
  std::vector<const Task*> follow(const Task& successor) {
    const NodeFilter node_filter{snapshot_, snapshot_.task_template_of(successor)};
    if (successor.id != start_.id && waits_for(successor, node_filter, start_)) return {predecessor_of(start_)};
    for (const Task* other : waiting_) {
      if (visited_.contains(other->service) || !waits_for(successor, node_filter, *other)) continue;
      visited_.insert(other->service);
      std::vector<const Task*> path = follow(*other);
      if (path.empty()) continue;
      path.push_back(predecessor_of(*other));
      return path;
    }
    return {};
  }

 private:
  const Task* predecessor_of(const Task& successor) const { return live_predecessor_of(snapshot_, successor); }

  bool is_waiting(const Service& service, const Task& task) const {
    return task.reason == TaskReason::no_node && is_live(task) && predecessor_of(task) != nullptr &&
           !is_held_by_pause(service, task);
  }

  bool waits_for(const Task& successor, const NodeFilter& node_filter, const Task& other) const {
    const Task& holder = *predecessor_of(other);
    const Node* node = snapshot_.find(holder.node);
    if (node == nullptr || (!successor.node.empty() && successor.node != node->id)) return false;
    NodeLoad load = snapshot_.load_on(node->id).as_seen_by({successor.service});
    if (const Task* own = predecessor_of(successor); own->node == node->id) load.subtract(*own);
    return node_filter.fits_only_without(holder, *node, load);
  }

  const Snapshot& snapshot_;
  const Task& start_;
  std::vector<const Task*> waiting_;  // Of the other services.
  std::set<ServiceId> visited_;
};

}  // namespace

std::vector<const Task*> find_deadlock(const Snapshot& snapshot, const Task& successor) {
  // A leader of 0.1.0 drops a task's record of its predecessor.
  if (live_predecessor_of(snapshot, successor) == nullptr) return {};
  return DeadlockSearch{snapshot, successor}.follow(successor);
}

}  // namespace shoal::plan
