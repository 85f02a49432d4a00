// Runs the planners over whatever may need them. It remembers only where to look; every decision is a pure function
// of the snapshot and the time, so `review_all` after a restart carries on where another planner left off.
//
//   while (auto batch = planner.next(snapshot, context)) planner.notice(snapshot, snapshot.apply(*batch));
#pragma once

#include "model/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

class Planner {
 public:
  void review_all(const Snapshot& snapshot);

  // To be called for every batch that is applied, the planner's own too. `snapshot` is the state after it.
  void notice(const Snapshot& snapshot, const Diff& diff);

  // The next writes, never empty; or nothing, once all is as it should be for now.
  std::optional<Batch> next(const Snapshot& snapshot, const Context& context);

  // When the passing of time alone will give `next` something to do.
  std::optional<Timestamp> next_due() const;
};

}  // namespace shoal::plan
