// Reconciles the cluster's state by running a list of controllers (plan/controllers/). They remember only where to
// look; every decision is a pure function of the snapshot and the time. So `review_all` after a restart or an election
// carries on where another planner left off.
//
//   while (auto batch = planner.next(snapshot, context)) planner.notice(snapshot, snapshot.apply(*batch));
//
// That loop is one round, and does a bounded amount of work. A large change takes many rounds, for as long as
// `has_backlog` says so, and the state may be committed between them.
//
// Two controllers that undo each other's writes would make that loop endless. plan/step_budget.hpp bounds it.
#pragma once

#include <memory>
#include <vector>

#include "plan/controllers/controller.hpp"

namespace shoal::plan {

class Planner {
 public:
  Planner();

  // Forgets what it has noticed, and has the controllers look at every object in the rounds that follow.
  void review_all(const Snapshot& snapshot);

  // To be called for every batch that is applied, the planner's own too. `snapshot` is the state after it.
  void notice(const Snapshot& snapshot, const Diff& diff);

  // The writes of the first controller that has any, never empty; or nothing, which ends the round.
  std::optional<Batch> next(const Snapshot& snapshot, const Context& context);

  // Whether the round that has ended left work for another. If not, all is as it should be for now.
  bool has_backlog() const;

  // When the passing of time alone will give `next` something to do.
  std::optional<Timestamp> next_due() const;

  // The name of the controller that made the last batch.
  std::string_view last_controller() const { return last_controller_; }

 private:
  void notify(const Snapshot& snapshot, const Notification& notification);
  void review_more_tasks(const Snapshot& snapshot);

  std::vector<std::unique_ptr<Controller>> controllers_;
  std::string_view last_controller_;
  std::optional<TaskId> unreviewed_from_;  // Where the review of the tasks goes on, while there is one.
};

}  // namespace shoal::plan
