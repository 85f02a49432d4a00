#include "model/state/outdated.hpp"
#include "model/state/store_format.hpp"
#include "model/volumes/move_plan.hpp"
#include "plan/commands/commands.hpp"
#include "plan/orchestrator/orchestrator_pass.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

// How long the slots wait for the new node to take them, before they go back to the old one.
constexpr Duration move_placement_timeout = 30s;

Result<> check_destination_has_room(const Snapshot& snapshot, const VolumeMove& move) {
  const Node& to = *snapshot.find(move.to);
  for (const VolumeAffinityId& slot : move.slots) {
    for (const Service* service : snapshot.named<Service>(service_name_of(*snapshot.find(slot)))) {
      const TaskTemplate task_template = make_task_template(*service);
      const auto reason = NodeFilter{snapshot, task_template}.reason_against(to, snapshot.load_on(to.id));
      if (!reason) continue;
      return fail(ErrorKind::conflict, "node {} cannot take {}: {}; mend that, or choose another node",
                  to.description.hostname, slot, describe_filter_reasons({{*reason, 1}}));
    }
  }
  return {};
}

// The next task is made here, since the slot must go on whatever its restart policy. The scheduler holds it back.
void stop_for_move(const Task& task, const Snapshot& snapshot, const Context& context, Decision& decision) {
  const Service* service = snapshot.find(task.service);
  if (service == nullptr || !is_live(task)) return;
  OrchestratorPass pass{snapshot, *service, context, decision};
  const SlotKey slot = slot_of(*service, task);
  if (pass.slots().at(slot).head == &task) decision.batch.put(pass.new_task(slot, TaskOrigin::move));
  pass.stop(task);
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const BeginVolumeMove& command, const Context& context) {
  if (const auto allowed = check_store_format_5_is_allowed(snapshot); !allowed) return propagate(allowed);
  auto move = plan_volume_move(snapshot, command);
  if (!move) return propagate(move);
  if (const auto fits = check_destination_has_room(snapshot, *move); !fits) return propagate(fits);
  move->id = {context.mint_id()};
  move->began = next_revision(snapshot);
  move->deadline = context.now + volume_move_lease;
  Decision decision;
  for (const Task* task : tasks_mounting(snapshot, move->from, move->volumes))
    stop_for_move(*task, snapshot, context, decision);
  decision.batch.put(*move);
  return Edit{std::move(decision.batch), {to_string(move->id)}};
}

Result<Edit> run(const Snapshot& snapshot, const AdvanceVolumeMove& command, const Context& context) {
  const VolumeMove* known = snapshot.find(command.id);
  if (known == nullptr || known->stage != MoveStage::copying) {
    return fail(ErrorKind::conflict, "the leader heard nothing of the move for {}, and gave it up; try again",
                format_duration(volume_move_lease));
  }
  if (command.step == MoveStep::cancel) return erase_object(command.id);
  VolumeMove move = *known;
  if (command.step == MoveStep::start) move.stage = MoveStage::starting;
  move.deadline = context.now + (move.stage == MoveStage::starting ? move_placement_timeout : volume_move_lease);
  Edit edit{.receipt = {.id = to_string(move.id)}};
  edit.batch.put(std::move(move));
  return edit;
}

}  // namespace shoal::plan
