#include "plan/orchestrator/rebalance.hpp"

#include <algorithm>

#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/even_spread.hpp"

namespace shoal::plan {
namespace {

// A node that keeps coming and going must not draw replicas each time.
constexpr Duration node_settling_time = 30s;

std::uint64_t digest_of_steady_nodes(OrchestratorPass& pass) {
  const NodeSelector selector{pass.service.spec.task.placement};
  std::uint64_t digest = 1;
  for (const auto& [id, node] : pass.snapshot.all<Node>()) {
    if (node->status.state != NodeState::ready || !pass.covers(node.get()) || !selector.admits(*node)) continue;
    if (const Timestamp settled = node->state_since + node_settling_time; pass.context.now < settled) {
      pass.decision.revisit_at(settled);
    } else {
      digest += std::hash<std::string_view>{}(id.text.view());
    }
  }
  return digest;
}

// A volume that the task only reads counts too, since another node would give it an empty one.
bool has_local_data(const Node& node, const Task& task, const TaskTemplate& task_template) {
  const auto is_local = [](const Mount& mount) {
    Mount writable = mount;
    writable.read_only = false;
    return is_local_volume(writable);
  };
  const auto is_on_node = [&node](const std::string& volume) { return is_local_on(node, volume); };
  return std::ranges::any_of(mount_sources_on(node, task, task_template, is_local), is_on_node) ||
         std::ranges::any_of(task_template.spec.container.mounts, is_lasting_bind);
}

// Why the slot must stay on its node, or "".
std::string_view reason_to_stay(const OrchestratorPass& pass, const Slot& slot) {
  const Node* node = pass.snapshot.find(slot.head->node);
  if (node == nullptr || node->status.state != NodeState::ready || !is_serving(*slot.head) ||
      slot.predecessor != nullptr)
    return "its slots are not all running";
  const TaskTemplate& task_template = pass.snapshot.task_template_of(*slot.head);
  if (has_local_data(*node, *slot.head, task_template) || !failover_delay(pass.service.spec.labels, Duration{}))
    return "its slots stay with their local volumes or bind mounts";
  const RestartCondition condition = task_template.spec.restart_policy.value_or(RestartPolicy{}).condition;
  return condition == RestartCondition::none ? "its restart condition is none, so its tasks are never replaced" : "";
}

// A slot that is on its way to another node counts there already.
std::vector<Replica> replicas_in(const OrchestratorPass& pass) {
  std::vector<Replica> replicas;
  for (const auto& [key, slot] : pass.slots()) {
    if (slot.head != nullptr && !slot.head->node.empty())
      replicas.push_back({slot.head, reason_to_stay(pass, slot).empty()});
  }
  return replicas;
}

std::vector<ReplicaMove> find_moves(const OrchestratorPass& pass, const std::vector<Replica>& replicas,
                                    std::size_t max_moves) {
  return moves_to_even_spread(pass.snapshot, make_task_template(pass.service), replicas, max_moves);
}

// An update and scaling go first. Each changes where the replicas are.
bool is_changing(const OrchestratorPass& pass) {
  std::uint64_t current = 0;
  for (const auto& [key, slot] : pass.slots()) current += slot.filled && !slot.outdated ? 1 : 0;
  return current != pass.service.spec.mode.replicated->replicas || is_rolling(pass.service) || is_paused(pass.service);
}

struct RebalanceProgress {
  std::uint64_t busy = 0;
  bool has_failed = false;
};

// The first move is watched for the whole monitor period, so that a node on which tasks crash gets no second one.
RebalanceProgress progress_of_moves(OrchestratorPass& pass, const UpdateConfig& config) {
  RebalanceProgress progress;
  std::vector<Timestamp> running_since;
  for (const auto& [key, slot] : pass.slots()) {
    if (is_being_refilled(pass, slot)) ++progress.busy;
    for (const Task* task : slot.tasks) {
      if (!task->is_rebalancing || task->created_revision <= pass.service.rebalance.began) continue;
      const TaskState state = task->status.state;
      progress.has_failed |= state == TaskState::failed || state == TaskState::rejected || finds_no_place(*task);
      if (task->running_since) running_since.push_back(*task->running_since);
    }
  }
  std::ranges::sort(running_since);
  for (std::size_t i = 0; i < running_since.size(); ++i) {
    const Timestamp end = running_since[i] + (i == 0 ? std::max(config.monitor, config.delay) : config.delay);
    if (pass.context.now >= end) continue;
    pass.decision.revisit_at(end);
    ++progress.busy;
  }
  return progress;
}

void write_rebalance_status(OrchestratorPass& pass, RebalanceStatus status) {
  Service service = pass.service;
  service.rebalance = status;
  pass.decision.batch.put(std::move(service));
}

// The successor gets its node here, so that the move is the one that was found to help.
void move_slot(OrchestratorPass& pass, const ReplicaMove& move) {
  Task successor = pass.new_task(slot_of(pass.service, *move.task), TaskOrigin::move, move.task);
  successor.node = move.to->id;
  successor.is_rebalancing = true;
  pass.decision.batch.put(std::move(successor));
}

}  // namespace

void rebalance(OrchestratorPass& pass) {
  const Service& service = pass.service;
  if (!service.spec.mode.replicated) return;
  const std::uint64_t nodes = wants_rebalancing(service.spec.labels) ? digest_of_steady_nodes(pass) : 0;
  if (nodes != service.rebalance.nodes) {
    const bool begins = nodes != 0 && !is_being_rebalanced(service);
    return write_rebalance_status(pass, {nodes, begins ? next_revision(pass.snapshot) : service.rebalance.began});
  }
  if (!is_being_rebalanced(service)) return;

  const UpdateConfig config = update_config_of(service);
  const auto [busy, has_failed] = progress_of_moves(pass, config);
  if (has_failed) return write_rebalance_status(pass, {nodes});
  const std::uint64_t parallelism = config.parallelism != 0 ? config.parallelism : UINT64_MAX;
  if (busy >= parallelism || is_changing(pass)) return;
  const auto moves = find_moves(pass, replicas_in(pass), std::min<std::uint64_t>(parallelism - busy, max_step_size));
  for (const ReplicaMove& move : moves) move_slot(pass, move);
  if (moves.empty() && busy == 0) write_rebalance_status(pass, {nodes});
}

RebalancePreview preview_rebalance(const Snapshot& snapshot, const Service& service) {
  const Context timeless;
  Decision unused;
  const OrchestratorPass pass{snapshot, service, timeless, unused};
  RebalancePreview preview{.service = service.spec.name, .is_under_way = is_being_rebalanced(service)};
  std::vector<Replica> replicas = replicas_in(pass);
  for (const auto& [task, to] : find_moves(pass, replicas, max_step_size))
    preview.moves.push_back({task->slot, snapshot.find(task->node)->description.hostname, to->description.hostname});
  if (!preview.moves.empty() && is_paused(service)) preview.obstacle = "its update is paused";
  if (!preview.moves.empty()) return preview;

  for (Replica& replica : replicas) replica.is_movable = true;
  for (const ReplicaMove& move : find_moves(pass, replicas, 1))
    preview.obstacle = reason_to_stay(pass, pass.slots().at(slot_of(service, *move.task)));
  return preview;
}

}  // namespace shoal::plan
