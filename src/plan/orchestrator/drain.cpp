// Moving replicas off a node that is drained, or no longer meets their constraints, as carefully as an update would.
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {

bool is_being_refilled(OrchestratorPass& pass, const Slot& slot) {
  if (slot.head == nullptr || slot.outdated || is_running(slot.head)) return false;
  // A replacement that no node can take, or that all have rejected, is not waited for. One that lacks only an address
  // is: it gets it when the old task ends.
  if (finds_no_node(*slot.head) || slot.head->rejection_rounds > 1) return false;
  std::optional<Timestamp> since;
  for (const Task* task : slot.tasks) {
    if (task->running_since) break;
    if (task->origin == TaskOrigin::move || task->origin == TaskOrigin::update) since = task->meta.created_at;
  }
  if (!since || pass.context.now >= *since + replacement_timeout) return false;
  pass.decision.revisit_at(*since + replacement_timeout);
  return true;
}

void drain_tasks(OrchestratorPass& pass) {
  std::vector<const Slot*> leaving;
  for (const auto& [key, slot] : pass.slots()) {
    if (is_running(slot.head) && pass.must_leave(*slot.head)) leaving.push_back(&slot);
  }
  if (leaving.empty()) return;

  const UpdateConfig config = update_config_of(pass.service);
  std::uint64_t busy = 0;
  for (const auto& [key, slot] : pass.slots()) busy += is_being_refilled(pass, slot) ? 1 : 0;
  for (const Slot* slot : leaving) {
    if (pass.decision.is_full() || (config.parallelism != 0 && busy++ >= config.parallelism)) return;
    pass.replace(*slot, TaskOrigin::move);
  }
}

}  // namespace shoal::plan
