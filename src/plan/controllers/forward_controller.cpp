#include "plan/allocator/address_forwards.hpp"
#include "plan/controllers/controllers.hpp"

namespace shoal::plan {
namespace {

class ForwardController final : public Controller {
 public:
  std::string_view name() const override { return "address forwards"; }

  void notice(const Snapshot& /*snapshot*/, const Notification& notification) override {
    if (notification.wakes_waiting_work) trigger_.is_dirty = true;
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (!trigger_.fires(context.now)) return {};
    return trigger_.record(end_forwards(snapshot, context));
  }

  std::optional<Timestamp> next_due() const override { return trigger_.due; }

 private:
  Trigger trigger_;
};

}  // namespace

std::unique_ptr<Controller> make_forward_controller() { return std::make_unique<ForwardController>(); }

}  // namespace shoal::plan
