// A node's side of `shoal doctor`.
#include <algorithm>

#include "agent/agent.hpp"
#include "model/backing.hpp"

namespace shoal::agent {
namespace {

constexpr Duration engine_limit = 5s;
// The agent is always a moment behind the engine, so only what is still there after this is reported.
constexpr Duration second_look_after = 1s;

constexpr std::string_view engine_remedy =
    "Shoal keeps trying, so look at the Docker engine's log, and restart the engine if it is stuck";

Finding engine_finding(std::string subject, std::string_view what, const std::string& trouble) {
  return {{},
          std::move(subject),
          trouble.empty() ? std::string{what} : fmt::format("{}: {}", what, trouble),
          std::string{engine_remedy}};
}

Findings compare_tasks(const Ptr<View>& view, const Census& census, const std::vector<TaskId>& with_files,
                       const std::function<std::string(const TaskId&)>& trouble_of) {
  Findings findings;
  for (const auto& [id, sighting] : census) {
    const auto order = find_order(view, id);
    if (order && !(sighting.is_running && is_terminal(order->task.status.state))) continue;
    findings.push_back(engine_finding(
        "container " + sighting.container.substr(0, short_id_length),
        fmt::format("its task {} {}", id, order ? "has ended, but it runs" : "is gone, but it is still there"),
        trouble_of(id)));
  }
  for (const auto& [id, assignment] : view->assignments) {
    const auto order = find_order(view, id);
    const bool runs = census.contains(id) && census.at(id).is_running;
    if (!order || order->task.status.state != TaskState::running || runs) continue;
    findings.push_back(engine_finding("task " + task_name(order->task, order->blueprint),
                                      "the cluster takes it for running, but its container is not", trouble_of(id)));
  }
  for (const TaskId& id : with_files) {
    const auto order = find_order(view, id);
    if (order && !is_terminal(order->task.status.state)) continue;
    findings.push_back(engine_finding("secrets of task " + to_string(id),
                                      "its task has ended, but its files are still there", trouble_of(id)));
  }
  return findings;
}

}  // namespace

Async<Diagnosis> Agent::examine() {
  Diagnosis diagnosis = co_await workshop_.data_plane.inspect();
  Findings& findings = diagnosis.findings;
  for (const std::string& problem : workshop_.outbox.report().problems)
    findings.push_back(to_finding("node", problem, "see the log of `shoal daemon`"));

  const Findings first = co_await examine_engine();
  if (first.empty()) co_return diagnosis;
  co_await io::sleep_for(second_look_after);
  Findings second = co_await examine_engine();
  std::erase_if(second, [&first](const Finding& finding) {
    return std::ranges::count(first, finding.subject, &Finding::subject) == 0;
  });
  std::ranges::move(second, std::back_inserter(findings));
  co_return diagnosis;
}

Async<Findings> Agent::examine_engine() {
  if (!workshop_.view || workshop_.health.is_away()) co_return Findings{};  // The node's problems say so.
  auto counting = io::within(engine_limit, "listing its containers", take_census(workshop_.engine));
  const auto census = co_await counting;
  if (!census) co_return Findings{to_finding("engine", census.error().message, "restart it")};
  auto listing = workshop_.engine.call("GET", "/networks", {}, engine_limit);
  const auto networks = co_await listing;
  if (!networks) co_return Findings{to_finding("engine", networks.error().message, "restart it")};
  const auto with_files = co_await workshop_.files.list();

  const auto trouble_of = [this](const TaskId& id) { return runners_.contains(id) ? runners_.at(id).trouble() : ""; };
  Findings findings = compare_tasks(workshop_.view, *census, with_files, trouble_of);
  std::set<NetworkId> being_left;
  for (const auto& [id, assignment] : workshop_.view->assignments) {
    for (const Interface& interface : assignment->task.interfaces) being_left.insert(interface.network);
  }
  for (const Json& network : networks->items()) {
    const std::string& name = network["Name"].string();
    const auto backed = parse_backing_name(name);
    if (!backed || needed_networks_.contains(backed->id) || being_left.contains(backed->id)) continue;
    const auto& leftovers = workshop_.networks.leftovers();
    findings.push_back(engine_finding("network " + name, "it is no longer needed, but the engine still has it",
                                      leftovers.contains(name) ? leftovers.at(name) : ""));
  }
  co_return findings;
}

}  // namespace shoal::agent
