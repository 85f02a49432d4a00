// The one path by which the cluster's state changes: stage, plan, commit.
//
// Whatever is staged while a commit is on its way to the disk shares the next one, together with all that the
// planners make of it in one round. A large change takes many rounds, so other writes are stored in between.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "manager/live_context.hpp"
#include "model/command.hpp"
#include "plan/commands/storage_quota.hpp"
#include "plan/planner.hpp"
#include "plan/step_budget.hpp"
#include "store/store.hpp"

namespace shoal::manager {

class CommitLoop {
 public:
  struct Listener {
    std::function<void(const Diff&)> committed;
    std::function<void()> lost_writes;           // A commit failed, and what was staged is gone.
    std::function<void(Duration)> timed_commit;  // Is told how long the store took over each commit that wrote.
  };

  CommitLoop(store::Store store, Listener listener);
  // Fails the writes that are still awaited.
  ~CommitLoop();

  const Snapshot& draft() const { return store_.draft(); }
  const Snapshot& durable() const { return store_.durable(); }

  // The batch must have been made from the draft as it is now.
  void stage(const Batch& batch);
  // Stages the batch, and finishes once it is durable. The caller may outlive this object.
  Async<Result<>> write(Batch batch);
  // Runs a command. If a cipher is given, the commit that stores the command re-encrypts every record with it.
  Async<Result<CommandResult>> submit(Submission submission, std::optional<store::Cipher> new_cipher = {});
  // Moves the store to another backend. Writes wait meanwhile, and none is lost.
  Async<Result<>> move_store(store::Store::Mover mover);

 private:
  Async<> run();
  Async<> plan_round();
  void check_wall_clock();
  Async<> wait_for_work();
  void answer_waiters(const Result<>& outcome);

  struct Waiter {
    Revision revision;
    io::Promise<Result<>> promise;
  };

  store::Store store_;
  Listener listener_;
  plan::Planner planner_;
  plan::StorageQuota storage_quota_;
  Timestamp awake_since_ = live_context(draft()).now;
  Timestamp clock_checked_at_ = awake_since_;
  plan::StepBudget budget_{draft()};
  bool keeps_budget_ = false;    // The next round only continues the last one, so they share a budget.
  bool is_over_budget_ = false;  // The last round ran out of steps.
  std::vector<Waiter> waiters_;
  io::Semaphore committing_{1};
  io::WakeSignal work_;
  io::Job loop_;
};

}  // namespace shoal::manager
