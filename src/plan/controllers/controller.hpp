// A controller decides when one of the pure decisions has to run, and over which objects. It remembers only where to
// look: the decision itself is a function of the snapshot and the time.
#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "plan/decision.hpp"

namespace shoal::plan {

// What every controller is told after a batch has been applied.
struct Notification {
  const Diff& diff;
  // Whether work that was waiting, such as a task without an address or a node, should be tried again.
  bool wakes_waiting_work = false;
  // The controller is new, and is being told of every service, network, blob and task as if it had just been created.
  // That may take several notifications, and no step comes between them.
  bool is_full_review = false;
};

class Controller {
 public:
  Controller() = default;
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  // For the log. The text must outlive the controller.
  virtual std::string_view name() const = 0;
  // Notes what the change may have given it to do. `snapshot` is the state after the change.
  virtual void notice(const Snapshot& snapshot, const Notification& notification) = 0;
  // The next writes, or an empty batch if it has nothing to do for now.
  virtual Batch step(const Snapshot& snapshot, const Context& context) = 0;
  // When the passing of time alone will give `step` something to do.
  virtual std::optional<Timestamp> next_due() const { return std::nullopt; }

  // A controller whose work can be large does only a share of it in each round (round_allowance.hpp).
  virtual void begin_round() {}
  // Whether it has left work for the next round.
  virtual bool has_backlog() const { return false; }
};

// Whether a decision has to be made again, because of a change or because its time has come.
struct Trigger {
  bool is_dirty = false;
  std::optional<Timestamp> due;

  // Clears `is_dirty`, so the caller must make the decision if this returns true.
  bool fires(Timestamp now) { return std::exchange(is_dirty, false) || (due && *due <= now); }

  // Remembers when the decision is due again, and returns its writes.
  Batch record(Decision decision) {
    due = decision.due;
    return std::move(decision.batch);
  }
};

template <class Key>
void set_membership(std::set<Key>& set, const Key& key, bool is_member) {
  if (is_member) {
    set.insert(key);
  } else {
    set.erase(key);
  }
}

}  // namespace shoal::plan
