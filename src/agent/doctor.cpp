// A node's side of `shoal doctor`.
#include <algorithm>

#include "agent/agent.hpp"
#include "model/finding_groups.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

constexpr Duration engine_timeout = 5s;
// The agent is always a moment behind the engine, so only what is still there after this is reported.
constexpr Duration recheck_delay = 1s;

constexpr std::string_view engine_remedy =
    "Shoal keeps trying, so look at the Docker engine's log, and restart the engine if it is stuck";

using Runners = std::map<TaskId, TaskRunner>;

// One thing in which the engine differs from the view.
struct Mismatch {
  std::string subject;
  std::string kind;        // Says what is wrong, in the same words for every subject.
  std::string last_error;  // Why the last attempt to repair it failed, if it did.
};
using Mismatches = std::vector<Mismatch>;

Mismatches compare_tasks(const Ptr<View>& view, const ContainerList& task_containers,
                         const std::vector<TaskId>& with_files, const Runners& runners) {
  const auto last_error_of = [&](const TaskId& id) { return runners.contains(id) ? runners.at(id).last_error() : ""; };
  Mismatches mismatches;
  for (const auto& [id, summary] : task_containers) {
    const auto assigned = find_assigned_task(view, id);
    if (assigned && !(summary.is_running && is_terminal(assigned->task.status.state))) continue;
    mismatches.push_back({fmt::format("container {} of task {}", summary.container.substr(0, short_id_length), id),
                          assigned ? "its task has ended, but it runs" : "its task is gone, but it is still there",
                          last_error_of(id)});
  }
  for (const auto& [id, assignment] : view->assignments) {
    const auto assigned = find_assigned_task(view, id);
    if (!assigned || is_terminal(assigned->task.status.state)) continue;
    const bool runs = task_containers.contains(id) && task_containers.at(id).is_running;
    const std::string subject = "task " + task_name(assigned->task, assigned->task_template);
    const std::string last_error = last_error_of(id);
    if (!runs && assigned->task.status.state == TaskState::running) {
      mismatches.push_back({subject, "the cluster takes it for running, but its container is not", last_error});
    } else if (runs && !last_error.empty() && runners.at(id).is_unhealthy()) {
      mismatches.push_back({subject, "it is unhealthy, but its container still runs", last_error});
    }
  }
  for (const TaskId& id : with_files) {
    const auto assigned = find_assigned_task(view, id);
    if (assigned && !is_terminal(assigned->task.status.state)) continue;
    mismatches.push_back(
        {"secrets of task " + to_string(id), "its task has ended, but its files are still there", last_error_of(id)});
  }
  return mismatches;
}

Async<Result<Mismatches>> compare_engine(TaskContext& context, const Runners& runners,
                                         const std::set<NetworkId>& needed_networks) {
  if (!context.state.view || context.state.health.is_away())
    co_return Mismatches{};  // Already among the node's problems.
  auto list_containers =
      io::with_timeout(engine_timeout, "listing its containers", list_task_containers(context.engine));
  const auto task_containers = co_await list_containers;
  if (!task_containers) co_return propagate(task_containers);
  auto listing = context.engine.call("GET", "/networks", {}, engine_timeout);
  const auto networks = co_await listing;
  if (!networks) co_return propagate(networks);
  const auto with_files = co_await context.files.list();

  Mismatches mismatches = compare_tasks(context.state.view, *task_containers, with_files, runners);
  std::set<NetworkId> being_left;
  for (const auto& [id, assignment] : context.state.view->assignments) {
    for (const Interface& interface : assignment->task.interfaces) being_left.insert(interface.network);
  }
  for (const Json& network : networks->items()) {
    const std::string& name = network["Name"].string();
    const auto backed = parse_backing_name(name);
    if (!backed || needed_networks.contains(backed->id) || being_left.contains(backed->id)) continue;
    const auto& unneeded = context.networks.unneeded();
    mismatches.push_back({"network " + name, "it is no longer needed, but the engine still has it",
                          unneeded.contains(name) ? unneeded.at(name) : ""});
  }
  co_return mismatches;
}

// One finding for each kind of mismatch that both comparisons found.
Findings lasting_mismatches(const Mismatches& first, const Mismatches& second) {
  std::set<std::string_view> seen_first;
  for (const Mismatch& mismatch : first) seen_first.insert(mismatch.subject);
  FindingGroups groups;
  for (const auto& [subject, kind, last_error] : second) {
    if (!seen_first.contains(subject)) continue;
    groups.add(kind, last_error.empty() ? "" : "failing",
               {.subject = subject,
                .cause = last_error.empty() ? kind : fmt::format("{}: {}", kind, last_error),
                .remedy = std::string{engine_remedy}});
  }
  return groups.merged();
}

}  // namespace

Async<Diagnosis> Agent::examine() {
  Diagnosis diagnosis = co_await context_.data_plane.inspect();
  Findings& findings = diagnosis.findings;
  for (const std::string& problem : context_.outbox.report().problems)
    findings.push_back(to_finding("node", problem, "see the log of `shoal daemon`"));
  Findings of_images = co_await context_.local_images.examine();
  std::ranges::move(of_images, std::back_inserter(findings));

  const auto first = co_await compare_engine(context_, runners_, needed_networks_);
  if (first && first->empty()) co_return diagnosis;
  co_await io::sleep_for(recheck_delay);
  const auto second = co_await compare_engine(context_, runners_, needed_networks_);
  if (first && second) std::ranges::move(lasting_mismatches(*first, *second), std::back_inserter(findings));
  if (!first && !second) findings.push_back(to_finding("engine", second.error().message, "restart it"));
  co_return diagnosis;
}

}  // namespace shoal::agent
