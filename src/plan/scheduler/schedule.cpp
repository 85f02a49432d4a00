#include "plan/scheduler/schedule.hpp"

#include "model/volumes/move_plan.hpp"
#include "model/volumes/storage.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/awaited_volumes.hpp"
#include "plan/scheduler/failover.hpp"
#include "plan/scheduler/node_chooser.hpp"
#include "plan/scheduler/volume_moves.hpp"

namespace shoal::plan {
namespace {

// A recovered state may lack volumes that its nodes have.
std::optional<Hold> wait_for_volume_reports(const Snapshot& snapshot) {
  return why_report_is_awaited(snapshot, "the volumes that it has").transform([](std::string reason) {
    return Hold{TaskReason::no_node, std::move(reason)};
  });
}

class Scheduler {
 public:
  Scheduler(const Snapshot& snapshot, std::set<ServiceId> services, const Context& context)
      : snapshot_(snapshot), services_(std::move(services)), context_(context) {}

  // The tasks must share one task template.
  void place(const std::vector<const Task*>& tasks) {
    const TaskTemplate& task_template = snapshot_.task_template_of(*tasks.front());
    const NodeFilter node_filter{snapshot_, task_template};
    // The replaced service's tasks stop before these start, so these tasks, and no others, may count on their
    // resources.
    const std::vector<const Task*> displaced = displaced_by(snapshot_, task_template);
    for (const Task* task : displaced) edit_load(task->node).subtract(*task);
    DataLocator locator{snapshot_, task_template, &assigned_with_volumes_};
    std::vector<const Task*> free;
    for (const Task* task : tasks) {
      if (!task->node.empty()) {
        confirm(*task, node_filter);
      } else if (const VolumeMove* move = move_of_slot(snapshot_, *task)) {
        follow_move(*task, *move, node_filter);
      } else if (!keep_with_data(*task, locator, node_filter)) {
        free.push_back(task);
      }
    }
    if (!free.empty()) spread(free, task_template, node_filter);
    for (const Task* task : displaced) edit_load(task->node).add(*task);
  }

  Decision finish() { return std::move(decision_); }

 private:
  // A global or rebalancing task has its node already, which must still have room for it.
  void confirm(const Task& task, const NodeFilter& node_filter) {
    const Node* node = snapshot_.find(task.node);
    const auto filter_reason =
        node != nullptr ? node_filter.reason_against(*node, load_on(task.node)) : FilterReason::unavailable;
    if (!filter_reason || (node != nullptr && may_displace(task, *node, node_filter))) {
      if (!hold_for_other_slot(task, *node)) assign(task, *node, node_filter);
      return;
    }
    hold_back(decision_.batch, task, {TaskReason::no_node, describe_filter_reasons({{*filter_reason, 1}})}, snapshot_,
              context_);
  }

  void follow_move(const Task& task, const VolumeMove& move, const NodeFilter& node_filter) {
    const Node* to = move.stage == MoveStage::starting ? snapshot_.find(move.to) : nullptr;
    if (to != nullptr && !node_filter.reason_against(*to, load_on(to->id))) return assign(task, *to, node_filter);
    hold_back(decision_.batch, task, hold_for_move(snapshot_, move), snapshot_, context_);
  }

  // Holds the task back if it would mount a volume on that node that is being moved.
  bool hold_for_moving_volume(const Task& task, const Node& node) {
    const VolumeMove* move = move_touching(snapshot_, task, node);
    if (move != nullptr) hold_back(decision_.batch, task, hold_for_move(snapshot_, *move), snapshot_, context_);
    return move != nullptr;
  }

  // Sends the task to the node that has its data, or has it wait for that node. False if it is free to go anywhere.
  bool keep_with_data(const Task& task, DataLocator& locator, const NodeFilter& node_filter) {
    const auto location = locator.locate(task);
    if (!location) {
      if (has_local_volume(task)) without_volume_.insert(task.id);
      return false;
    }
    const bool is_ambiguous = location->problem == DataProblem::ambiguous;
    const bool is_usable = location->problem == DataProblem::none;
    const Node* first = location->nodes.empty() ? nullptr : location->nodes.front();
    const Node* node = is_usable ? least_loaded(location->nodes, node_filter) : nullptr;
    std::optional<DataWait> wait;
    if (node == nullptr) {
      const auto filter_reason = is_usable ? node_filter.reason_against(*first, load_on(first->id)) : std::nullopt;
      wait = wait_for_data(snapshot_, task, *location, filter_reason, context_);
      // A start-first task that does not have to wait for this node looks for room elsewhere first.
      if (is_usable && (wait || task.stops_first)) node = displace_among(task, location->nodes, node_filter);
    }
    if (node != nullptr) {
      if (!hold_for_other_slot(task, *node)) assign(task, *node, node_filter);
      locator.claim(task, *location, node);
      return true;
    }
    if (!wait) return false;
    if (!is_ambiguous) locator.claim(task, *location, first);
    hold_back(decision_.batch, task, wait->hold, snapshot_, context_);
    if (wait->until) decision_.revisit_at(*wait->until);
    return true;
  }

  // Holds the task back if it would create a volume on that node that another slot waits for, or is moving.
  bool hold_for_other_slot(const Task& task, const Node& node) {
    if (hold_for_moving_volume(task, node)) return true;
    const auto waits = awaited_volumes_.endangered_by(task);
    const auto wait = std::ranges::find(waits, &node, &AwaitedVolumes::Wait::node);
    if (wait == waits.end()) return false;
    hold_back(decision_.batch, task, hold_for_awaited_volume(**wait), snapshot_, context_);
    return true;
  }

  // Null if none of the nodes can take the task.
  const Node* least_loaded(const std::vector<const Node*>& nodes, const NodeFilter& node_filter) const {
    const auto rank = [&](const Node& node) {
      return std::pair{node_filter.lacks_preferred_feature(node), load_on(node.id).tasks};
    };
    const Node* best = nullptr;
    for (const Node* node : nodes) {
      if (node_filter.reason_against(*node, load_on(node->id))) continue;
      if (best == nullptr || rank(*node) < rank(*best)) best = node;
    }
    return best;
  }

  // Whether the task may have the share of this node that its predecessor holds.
  bool may_displace(const Task& task, const Node& node, const NodeFilter& node_filter) const {
    const Task* predecessor = snapshot_.find(task.predecessor);
    const NodeLoad& load = load_on(node.id);
    return predecessor != nullptr && node_filter.fits_only_without(*predecessor, node, load) &&
           (task.stops_first || !node_filter.fits_only_once_stopped(snapshot_, node, load));
  }

  const Node* displace_among(const Task& task, const std::vector<const Node*>& nodes,
                             const NodeFilter& node_filter) const {
    const auto found =
        std::ranges::find_if(nodes, [&](const Node* node) { return may_displace(task, *node, node_filter); });
    return found != nodes.end() ? *found : nullptr;
  }

  void spread(const std::vector<const Task*>& tasks, const TaskTemplate& task_template, const NodeFilter& node_filter) {
    const bool has_successors = std::ranges::any_of(tasks, [](const Task* task) { return !task->predecessor.empty(); });
    const auto loads = [this](const NodeId& node) -> const NodeLoad& { return load_on(node); };
    // The slots differ in their preferences only if a volume's name is a template.
    std::map<PreferredNodes, std::vector<const Task*>> groups;
    for (const Task* task : tasks)
      groups[volume_preference_.nodes_for(*task, without_volume_.contains(task->id))].push_back(task);
    std::optional<Hold> no_node;
    for (const auto& [preferred, group] : groups) {
      NodeChooser chooser{snapshot_, task_template, node_filter, loads, preferred, has_successors, context_.now};
      for (const Task* task : group) {
        if (place_freely(*task, chooser, node_filter)) continue;
        if (!no_node) no_node = Hold{TaskReason::no_node, chooser.describe_refusals()};
        hold_back(decision_.batch, *task, *no_node, snapshot_, context_);
      }
    }
  }

  // Assigns the task, or holds it back until a volume is reported or returns. False if no node passes the filter.
  bool place_freely(const Task& task, NodeChooser& chooser, const NodeFilter& node_filter) {
    std::vector<NodeId> barred;
    for (const AwaitedVolumes::Wait* wait : awaited_volumes_.endangered_by(task)) barred.push_back(wait->node->id);
    if (const Node* node = chooser.choose(task, barred)) {
      if (missing_report_ && without_volume_.contains(task.id)) {
        hold_back(decision_.batch, task, *missing_report_, snapshot_, context_);
        return true;
      }
      if (hold_for_moving_volume(task, *node)) return true;
      assign(task, *node, node_filter);
      chooser.note_assignment(*node);
      return true;
    }
    const Node* node = barred.empty() ? nullptr : chooser.choose(task);
    return node != nullptr && hold_for_other_slot(task, *node);
  }

  // A node that fails the filter must be one that passes it without the task's predecessor.
  void assign(Task task, const Node& node, const NodeFilter& node_filter) {
    NodeLoad& load = edit_load(node.id);
    if (node_filter.reason_against(node, load)) {
      NodeLoad rest = load;
      rest.subtract(*snapshot_.find(task.predecessor));
      node_filter.reserve(task, node, rest);
      task.is_displacing = !task.stops_first;
    } else {
      node_filter.reserve(task, node, load);
    }
    // Only nodes that have rejected the slot were left, so a new round of attempts begins.
    if (std::ranges::count(task.rejected_by, node.id) > 0) task.rejected_by.clear();
    task.node = node.id;
    task.barrier_revision = next_revision(snapshot_);
    advance(task, TaskState::assigned, "scheduler assigned task to node", context_);
    task.had_no_volume = without_volume_.contains(task.id);
    if (has_local_volume(task)) assigned_with_volumes_.push_back(task);
    volume_preference_.note_assignment(task);
    load.add(task);
    put_edited(decision_.batch, std::move(task), snapshot_, context_);
  }

  bool has_local_volume(const Task& task) const {
    return std::ranges::any_of(snapshot_.task_template_of(task).spec.container.mounts, is_local_volume);
  }

  NodeLoad& edit_load(const NodeId& node) {
    const auto [entry, is_new] = loads_.try_emplace(node);
    if (is_new) entry->second = snapshot_.load_on(node).as_seen_by(services_);
    return entry->second;
  }

  const NodeLoad& load_on(const NodeId& node) const {
    const auto found = loads_.find(node);
    return found != loads_.end() ? found->second : snapshot_.load_on(node);
  }

  const Snapshot& snapshot_;
  const std::set<ServiceId> services_;  // The services of the tasks that are being placed.
  const Context& context_;
  const std::optional<Hold> missing_report_ = wait_for_volume_reports(snapshot_);
  std::map<NodeId, NodeLoad> loads_;  // The updated loads of the nodes that this batch adds tasks to.
  std::set<TaskId> without_volume_;   // Tasks that mount a local volume of which no copy was found.
  std::vector<Task> assigned_with_volumes_;
  AwaitedVolumes awaited_volumes_{snapshot_};
  VolumePreference volume_preference_{snapshot_};
  Decision decision_;
};

}  // namespace

Decision schedule(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  std::vector<std::vector<const Task*>> groups;
  std::map<TaskTemplateId, std::size_t> positions;
  std::set<ServiceId> services;
  for (const Task* task : oldest_first(snapshot, tasks)) {
    const auto [position, is_new] = positions.try_emplace(task->task_template, groups.size());
    if (is_new) {
      groups.emplace_back();
      services.insert(task->service);
    }
    groups[position->second].push_back(task);
  }
  Scheduler scheduler{snapshot, std::move(services), context};
  for (const auto& group : groups) scheduler.place(group);
  return scheduler.finish();
}

bool is_interchangeable(const Snapshot& snapshot, const Task& task) {
  const std::vector<Mount>& mounts = snapshot.task_template_of(task).spec.container.mounts;
  return task.node.empty() && task.predecessor.empty() && std::ranges::none_of(mounts, is_lasting_volume) &&
         std::ranges::none_of(mounts, is_lasting_bind);
}

}  // namespace shoal::plan
