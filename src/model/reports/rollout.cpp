#include "model/reports/rollout.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<StackChange> StackChange::fields() {
  return {field<&StackChange::kind>("Kind"), field<&StackChange::name>("Name"), field<&StackChange::action>("Action"),
          field<&StackChange::effect>("Effect"), field<&StackChange::details>("Details")};
}

Fields<StackPlan> StackPlan::fields() { return {field<&StackPlan::changes>("Changes", always)}; }

Fields<ListedRevision> ListedRevision::fields() {
  return {field<&ListedRevision::number>("Revision"), field<&ListedRevision::time>("Time"),
          field<&ListedRevision::author>("Author"), field<&ListedRevision::summary>("Summary"),
          field<&ListedRevision::images>("Images", always)};
}

Fields<Rollout> Rollout::fields() {
  return {field<&Rollout::service>("Service"), field<&Rollout::state>("State"), field<&Rollout::message>("Message"),
          field<&Rollout::failed_task>("FailedTask")};
}

Fields<SlotMove> SlotMove::fields() {
  return {field<&SlotMove::slot>("Slot"), field<&SlotMove::from>("From"), field<&SlotMove::to>("To")};
}

Fields<RebalancePreview> RebalancePreview::fields() {
  return {field<&RebalancePreview::service>("Service"), field<&RebalancePreview::moves>("Moves", always),
          field<&RebalancePreview::obstacle>("Obstacle"), field<&RebalancePreview::is_under_way>("UnderWay", always)};
}

}  // namespace shoal
