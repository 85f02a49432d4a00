#include "plan/doctor/diagnose.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/access/authentication.hpp"
#include "model/finding_groups.hpp"
#include "model/validate/network_options.hpp"
#include "plan/allocator/subnets.hpp"
#include "plan/decision.hpp"
#include "plan/doctor/label_findings.hpp"
#include "plan/doctor/service_findings.hpp"
#include "plan/doctor/volume_findings.hpp"

namespace shoal::plan {
namespace {

// A task that gives no reason is taken for stuck once it is this late.
constexpr Duration stall_timeout = 1min;
constexpr std::size_t max_slots_named = 3;

constexpr std::string_view stuck_engine_remedy =
    "Shoal keeps trying, so look at the Docker engine's log on that node, and restart the engine if it is stuck";
constexpr std::string_view placement_remedy =
    "compare the service's placement, reservations and devices with `docker node inspect`";

std::string keep_data_remedy(std::vector<std::string> slots) {
  const std::size_t unnamed = slots.size() - std::min(slots.size(), max_slots_named);
  slots.resize(slots.size() - unnamed);
  return fmt::format("bring the node back, because it holds the data of {}{} (see `shoal volume ls`)",
                     join(slots, ", "), unnamed > 0 ? fmt::format(" and {} more", unnamed) : "");
}

// This one finding also covers the node's tasks, and its missing vote if it is a manager.
Finding unready_node_finding(const Snapshot& snapshot, const Node& node) {
  Finding finding = to_finding("node", fmt::format("it is {}: {}", node.status.state, node.status.message), "");
  if (node.manager_address && !node.is_reachable) finding.cause += ", and it does not count towards the quorum";
  const std::size_t stopping = snapshot.load_on(node.id).stopping.size();
  if (stopping > 0)
    finding.cause += fmt::format(" (tasks there that should stop, and keep their addresses: {})", stopping);

  if (auto slots = slots_with_data_on(snapshot, node.id); !slots.empty()) {
    // A manager from before a recovery has no keys, and its message advises removing it.
    const bool keeps_advice = !finding.remedy.empty() && !node.keys.empty();
    finding.remedy = keep_data_remedy(std::move(slots)) + (keeps_advice ? ": " + finding.remedy : "");
  } else if (finding.remedy.empty()) {
    finding.remedy = fmt::format("bring it back, or if it is gone for good, {}remove it with `docker node rm`",
                                 is_manager(node) ? "demote it and " : "");
  }
  return finding;
}

std::optional<Finding> examine_node(const Snapshot& snapshot, const Node& node) {
  if (node.status.state != NodeState::ready) return unready_node_finding(snapshot, node);
  if (!node.manager_address || node.is_reachable) return std::nullopt;
  return Finding{.subject = "manager",
                 .cause = "it does not count towards the quorum",
                 .remedy = "see `docker info` there and check that its port 7946/tcp is open, or demote it"};
}

// A grant that has expired ended as it was meant to.
Findings examine_grants(const Snapshot& snapshot, Timestamp now) {
  Findings findings;
  for (const auto& [id, grant] : snapshot.all<Grant>()) {
    if (state_of(*grant, snapshot.cluster(), to_wall_time(clock_offsets_of(snapshot), now)) != GrantState::ca_rotated)
      continue;
    findings.push_back(
        {.subject = fmt::format("grant {}", id),
         .cause = "it ended when the cluster's CA was rotated",
         .remedy = fmt::format("run `shoal access grant {0}` again for a new file, or `shoal access revoke {0}`", id)});
  }
  return findings;
}

struct Stall {
  std::string scope;  // The ID of the node or the service that is at fault.
  std::string reason;
  Finding finding;  // Without its subject and node.
};

// Whether the task has a node, and the planner does not let it start yet.
bool is_kept_from_starting(const Task& task) {
  return task.reason == TaskReason::waiting_for_task || task.reason == TaskReason::backing_off;
}

// A node's errors quote container IDs, so they are grouped by the task's state and not by their text.
Stall stall_with_node_error(const Task& task) {
  return {to_string(task.node), is_wanted(task.desired) ? std::string{to_string(task.status.state)} : "stopping",
          to_finding("", task.status.error, stuck_engine_remedy)};
}

Stall stall_with_reason(const Task& task, const std::string& text) {
  if (is_kept_from_starting(task))
    return {to_string(task.service), "blocked",
            to_finding("", text, "it goes on by itself once that task has stopped")};
  if (task.reason == TaskReason::waiting_for_dependency)
    return {to_string(task.service), text,
            to_finding("", text, "it starts by itself then; see `docker service ps` of that")};
  // Slots that wait for different data need different remedies, so only equal texts share a finding.
  return {to_string(task.service), text, to_finding("", text, placement_remedy)};
}

std::optional<Stall> stall_without_reason(const Task& task, const TaskTemplate& task_template, Timestamp now) {
  const bool is_stopping = !is_wanted(task.desired);
  if (!is_stopping && task.status.state == TaskState::running) return std::nullopt;
  const Duration grace = bounded(task_template.spec.container.stop_grace_period.value_or(default_stop_grace_period));
  const Timestamp since = std::max(task.meta.updated_at, task.start_after);
  if (now - since < stall_timeout + (is_stopping ? grace : 0s)) return std::nullopt;
  const std::string age = format_duration(std::chrono::floor<std::chrono::seconds>(now - since));
  if (is_stopping) {
    return Stall{to_string(task.node),
                 "stopping",
                 {.cause = "it was told to stop " + age + " ago", .remedy = std::string{stuck_engine_remedy}}};
  }
  return Stall{
      to_string(task.service),
      std::string{to_string(task.status.state)},
      {.cause = fmt::format("it has been {} for {}", task.status.state, age),
       .remedy = task.status.state == TaskState::starting ? "see its health checks with `docker inspect` on its node"
                                                          : "check that its node can pull the image"}};
}

// `is_restarting` says that its service has a finding for its failures, which covers its back-off and its lateness.
std::optional<Stall> find_stall(const Snapshot& snapshot, const Task& task, bool is_restarting, Timestamp now) {
  if (is_live(task) ? task.is_standby : !occupies_node(task)) return std::nullopt;
  if (task.status.unhealthy) {
    if (is_restarting) return std::nullopt;
    return Stall{to_string(task.service),
                 "unhealthy",
                 {.cause = "it has failed its health check, and is being stopped",
                  .remedy = "once it has stopped, `docker service ps --no-trunc` shows what the check printed"}};
  }
  if (has_node_error(task)) return stall_with_node_error(task);
  // Such a wait is part of an update. A predecessor that is late, and an update that is paused, have their own
  // findings.
  const bool awaits_predecessor = task.reason == TaskReason::waiting_for_predecessor;
  if (awaits_predecessor && task.status.state == TaskState::ready) return std::nullopt;
  const bool is_held_back = task.reason != TaskReason::none && !awaits_predecessor;
  if (is_restarting && (!is_held_back || (is_kept_from_starting(task) && now < task.start_after))) return std::nullopt;
  if (is_held_back) return stall_with_reason(task, shown_error(snapshot, task));
  return stall_without_reason(task, snapshot.task_template_of(task), now);
}

Findings examine_tasks(const Snapshot& snapshot, const std::set<TaskId>& restarting, Timestamp now) {
  FindingGroups groups;
  for (const auto& [id, task] : snapshot.all<Task>()) {
    const Node* node = snapshot.find(task->node);
    if (node != nullptr && node->status.state != NodeState::ready) continue;
    auto stall = find_stall(snapshot, *task, restarting.contains(id), now);
    if (!stall) continue;
    stall->finding.subject = "task " + task_name(*task, snapshot.task_template_of(*task));
    if (node != nullptr) stall->finding.node = node->description.hostname;
    groups.add(stall->scope, stall->reason, std::move(stall->finding));
  }
  return groups.merged();
}

Findings examine_networks(const Snapshot& snapshot) {
  FindingGroups groups;
  for (const auto& [id, network] : snapshot.all<Network>()) {
    // Such a network was stored before its options were checked.
    if (const auto checked = check_options(network->spec); !checked && !is_deleted(*network)) {
      groups.add(to_string(id), "options",
                 {.subject = "network " + network->spec.name,
                  .cause = checked.error().message,
                  .remedy = "create a network with the corrected option, and move the services to it"});
    }
    // Nodes on one LAN all overlap a subnet in the same way.
    for (const Finding& overlap : find_overlaps(snapshot, *network)) groups.add(to_string(id), overlap.cause, overlap);
  }
  return groups.merged();
}

}  // namespace

Findings diagnose(const Snapshot& snapshot, Timestamp now) {
  Findings findings;
  const auto append = [&findings](Findings more) { std::ranges::move(more, std::back_inserter(findings)); };
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (auto finding = examine_node(snapshot, *node))
      findings.emplace_back(std::move(*finding)).node = node->description.hostname;
  }
  append(examine_networks(snapshot));
  std::set<TaskId> restarting;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    ServiceFindings examined = examine_service(snapshot, *service, now);
    append(std::move(examined.findings));
    restarting.merge(examined.restarting);
  }
  append(examine_tasks(snapshot, restarting, now));
  append(volume_findings(snapshot));
  append(label_findings(snapshot));
  append(examine_grants(snapshot, now));
  return findings;
}

}  // namespace shoal::plan
