#include "plan/orchestrator/orchestrate.hpp"

#include "model/volumes/storage.hpp"

namespace shoal::plan {
namespace {

bool fill(OrchestratorPass& pass, const SlotKey& key) {
  const auto slot = pass.slots().find(key);
  if (slot != pass.slots().end() && slot->second.filled) return false;
  pass.create_task(key, TaskOrigin::vacancy);
  return true;
}

// The slots most worth keeping come first: running ones, then one from each node in turn, then low numbers.
void sort_for_scale_down(std::vector<const Slot*>& slots) {
  std::map<std::pair<bool, NodeId>, std::size_t> crowds;
  std::map<const Slot*, std::tuple<bool, std::size_t, std::uint64_t>> ranks;
  for (const Slot* slot : slots) {
    const bool idle = !is_running(slot->head);
    const bool placed = slot->head != nullptr && is_assigned(*slot->head);
    ranks[slot] = {idle, placed ? crowds[{idle, slot->head->node}]++ : SIZE_MAX, slot->key.number};
  }
  std::ranges::sort(slots, {}, [&ranks](const Slot* slot) { return ranks.at(slot); });
}

void scale_replicas(OrchestratorPass& pass, std::uint64_t replicas) {
  std::vector<const Slot*> filled;
  for (const auto& [key, slot] : pass.slots()) {
    if (slot.filled) filled.push_back(&slot);
  }
  for (std::uint64_t number = 1, count = filled.size(); count < replicas; ++number) {
    if (fill(pass, {.number = number})) ++count;
  }
  if (filled.size() <= replicas) return;
  // A slot that is waiting or failing may have the data that matters. So a service with local volumes gives up its
  // highest slots, as a StatefulSet does.
  if (std::ranges::none_of(pass.service.spec.task.container.mounts, is_local_volume)) sort_for_scale_down(filled);
  for (std::size_t i = replicas; i < filled.size(); ++i) {
    for (const Task* task : filled[i]->tasks) pass.stop(*task, TaskState::remove);
  }
}

void scale_job(OrchestratorPass& pass, const ReplicatedJob& job) {
  std::uint64_t busy = 0;
  for (const auto& [key, slot] : pass.slots()) busy += slot.head != nullptr ? 1 : 0;
  for (std::uint64_t number = 0; number < *job.total_completions && busy < *job.max_concurrent; ++number) {
    if (fill(pass, {.number = number})) ++busy;
  }
}

void cover_nodes(OrchestratorPass& pass) {
  for (const auto& [id, node] : pass.snapshot.all<Node>()) {
    if (node->status.state == NodeState::ready && pass.covers(node.get())) fill(pass, {.node = id});
  }
}

}  // namespace

void scale(OrchestratorPass& pass) {
  const ServiceMode& mode = pass.service.spec.mode;
  if (mode.replicated) return scale_replicas(pass, mode.replicated->replicas);
  if (mode.replicated_job) return scale_job(pass, *mode.replicated_job);
  cover_nodes(pass);
}

}  // namespace shoal::plan
