#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/orchestrate.hpp"

#include "model/volumes/storage.hpp"

namespace shoal::plan {
namespace {

bool fill(OrchestratorPass& pass, const SlotKey& key) {
  const auto slot = pass.slots().find(key);
  if (slot != pass.slots().end() && slot->second.filled) return false;
  pass.decision.batch.put(pass.new_task(key, TaskOrigin::vacancy));
  return true;
}

// The slots most worth keeping come first: running ones, then one from each node in turn, then low numbers.
void sort_for_scale_down(std::vector<const Slot*>& slots) {
  using Rank = std::tuple<bool, std::size_t, std::uint64_t>;
  std::map<std::pair<bool, NodeId>, std::size_t> crowds;
  std::vector<std::pair<Rank, const Slot*>> ranked;
  ranked.reserve(slots.size());
  for (const Slot* slot : slots) {
    const Task* task = slot->predecessor != nullptr ? slot->predecessor : slot->head;
    const bool idle = !is_running(task);
    const bool placed = task != nullptr && is_assigned(*task);
    ranked.emplace_back(Rank{idle, placed ? crowds[{idle, task->node}]++ : SIZE_MAX, slot->key.number}, slot);
  }
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, slots.begin(), [](const auto& entry) { return entry.second; });
}

// Fills the lowest vacant slots, from number `first` and below `end`, until it has filled `count` or the batch is full.
void fill_lowest(OrchestratorPass& pass, std::uint64_t first, std::uint64_t end, std::uint64_t count) {
  for (std::uint64_t number = first; number < end && count > 0 && !pass.decision.is_full(); ++number) {
    if (fill(pass, {.number = number})) --count;
  }
}

void scale_replicas(OrchestratorPass& pass, std::uint64_t replicas) {
  std::vector<const Slot*> filled;
  for (const auto& [key, slot] : pass.slots()) {
    if (slot.filled) filled.push_back(&slot);
  }
  if (filled.size() <= replicas) return fill_lowest(pass, 1, UINT64_MAX, replicas - filled.size());
  // A slot that is waiting or failing may have the data that matters. So a service with local volumes gives up its
  // highest slots, as a StatefulSet does.
  if (std::ranges::none_of(pass.service.spec.task.container.mounts, is_local_volume)) sort_for_scale_down(filled);
  // Removing from the end leaves the order of the rest as it is, so several steps choose the same slots as one would.
  for (; filled.size() > replicas && !pass.decision.is_full(); filled.pop_back()) {
    for (const Task* task : filled.back()->tasks) pass.stop(*task, TaskState::remove);
  }
}

void scale_job(OrchestratorPass& pass, const ReplicatedJob& job) {
  std::uint64_t busy = 0;
  for (const auto& [key, slot] : pass.slots()) busy += slot.head != nullptr ? 1 : 0;
  if (busy < *job.max_concurrent) fill_lowest(pass, 0, *job.total_completions, *job.max_concurrent - busy);
}

void cover_nodes(OrchestratorPass& pass) {
  for (const auto& [id, node] : pass.snapshot.all<Node>()) {
    if (pass.decision.is_full()) return;
    if (node->status.state == NodeState::ready && pass.covers(node.get())) fill(pass, {.node = id});
  }
}

}  // namespace

void scale(OrchestratorPass& pass) {
  if (is_between_runs(pass.service)) return;
  const ServiceMode& mode = pass.service.spec.mode;
  if (mode.replicated) return scale_replicas(pass, mode.replicated->replicas);
  if (mode.replicated_job) return scale_job(pass, *mode.replicated_job);
  cover_nodes(pass);
}

}  // namespace shoal::plan
