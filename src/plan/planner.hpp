// Runs the planners over whatever may need them. It remembers only where to look; every decision is a pure function
// of the snapshot and the time, so `review_all` after a restart carries on where another planner left off.
//
//   while (auto batch = planner.next(snapshot, context)) planner.notice(snapshot, snapshot.apply(*batch));
#pragma once

#include "plan/decision.hpp"
#include "plan/replace/gc.hpp"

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

 private:
  // Whether anything has happened since a decision was last made, and when time alone may change it.
  struct Trigger {
    bool is_dirty = false;
    std::optional<Timestamp> due;

    // The decision's writes, if it is to be made now.
    Batch pull(Timestamp now, const std::function<Decision()>& decide);
  };

  // The tasks that wait for one decision.
  struct Queue : Trigger {
    std::set<TaskId> tasks;
  };

  void notice(const Snapshot& snapshot, const Change<Task>& change);
  void notice(const Snapshot& snapshot, const Change<Service>& change);
  void notice(const Snapshot& snapshot, const Change<Node>& change);
  void notice(const Snapshot& snapshot, const Change<Network>& change);
  void notice(const Change<Blob>& change);
  void review_newest_generation(const Snapshot& snapshot, const Service& service);
  void mark_dirty();
  Batch place(const Snapshot& snapshot, const Context& context);
  void set_timer(const ServiceId& service, std::optional<Timestamp> due);
  void fire_timers(Timestamp now);
  Batch reap(const Snapshot& snapshot);

  std::set<ServiceId> services_;
  std::set<ServiceId> lacking_virtual_ips_;
  std::map<ServiceId, Timestamp> timer_of_;
  std::set<std::pair<Timestamp, ServiceId>> timers_;
  std::set<TaskId> finished_;
  std::set<TaskTemplateId> maybe_unused_;
  Queue unaddressed_;
  Queue unplaced_;
  std::set<TaskId> untried_;  // Those of `unplaced_` that have changed since it was last looked at.
  Queue unstarted_;
  Trigger forwards_;
  Tombstones tombstones_;
  Trigger sweep_;
};

}  // namespace shoal::plan
