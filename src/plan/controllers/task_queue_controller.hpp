// A controller whose decision moves waiting tasks on by one stage, such as to a node.
//
// It queues the tasks by task template. A task is tried when it has changed, and all are tried again after a change
// that may have ended their wait. The templates take turns, and a step takes at most `max_step_size` tasks.
//
// Where a template's tasks all need the same, the retry starts with the oldest few, and ends at the first that still
// has to wait. So a change that helps none of them costs the same however many there are.
#pragma once

#include "plan/controllers/controller.hpp"
#include "plan/controllers/round_allowance.hpp"
#include "plan/controllers/unique_queue.hpp"

namespace shoal::plan {

class TaskQueueController : public Controller {
 public:
  void notice(const Snapshot& snapshot, const Notification& notification) final;
  Batch step(const Snapshot& snapshot, const Context& context) final;
  std::optional<Timestamp> next_due() const final { return retry_.due; }
  void begin_round() final { allowance_.renew(); }
  bool has_backlog() const final { return !turns_.empty(); }

 private:
  // Whether this live task is waiting for the decision.
  virtual bool is_waiting(const Snapshot& snapshot, const Task& task) const = 0;
  // Whether the change may have ended the wait of a task that it did not touch.
  virtual bool may_end_waits(const Snapshot& snapshot, const Notification& notification) const = 0;
  // Whether the later tasks of this task's template must wait whenever it must, and for the same reason.
  virtual bool waits_like_its_siblings(const Snapshot& snapshot, const Task& task) const = 0;
  // How many objects the decision reads once for this task's template, however few of its tasks it is given.
  virtual std::size_t setup_cost(const Snapshot& /*snapshot*/, const Task& /*task*/) const { return 0; }
  // How many objects the decision reads whichever tasks it is given.
  virtual std::size_t step_cost(const Snapshot& /*snapshot*/) const { return 0; }
  // The tasks' services and nodes all exist.
  virtual Decision decide(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) const = 0;

  struct Position {
    Revision created_revision = 0;
    std::uint64_t slot = 0;
    TaskId task;

    auto operator<=>(const Position&) const = default;
  };

  // The waiting tasks of one template, oldest first. There is at least one.
  struct Group {
    std::set<Position> tasks;
    std::set<Position> untried;          // Those that have changed since the decision last saw them.
    std::set<Position> successors;       // Those with a predecessor. Each has a way out that its siblings lack.
    std::optional<Position> retry_from;  // How far the retry in progress has got.
    bool needs_retry = false;            // Another retry has to follow that one.

    bool has_work() const { return !untried.empty() || retry_from || needs_retry; }
  };

  // What one group has put into a step.
  struct Turn {
    TaskTemplateId task_template;
    TaskId last_retried;  // If this task still has to wait, the group's retry ends. Empty if no task tells that much.
  };

  void track(const Snapshot& snapshot, const Change<Task>& change);
  void retry_all();
  Batch take_turns(const Snapshot& snapshot, const Context& context);
  TaskId take_tasks(const Snapshot& snapshot, Group& group, std::set<TaskId>& tasks);

  std::map<TaskTemplateId, Group> groups_;
  UniqueQueue<TaskTemplateId> turns_;  // The groups that have work. It may name some that have gone since.
  Trigger retry_;
  // More than the orchestrator's, so that a new task passes all stages before it is first stored.
  RoundAllowance allowance_{3};
};

}  // namespace shoal::plan
