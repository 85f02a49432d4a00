// Reconciles one task's container with the view, from creation to removal. Each task has its own runner, so one that is
// stuck blocks no other. A runner inspects the container before every step, and so can take over at any point.
#pragma once

#include "agent/tasks/prepare.hpp"
#include "agent/tasks/task_state_machine.hpp"

namespace shoal::agent {

class TaskRunner {
 public:
  // `container` is its name or ID, or empty if there is none to look for. `on_gone` may destroy the runner.
  TaskRunner(TaskContext& context, TaskId task, std::string container, std::function<void()> on_gone);

  // The container or the assignment may have changed.
  void reconcile_soon() { wake_signal_.wake(); }
  // Why its last step failed; empty if it did not.
  const std::string& last_error() const { return last_error_; }
  bool is_unhealthy() const { return was_unhealthy_; }
  // As it was last inspected.
  const std::optional<engine::Container>& container() const { return container_; }
  // Whether this is the task's container, and the task has not ended.
  bool runs(const std::string& container) const;
  // A user is stopping the container in order to restart it.
  void note_restart() { was_restarted_ = true; }

 private:
  Async<> run();
  Async<Result<Step>> advance();
  Async<Result<>> inspect();
  ObservedState observe(const std::optional<AssignedTask>& assigned);
  Async<Result<>> take_step(Step step, const std::optional<AssignedTask>& assigned);
  Async<Result<>> pull(const AssignedTask& assigned);
  Async<Result<>> pull_ahead(const AssignedTask& assigned);
  Async<Result<>> create(const AssignedTask& assigned);
  Async<Result<>> start(const AssignedTask& assigned);
  Async<Result<>> stop(const std::optional<AssignedTask>& assigned);
  Async<Result<>> remove();
  Async<Result<>> until_unwanted();
  Async<> until_drained(const AssignedTask& assigned);
  bool is_still_wanted() const;
  void report(TaskState state, std::string error);

  TaskContext& context_;
  TaskId id_;
  std::string reference_;
  std::optional<engine::Container> container_;
  TaskStatus status_{.state = TaskState::assigned};
  TaskState stored_state_ = TaskState::assigned;  // As the view last showed it.
  bool has_pulled_ahead_ = false;
  // The engine may still have a request to start the container, from an earlier daemon or from a call that failed.
  bool may_have_pending_start_ = true;
  bool was_unhealthy_ = false;
  bool was_restarted_ = false;
  std::string check_output_;
  std::uint64_t shutdowns_survived_ = 0;
  std::optional<Instant> stopping_since_;
  std::string last_error_;
  io::WakeSignal wake_signal_;
  io::Job job_;
};

}  // namespace shoal::agent
