#include "plan/orchestrator/autoscaler.hpp"

#include <algorithm>
#include <cmath>

#include "model/labels/autoscale.hpp"
#include "plan/commands/cluster_limits.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {
namespace {

constexpr Duration task_warm_up_time = 10s;
constexpr double margin_above_target = 0.1;

std::vector<const Service*> autoscaled_services(const Snapshot& snapshot) {
  std::vector<const Service*> services;
  for (const ServiceId& id : snapshot.label_index().with_label(autoscale_label)) {
    const Service* service = snapshot.find(id);
    if (holds_name(*service) && service->spec.mode.replicated && autoscale_policy_of(service->spec.labels))
      services.push_back(service);
  }
  return services;
}

// A replica that was not measured counts against a change: as idle for growing, and as at its target for shrinking.
std::uint64_t recommend_replicas(const Snapshot& snapshot, const Service& service, const CpuTarget& target,
                                 const CpuByTask& cpu) {
  const std::uint64_t current = service.spec.mode.replicated->replicas;
  std::uint64_t unmeasured = current;
  double used = 0;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    const auto measured = cpu.find(id);
    if (measured == cpu.end() || !is_serving(*task)) continue;
    used += measured->second;
    unmeasured -= std::min<std::uint64_t>(unmeasured, 1);
  }
  // One step at most doubles the service, which also bounds what a node's false report can do.
  const auto needed =
      static_cast<std::uint64_t>(std::min(std::ceil(used / target.cores), 2.0 * static_cast<double>(current)));
  // Tasks that are held at their limit must still be seen as above the target.
  const double threshold =
      std::min(target.cores * (1 + margin_above_target), (target.cores + target.limit.value_or(HUGE_VAL)) / 2);
  if (used > threshold * static_cast<double>(current)) return needed;
  return is_rolling(service) ? current : std::min(needed + unmeasured, current);
}

}  // namespace

std::map<NodeId, std::set<TaskId>> tasks_to_measure(const Snapshot& snapshot, Timestamp now) {
  std::map<NodeId, std::set<TaskId>> tasks;
  for (const Service* service : autoscaled_services(snapshot)) {
    for (const auto& [id, task] : snapshot.tasks_of(service->id)) {
      if (is_serving(*task) && now >= task->running_since.value_or(now) + task_warm_up_time)
        tasks[task->node].insert(id);
    }
  }
  return tasks;
}

Batch Autoscaler::decide(const Snapshot& snapshot, const CpuByTask& cpu, Timestamp now) {
  Batch batch;
  auto earlier = std::exchange(histories_, {});
  for (const Service* service : autoscaled_services(snapshot)) {
    // More replicas of a spec that has failed would only fail too.
    if (is_paused(*service)) continue;
    const AutoscalePolicy policy = *autoscale_policy_of(service->spec.labels);
    const std::uint64_t current = service->spec.mode.replicated->replicas;
    auto& [recent, known] = histories_[service->id] = std::move(earlier[service->id]);
    if (std::exchange(known, current) != current) recent.clear();
    const std::uint64_t previous = recent.empty() ? current : recent.back().replicas;
    const std::uint64_t latest = recommend_replicas(snapshot, *service, cpu_target_of(policy, service->spec.task), cpu);
    recent.push_back({now, latest});
    while (recent.size() > 1 && recent[1].time <= now - policy.cooldown) recent.pop_front();

    std::uint64_t replicas = std::max(current, std::min(previous, latest));
    if (recent.front().time <= now - policy.cooldown)
      replicas = std::min(replicas, std::ranges::max(recent, {}, &Recommendation::replicas).replicas);
    replicas = std::clamp(replicas, policy.min, policy.max);
    if (replicas == current) continue;

    Service scaled = *service;
    scaled.spec.mode.replicated->replicas = replicas;
    Batch wider = batch;
    wider.put(std::move(scaled));
    if (!check_cluster_limits(snapshot, wider)) continue;
    batch = std::move(wider);
    known = replicas;
  }
  return batch;
}

void keep_autoscaled_count(ServiceSpec& spec, const ServiceSpec* current) {
  const auto policy = autoscale_policy_of(spec.labels);
  if (!policy || !spec.mode.replicated) return;
  const Replicated& count =
      current != nullptr && current->mode.replicated ? *current->mode.replicated : *spec.mode.replicated;
  spec.mode.replicated->replicas = std::clamp(count.replicas, policy->min, policy->max);
}

}  // namespace shoal::plan
