#include "plan/allocator/address_forwards.hpp"
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/round_allowance.hpp"

namespace shoal::plan {
namespace {

bool may_allocate_addresses(const Diff& diff) {
  const auto gains_address = [](const Change<Task>& change) {
    return change.after && !change.after->interfaces.empty() && (!change.before || change.before->interfaces.empty());
  };
  return !diff.of<Lease>().empty() || !diff.of<Service>().empty() ||
         std::ranges::any_of(diff.of<Task>(), gains_address);
}

class ForwardController final : public Controller {
 public:
  std::string_view name() const override { return "address forwards"; }

  void notice(const Snapshot& /*snapshot*/, const Notification& notification) override {
    if (notification.wakes_waiting_work) trigger_.is_dirty = true;
    if (!may_allocate_addresses(notification.diff)) return;
    // The forward of an address that is given away has to end in the same round.
    trigger_.is_dirty = true;
    allowance_.renew();
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (allowance_.is_spent() || !trigger_.fires(context.now)) return {};
    Batch batch = trigger_.record(end_forwards(snapshot, context));
    allowance_.spend(snapshot.all<AddressForward>().size() + (batch.size() * RoundAllowance::write_cost));
    return batch;
  }

  std::optional<Timestamp> next_due() const override { return trigger_.due; }
  void begin_round() override { allowance_.renew(); }
  bool has_backlog() const override { return trigger_.is_dirty; }

 private:
  Trigger trigger_;  // Erasing a forward sets it again, so a step that is full is followed by another.
  RoundAllowance allowance_{1};
};

}  // namespace

std::unique_ptr<Controller> make_forward_controller() { return std::make_unique<ForwardController>(); }

}  // namespace shoal::plan
