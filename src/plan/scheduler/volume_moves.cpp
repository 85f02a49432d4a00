#include "plan/scheduler/volume_moves.hpp"

#include "base/text.hpp"
#include "model/volumes/move_plan.hpp"
#include "model/volumes/storage.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {
namespace {

struct SlotsOfMove {
  bool has_arrived = false;  // A slot has run on the new node, so the new copy may have the only record of a write.
  bool is_starting = false;
  bool has_failed = false;
  bool is_wanted = false;  // Some slot has a task that is meant to run.
};

SlotsOfMove slots_of_move(const VolumeMove& move, const Snapshot& snapshot) {
  SlotsOfMove slots;
  for (const VolumeAffinityId& slot : move.slots) {
    const VolumeAffinity* affinity = snapshot.find(slot);
    if (affinity == nullptr) continue;
    slots.has_arrived |= affinity->node == move.to;
    for (const Service* service : snapshot.named<Service>(service_name_of(*affinity))) {
      for (const auto& [id, task] : snapshot.tasks_of(service->id)) {
        if (affinity_id(service->spec.name, task->slot) != slot) continue;
        slots.is_wanted |= is_wanted(task->desired);
        if (task->node != move.to || task->created_revision < move.began) continue;
        slots.has_arrived |= has_run(*task);
        slots.is_starting |= occupies_node(*task);
        slots.has_failed |= is_terminal(task->status.state);
      }
    }
  }
  return slots;
}

// Slots that have not run on the new node yet must follow those that have.
void move_affinities(Batch& batch, const VolumeMove& move, const Snapshot& snapshot, const Context& context) {
  const Node* to = snapshot.find(move.to);
  for (const VolumeAffinityId& slot : move.slots) {
    const VolumeAffinity* known = snapshot.find(slot);
    if (known == nullptr || known->node == move.to || to == nullptr) continue;
    VolumeAffinity affinity = *known;
    affinity.volume_names = volume_names_of(*known);
    std::erase(affinity.former_hosts, to->description.hostname);
    if (!known->hostname.empty()) affinity.former_hosts.push_back(known->hostname);
    affinity.node = to->id;
    affinity.hostname = to->description.hostname;
    affinity.since = context.now;
    batch.put(std::move(affinity));
  }
}

}  // namespace

Hold hold_for_move(const Snapshot& snapshot, const VolumeMove& move) {
  const Node* to = snapshot.find(move.to);
  return {TaskReason::waiting_for_data,
          fmt::format("its data (volume {}) is being moved to node {}; it starts when that has ended",
                      join(move.volumes, ", "), to != nullptr ? to->description.hostname : to_string(move.to))};
}

const VolumeMove* move_touching(const Snapshot& snapshot, const Task& task, const Node& node) {
  for (const auto& [id, move] : snapshot.all<VolumeMove>()) {
    if (move->from != node.id && move->to != node.id) continue;
    const auto mounted = mount_sources_on(node, task, snapshot.task_template_of(task), is_named_volume);
    if (std::ranges::find_first_of(mounted, move->volumes) != mounted.end()) return move.get();
  }
  return nullptr;
}

Decision end_volume_moves(const Snapshot& snapshot, const Context& context) {
  Decision decision;
  for (const auto& [id, move] : snapshot.all<VolumeMove>()) {
    const bool is_copied = move->stage == MoveStage::starting;
    const SlotsOfMove slots = is_copied ? slots_of_move(*move, snapshot) : SlotsOfMove{};
    if (is_copied && (slots.has_arrived || (!slots.is_wanted && !slots.has_failed && !slots.is_starting))) {
      move_affinities(decision.batch, *move, snapshot, context);
      decision.batch.erase(id);
    } else if (slots.is_starting) {
      continue;  // The task may run at any moment, so there is no way back until it has ended.
    } else if (slots.has_failed || context.now >= move->deadline) {
      decision.batch.erase(id);
    } else {
      decision.revisit_at(move->deadline);
    }
  }
  return decision;
}

}  // namespace shoal::plan
