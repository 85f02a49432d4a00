// One service's tasks, arranged by slot, and the decision that is being made about them.
#pragma once

#include "model/labels/host_options.hpp"
#include "model/state/outdated.hpp"
#include "plan/decision.hpp"

namespace shoal::plan {

// Identifies a slot, which holds one task at a time: by a number, or in the global modes by a node.
struct SlotKey {
  std::uint64_t number = 0;
  NodeId node;

  auto operator<=>(const SlotKey&) const = default;
};

inline bool is_global(const Service& service) { return service.spec.mode.global || service.spec.mode.global_job; }
SlotKey slot_of(const Service& service, const Task& task);

struct Slot {
  SlotKey key;
  std::vector<const Task*> tasks;  // Newest first, history included. Never empty.
  // The task that is to fill it: the newest active one that is current, or else the newest active one.
  const Task* head = nullptr;
  const Task* predecessor = nullptr;  // Another task that still serves, and that the head is to replace.
  bool filled = false;                // It has a head, or needs none: its job is done, or its restart policy gave up.
  bool outdated = false;              // It is filled, but not from the current spec.
};

// Whether the orchestrator still manages the task: it is meant to run, and is not a job's task that has succeeded.
bool is_active(const Task& task);
inline bool is_running(const Task* task) { return task != nullptr && task->status.state == TaskState::running; }

// Whether the scheduler has tried the task, and left it without a node.
inline bool finds_no_node(const Task& task) {
  return task.reason == TaskReason::no_node || task.reason == TaskReason::waiting_for_data ||
         task.reason == TaskReason::failover_delay;
}
// Whether the task has been tried, and left without an address or without a node.
inline bool finds_no_place(const Task& task) { return task.reason == TaskReason::no_address || finds_no_node(task); }

class OrchestratorPass {
 public:
  OrchestratorPass(const Snapshot& state, const Service& subject, const Context& moment, Decision& outcome);

  const std::map<SlotKey, Slot>& slots() const { return slots_; }
  // They are in no slot's list of tasks. See standby.cpp.
  const std::map<SlotKey, const Task*>& standbys() const { return standbys_; }
  // Whether the task has the service's current spec or, for a job, belongs to the current run.
  bool is_current(const Task& task);
  // Whether a global service should have a task on that node.
  bool covers(const Node* node) const;
  // Whether this is a global service's slot on a node that has been silent for so long that an update goes on without
  // it.
  bool is_out_of_reach(const SlotKey& slot) const;
  // Whether the task's node is down or removed.
  bool is_lost(const Task& task) const;
  // Whether the task's node is down, removed or drained, or no longer meets its placement.
  bool must_leave(const Task& task);
  // Whether the cluster has a manager that knows nothing of prepared successors.
  bool may_get_older_leader();

  // A task of the current spec, which the caller has to write. `predecessor` serves in that slot, or is null.
  Task new_task(const SlotKey& slot, TaskOrigin origin, const Task* predecessor = nullptr);
  // Gives the slot a new head, which is its standby if it has one. A task that serves is left for `stop_predecessors`,
  // and any other is stopped.
  void replace(const Slot& slot, TaskOrigin origin);
  void stop(Task task, TaskState desired = TaskState::shutdown);

  const Snapshot& snapshot;
  const Service& service;
  const Context& context;
  Decision& decision;

 private:
  void assess(Slot& slot);
  Task promote(Task standby, const Task& predecessor, TaskOrigin origin) const;
  bool has_only_unsupported_nodes() const;
  bool admits(const Node& node) const;
  bool is_equipped(const Node& node) const;
  bool stops_first(const Task& predecessor) const;
  bool must_stop_at_once(const Task& predecessor);
  const TaskTemplateId& current_task_template();

  OutdatedCheck is_outdated_;
  NodeSelector selector_;
  HostOptions host_options_;
  std::map<SlotKey, Slot> slots_;
  std::map<SlotKey, const Task*> standbys_;
  TaskTemplateId task_template_;
  bool ignores_equipment_ = false;
  std::optional<bool> has_older_manager_;
};

// Sets the desired state, or erases a task that no node has heard of.
void stop_task(Batch& batch, Task task, TaskState desired, const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
