#include "plan/orchestrate.hpp"

namespace shoal::plan {
namespace {

bool fill(Roster& roster, const SlotKey& key) {
  const auto slot = roster.slots().find(key);
  if (slot != roster.slots().end() && slot->second.filled) return false;
  roster.make(key, TaskOrigin::vacancy);
  return true;
}

// The slots most worth keeping come first: running ones, then one from each node in turn, then low numbers.
void sort_by_worth(std::vector<const Slot*>& slots) {
  std::map<std::pair<bool, NodeId>, std::size_t> crowds;
  std::map<const Slot*, std::tuple<bool, std::size_t, std::uint64_t>> ranks;
  for (const Slot* slot : slots) {
    const bool idle = !is_running(slot->head);
    const bool placed = slot->head != nullptr && is_assigned(*slot->head);
    ranks[slot] = {idle, placed ? crowds[{idle, slot->head->node}]++ : SIZE_MAX, slot->key.number};
  }
  std::ranges::sort(slots, {}, [&ranks](const Slot* slot) { return ranks.at(slot); });
}

void scale_replicas(Roster& roster, std::uint64_t replicas) {
  std::vector<const Slot*> filled;
  for (const auto& [key, slot] : roster.slots()) {
    if (slot.filled) filled.push_back(&slot);
  }
  for (std::uint64_t number = 1, count = filled.size(); count < replicas; ++number) {
    if (fill(roster, {.number = number})) ++count;
  }
  if (filled.size() <= replicas) return;
  sort_by_worth(filled);
  for (std::size_t i = replicas; i < filled.size(); ++i) {
    for (const Task* task : filled[i]->tasks) roster.stop(*task, TaskState::remove);
  }
}

void scale_job(Roster& roster, const ReplicatedJob& job) {
  std::uint64_t busy = 0;
  for (const auto& [key, slot] : roster.slots()) busy += slot.head != nullptr ? 1 : 0;
  for (std::uint64_t number = 0; number < *job.total_completions && busy < *job.max_concurrent; ++number) {
    if (fill(roster, {.number = number})) ++busy;
  }
}

void cover_nodes(Roster& roster) {
  for (const auto& [id, node] : roster.snapshot.all<Node>()) {
    if (node->status.state == NodeState::ready && roster.covers(node.get())) fill(roster, {.node = id});
  }
}

}  // namespace

void scale(Roster& roster) {
  const ServiceMode& mode = roster.service.spec.mode;
  if (mode.replicated) return scale_replicas(roster, mode.replicated->replicas);
  if (mode.replicated_job) return scale_job(roster, *mode.replicated_job);
  cover_nodes(roster);
}

}  // namespace shoal::plan
