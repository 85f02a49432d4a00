#include "plan/controllers/controllers.hpp"
#include "plan/nodes/ca_rotation.hpp"

namespace shoal::plan {
namespace {

class CaRotationController final : public Controller {
 public:
  std::string_view name() const override { return "CA rotation"; }

  // No trigger is needed, because `finish_rotation` returns at once unless a rotation is in progress.
  void notice(const Snapshot& /*snapshot*/, const Notification& /*notification*/) override {}

  Batch step(const Snapshot& snapshot, const Context& context) override { return finish_rotation(snapshot, context); }
};

}  // namespace

std::unique_ptr<Controller> make_ca_rotation_controller() { return std::make_unique<CaRotationController>(); }

}  // namespace shoal::plan
