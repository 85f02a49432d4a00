#include "plan/scheduler/node_chooser.hpp"

namespace shoal::plan {
namespace {

// How long a node's failures count against it. It must span five failures at the maximum restart back-off.
constexpr Duration failure_window = 10min;

template <class Key, class Value>
Value value_or_zero(const std::map<Key, Value>& values, const Key& key) {
  const auto found = values.find(key);
  return found != values.end() ? found->second : Value{};
}

}  // namespace

NodeChooser::NodeChooser(const Snapshot& snapshot, const TaskTemplate& task_template, const NodeFilter& node_filter,
                         LoadOn load_on, PreferredNodes preferred, bool has_successors, Timestamp now)
    : snapshot_(snapshot),
      task_template_(task_template),
      node_filter_(node_filter),
      load_on_(std::move(load_on)),
      preferred_(std::move(preferred)),
      failures_since_(now - failure_window),
      spreader_(task_template.spec.placement) {
  if (has_successors) count_outgoing_tasks();
  read_rejections();
  for (const auto& [id, node] : snapshot.all<Node>()) {
    spreader_.count_replicas(*node, load_on_(id).replicas_of(task_template.service) - value_or_zero(outgoing_, id));
    consider(*node);
  }
}

const Node* NodeChooser::choose(const Task& task, const std::vector<NodeId>& barred) {
  const Node* own = node_freed_by_predecessor(task);
  if (own != nullptr && std::ranges::count(barred, own->id) > 0) own = nullptr;
  std::vector<NodeId> avoided = barred;
  avoided.insert(avoided.end(), task.rejected_by.begin(), task.rejected_by.end());
  const bool competes = own != nullptr && task.stops_first;
  if (competes) spreader_.offer(*own, candidate_for(*own));
  const Node* best = best_outside(avoided);
  const Node* best_of_all = task.rejected_by.empty() ? best : best_outside(barred);
  if (competes) spreader_.withdraw(*own);
  if (best != nullptr) return best;

  if (own == nullptr || competes || is_room_being_made()) return best_of_all;
  return best_of_all == nullptr || std::ranges::count(task.rejected_by, own->id) == 0 ? own : best_of_all;
}

void NodeChooser::note_assignment(const Node& node) {
  spreader_.count_replicas(node, 1);
  if (spreader_.withdraw(node)) consider(node);
}

void NodeChooser::count_outgoing_tasks() {
  for (const auto& [id, task] : snapshot_.tasks_of(task_template_.service)) {
    const Task* predecessor = is_live(*task) ? live_predecessor_of(snapshot_, *task) : nullptr;
    if (predecessor != nullptr) ++outgoing_[predecessor->node];
  }
}

// A spec lists its image's platforms only if a registry was asked. Without that list, a rejection is the best hint that
// the image is for another operating system, so it counts against all nodes of that system too.
void NodeChooser::read_rejections() {
  for (const auto& [id, time] : snapshot_.rejections_of(task_template_.id)) {
    const Node* node = snapshot_.find(id);
    if (node == nullptr || time < failures_since_) continue;
    rejecting_.insert(id);
    Timestamp& known = system_rejected_at_[node->description.platform.os];
    known = std::max(known, time);
  }
}

void NodeChooser::consider(const Node& node) {
  if (const auto filter_reason = node_filter_.reason_against(node, load_on_(node.id))) {
    ++filter_reasons_[*filter_reason];
  } else {
    spreader_.offer(node, candidate_for(node));
  }
}

Candidate NodeChooser::candidate_for(const Node& node) const {
  const NodeLoad& load = load_on_(node.id);
  const std::int64_t outgoing = value_or_zero(outgoing_, node.id);
  const std::int64_t replicas = load.replicas_of(task_template_.service) - outgoing;
  const bool is_preferred =
      preferred_.nodes.contains(node.id) && (replicas <= 0 || !preferred_.is_for_one_replica_each);
  return {.keeps_failing = snapshot_.keeps_failing(task_template_.id, node.id, failures_since_),
          .system_rejected_at = value_or_zero(system_rejected_at_, node.description.platform.os),
          .has_rejected = rejecting_.contains(node.id),
          .lacks_preferred_feature = node_filter_.lacks_preferred_feature(node),
          .lacks_preferred_volume = !is_preferred,
          .replicas = replicas,
          .tasks = load.tasks - outgoing,
          .node = node.id};
}

const Node* NodeChooser::best_outside(const std::vector<NodeId>& avoided) {
  std::vector<std::pair<const Node*, Candidate>> withdrawn;
  for (const NodeId& id : avoided) {
    const Node* node = snapshot_.find(id);
    if (node == nullptr) continue;
    if (auto candidate = spreader_.withdraw(*node)) withdrawn.emplace_back(node, std::move(*candidate));
  }
  const auto best = spreader_.best();
  for (auto& [node, candidate] : withdrawn) spreader_.offer(*node, std::move(candidate));
  return best ? snapshot_.find(*best) : nullptr;
}

const Node* NodeChooser::node_freed_by_predecessor(const Task& task) const {
  const Task* predecessor = snapshot_.find(task.predecessor);
  const Node* node = predecessor != nullptr ? snapshot_.find(predecessor->node) : nullptr;
  return node != nullptr && node_filter_.fits_only_without(*predecessor, *node, load_on_(node->id)) ? node : nullptr;
}

bool NodeChooser::is_room_being_made() {
  if (!is_room_being_made_) {
    is_room_being_made_ = std::ranges::any_of(snapshot_.all<Node>(), [this](const auto& entry) {
      return node_filter_.fits_only_once_stopped(snapshot_, *entry.second, load_on_(entry.first));
    });
  }
  return *is_room_being_made_;
}

}  // namespace shoal::plan
