// The work queue of address forwards: those that a change may have ended, and those whose time is up.
#include "plan/allocator/address_forwards.hpp"
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/round_allowance.hpp"

namespace shoal::plan {
namespace {

class ForwardController final : public Controller {
 public:
  std::string_view name() const override { return "address forwards"; }

  void notice(const Snapshot& snapshot, const Notification& notification) override {
    const Diff& diff = notification.diff;
    if (notification.is_full_review && !std::exchange(has_reviewed_, true)) {
      for (const auto& [id, forward] : snapshot.all<AddressForward>()) dirty_.insert(id);
    }
    for (const auto& [before, after] : diff.of<AddressForward>()) {
      if (after) dirty_.insert(after->id);
      if (!after) set_timer(before->id, std::nullopt);
    }
    for (const auto& change : diff.of<Service>()) {
      if (change.before && change.after && change.before->meta.version == change.after->meta.version) continue;
      const std::set<AddressForwardId>& forwards = snapshot.forwards_of(change.latest().id);
      dirty_.insert(forwards.begin(), forwards.end());
    }
    if (snapshot.all<AddressForward>().empty()) return;
    for (const Ipv4 address : addresses_changing_hands(diff)) {
      const AddressForward* forward = snapshot.find(forward_id(address));
      if (forward != nullptr && is_reallocated(*forward, snapshot)) reallocated_.insert(forward->id);
    }
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    Batch batch;
    // The forward of an address that is given away has to end in the same round, whatever the allowance.
    for (const AddressForwardId& id : std::exchange(reallocated_, {})) review(id, batch, snapshot, context);
    while (!timers_.empty() && timers_.begin()->first <= context.now) {
      const AddressForwardId id = timers_.begin()->second;
      set_timer(id, std::nullopt);
      dirty_.insert(id);
    }
    while (!dirty_.empty() && batch.size() < max_step_size && !allowance_.is_spent())
      review(dirty_.extract(dirty_.begin()).value(), batch, snapshot, context);
    return batch;
  }

  std::optional<Timestamp> next_due() const override {
    if (timers_.empty()) return std::nullopt;
    return timers_.begin()->first;
  }

  void begin_round() override { allowance_.renew(); }
  bool has_backlog() const override { return !dirty_.empty(); }

 private:
  void review(const AddressForwardId& id, Batch& batch, const Snapshot& snapshot, const Context& context) {
    const AddressForward* forward = snapshot.find(id);
    if (forward == nullptr) return;
    const auto end = end_of_forward(*forward, snapshot, context.now);
    set_timer(id, end);
    if (!end) batch.erase(id);
    allowance_.spend(end ? RoundAllowance::decision_cost : RoundAllowance::write_cost);
  }

  void set_timer(const AddressForwardId& id, std::optional<Timestamp> due) {
    if (const auto old = timer_of_.extract(id)) timers_.erase({old.mapped(), id});
    if (!due) return;
    timer_of_.emplace(id, *due);
    timers_.emplace(*due, id);
  }

  bool has_reviewed_ = false;
  std::set<AddressForwardId> reallocated_;
  std::set<AddressForwardId> dirty_;
  std::map<AddressForwardId, Timestamp> timer_of_;
  std::set<std::pair<Timestamp, AddressForwardId>> timers_;  // The entries of `timer_of_`, earliest first.
  RoundAllowance allowance_{1};
};

}  // namespace

std::unique_ptr<Controller> make_forward_controller() { return std::make_unique<ForwardController>(); }

}  // namespace shoal::plan
