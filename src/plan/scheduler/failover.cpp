#include "plan/scheduler/failover.hpp"

#include "base/text.hpp"
#include "model/validate/labels.hpp"

namespace shoal::plan {
namespace {

// Nothing means for ever.
std::optional<Duration> default_failover_delay(DataKind kind) {
  if (kind == DataKind::local_volume) return std::nullopt;
  // Most bind mounts, such as the engine's socket, hold nothing that is worth an outage.
  return kind == DataKind::shared_volume ? 60s : 0s;
}

bool rules_out(const Snapshot& snapshot, const Task& task, const Node& node) {
  const NodeSelector selector{snapshot.task_template_of(task).spec.placement};
  return !selector.meets_constraints(node) || !selector.supports_platform(node);
}

std::string_view describe_node(const Node& node, std::optional<FilterReason> obstacle, bool is_ruled_out) {
  if (node.status.state == NodeState::down) return "is down";
  if (node.status.state != NodeState::ready) return "is not ready";
  if (node.spec.availability == Availability::drain) return "is drained";
  if (node.spec.availability == Availability::pause) return "is paused";
  if (is_ruled_out) return "the service's placement rules out";
  return obstacle == FilterReason::plugin ? "lacks a plugin that it needs" : "has no room for it";
}

std::string describe_data(const DataLocation& location, std::optional<FilterReason> obstacle, bool is_ruled_out) {
  const std::string data = fmt::format("{} {}", location.kind == DataKind::bind_mount ? "bind mount" : "volume",
                                       join(location.sources, ", "));
  const std::string& host = location.hostnames.front();
  switch (location.problem) {
    case DataProblem::node_removed: return fmt::format("its data ({}) is on node {}, which was removed", data, host);
    case DataProblem::volume_missing:
      return fmt::format("its data ({}) was on node {}, whose engine no longer has it", data, host);
    case DataProblem::ambiguous:
      return fmt::format("its data ({}) could be on any of the nodes {}", data, join(location.hostnames, ", "));
    case DataProblem::none: break;
  }
  return fmt::format("its data ({}) is on node {}, which {}", data, host,
                     describe_node(*location.nodes.front(), obstacle, is_ruled_out));
}

std::string_view safe_remedy(DataProblem problem) {
  switch (problem) {
    case DataProblem::node_removed: return "join that machine again under the same host name";
    case DataProblem::volume_missing: return "check that engine's data directory and its disk";
    case DataProblem::ambiguous: return "add a constraint for the node whose copy is right";
    case DataProblem::none: break;
  }
  return "it starts as soon as that node can take it";
}

}  // namespace

std::optional<DataWait> wait_for_data(const Snapshot& snapshot, const Task& task, const DataLocation& location,
                                      std::optional<FilterReason> obstacle, const Context& context) {
  if (location.is_released) return std::nullopt;
  const Service& service = *snapshot.find(task.service);
  const auto delay = failover_delay(service.spec.labels, default_failover_delay(location.kind));
  const Node* node = location.problem == DataProblem::none ? location.nodes.front() : nullptr;
  const bool is_ruled_out = node != nullptr && rules_out(snapshot, task, *node);
  // Shared storage is waited for only because its last writer may still run, which an operator has now ruled out.
  if (location.kind == DataKind::shared_volume && (node == nullptr || is_ruled_out)) return std::nullopt;

  const std::string cause = describe_data(location, obstacle, is_ruled_out);
  const std::string remedy = fmt::format("{}, or `shoal volume release {}` starts it without that data",
                                         safe_remedy(location.problem), affinity_id(service.spec.name, task.slot));
  const DataWait until_it_returns{fmt::format("{}; {}", cause, remedy)};
  if (!delay) return until_it_returns;
  if (node == nullptr || is_ruled_out || node->spec.availability == Availability::drain) return std::nullopt;

  const bool is_making_room = obstacle == FilterReason::resources && !snapshot.load_on(node->id).stopping.empty();
  const bool is_labelled = service.spec.labels.contains(std::string{failover_label});
  if (is_making_room && (*delay > 0s || !is_labelled)) return until_it_returns;
  if (*delay == 0s) return std::nullopt;
  if (node->status.state == NodeState::unknown) return until_it_returns;

  std::string reason =
      fmt::format("{}, so it waits {} before it starts elsewhere{}; set the label shoal.failover to change that", cause,
                  format_duration(*delay), location.kind == DataKind::shared_volume ? "" : ", without that data");
  // The wait begins when it is announced, whatever the task has waited for before.
  const Timestamp since =
      task.status.error == reason ? std::max(task.meta.updated_at, context.awake_since) : context.now;
  if (context.now >= since + *delay) return std::nullopt;
  return DataWait{std::move(reason), since + *delay};
}

}  // namespace shoal::plan
