#include "plan/diagnose.hpp"

#include <algorithm>

#include "plan/subnets.hpp"
#include "plan/writes.hpp"

namespace shoal::plan {
namespace {

// A task that gives no reason is taken for stuck once it is this late.
constexpr Duration patience = 1min;

std::string_view remedy_for(const Task& task) {
  if (!is_assigned(task)) return "compare the service's placement and reservations with `docker node inspect`";
  if (task.blocked) return "it goes on by itself once that task has stopped";
  return "Shoal keeps trying, so look at the Docker engine's log on that node, and restart the engine if it is stuck";
}

std::optional<Finding> examine(const Task& task, const Blueprint& blueprint, const Node* node, Timestamp now) {
  const bool is_stopping = occupies_node(task) && !is_wanted(task.desired);
  if (!is_stopping && (!is_wanted(task.desired) || task.status.state == TaskState::complete)) return std::nullopt;

  std::string subject = "task " + task_name(task, blueprint);
  if (is_stopping && node != nullptr && node->status.state == NodeState::down) {
    return Finding{{},
                   std::move(subject),
                   "it should stop, but its node is down, so it keeps its addresses",
                   "bring the node back, or remove it with `docker node rm`"};
  }
  if (!task.status.error.empty()) return to_finding(std::move(subject), task.status.error, remedy_for(task));
  if (!is_stopping && task.status.state == TaskState::running) return std::nullopt;

  const Duration grace = bounded(blueprint.spec.container.stop_grace_period.value_or(default_stop_grace_period));
  const Timestamp since = std::max(task.meta.updated_at, task.start_after);
  if (now - since < patience + (is_stopping ? grace : 0s)) return std::nullopt;
  const std::string age = format_duration(std::chrono::floor<std::chrono::seconds>(now - since));
  if (is_stopping) return to_finding(std::move(subject), "it was told to stop " + age + " ago", remedy_for(task));
  return to_finding(std::move(subject), fmt::format("it has been {} for {}", task.status.state, age),
                    task.status.state == TaskState::starting ? "see its health checks with `docker inspect` on its node"
                                                             : "check that its node can pull the image");
}

// A succession takes a few seconds, or a few minutes with a large image.
std::optional<Finding> examine(const Service& predecessor, const Service& holder, Timestamp now) {
  if (now - holder.meta.created_at < patience) return std::nullopt;
  const std::string name = shown_name(predecessor);
  if (!predecessor.is_retired) {
    return Finding{{},
                   "service " + holder.spec.name,
                   fmt::format("it has not become healthy, so its predecessor {} is still running", name),
                   fmt::format("see `docker service ps {}`, then update it or remove it", holder.spec.name)};
  }
  if (is_deleted(predecessor)) return std::nullopt;
  return Finding{
      {}, "service " + name, "it has been replaced, but not removed", fmt::format("run `docker service rm {}`", name)};
}

}  // namespace

Findings diagnose(const Snapshot& snapshot, Timestamp now) {
  Findings findings;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (node->manager_address && !node->is_reachable) {
      findings.push_back({node->description.hostname, "manager", "it does not count towards the quorum",
                          "see `docker info` there and check that its port 7946/tcp is open, or demote it"});
    }
    if (node->status.state == NodeState::ready) continue;
    const std::string message = fmt::format("it is {}: {}", node->status.state, node->status.message);
    findings.push_back(to_finding("node", message, "bring it back, or remove it with `docker node rm`"));
    findings.back().node = node->description.hostname;
  }
  for (const auto& [id, network] : snapshot.all<Network>())
    std::ranges::move(find_overlaps(snapshot, *network), std::back_inserter(findings));
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (is_succeeded(*service)) {
      if (auto finding = examine(*service, *snapshot.line_of(*service).front(), now))
        findings.push_back(std::move(*finding));
      continue;
    }
    const auto& update = service->update_status;
    if (!update || (update->state != UpdateState::paused && update->state != UpdateState::rollback_paused)) continue;
    findings.push_back({{},
                        "service " + service->spec.name,
                        update->message,
                        "see `docker service ps`, then update the service again or roll it back"});
  }
  for (const auto& [id, task] : snapshot.all<Task>()) {
    const Node* node = snapshot.find(task->node);
    auto finding = examine(*task, snapshot.blueprint_of(*task), node, now);
    if (!finding) continue;
    if (node != nullptr) finding->node = node->description.hostname;
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace shoal::plan
