#include "plan/controllers/controllers.hpp"
#include "plan/scheduler/volume_moves.hpp"

namespace shoal::plan {
namespace {

class VolumeMoveController final : public Controller {
 public:
  std::string_view name() const override { return "volume move"; }

  // No trigger is needed, because the decision costs nothing unless a move is under way.
  void notice(const Snapshot& /*snapshot*/, const Notification& /*notification*/) override {}

  Batch step(const Snapshot& snapshot, const Context& context) override {
    return trigger_.record(end_volume_moves(snapshot, context));
  }

  std::optional<Timestamp> next_due() const override { return trigger_.due; }

 private:
  Trigger trigger_;
};

}  // namespace

std::unique_ptr<Controller> make_volume_move_controller() { return std::make_unique<VolumeMoveController>(); }

}  // namespace shoal::plan
