#include "plan/scheduler/failover.hpp"

#include "base/text.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"
#include "plan/scheduler/awaited_volumes.hpp"

namespace shoal::plan {
namespace {

// How long a task waits for its data's node if no label says. No value means that it waits for ever.
std::optional<Duration> default_failover_delay(DataKind kind) {
  if (kind == DataKind::local_volume) return std::nullopt;
  // Most bind mounts, such as the engine's socket, hold nothing that is worth an outage.
  return kind == DataKind::shared_volume ? 60s : 0s;
}

// A change to the service's labels reaches tasks that are already waiting, but only if they mount the same data as the
// current spec. A label that came with new volumes must not make a task abandon the old ones.
const Labels& failover_labels(const Service& service, const TaskTemplate& task_template) {
  const ContainerSpec& current = service.spec.task.container;
  const ContainerSpec& own = task_template.spec.container;
  const bool has_same_data = mount_sources(current, is_lasting_volume) == mount_sources(own, is_lasting_volume) &&
                             mount_sources(current, is_lasting_bind) == mount_sources(own, is_lasting_bind);
  return has_same_data ? service.spec.labels : task_template.service_labels;
}

// Time that the task spent waiting for another reason does not count. Nor does time before the node's last change of
// state, or before this manager started, since the node could not have come back to it then.
Timestamp failover_wait_start(const Task& task, const Node& node, const Context& context) {
  if (task.reason != TaskReason::failover_delay) return context.now;
  return std::max({task.reason_since, node.state_since, context.awake_since});
}

bool rules_out(const Snapshot& snapshot, const Task& task, const Node& node) {
  return !NodeSelector{snapshot.task_template_of(task).spec.placement}.admits(node);
}

std::string_view describe_node(const Node& node, std::optional<FilterReason> filter_reason, bool is_ruled_out) {
  if (node.status.state == NodeState::down) return "is down";
  if (node.status.state != NodeState::ready) return "is not ready";
  if (node.spec.availability == Availability::drain) return "is drained";
  if (node.spec.availability == Availability::pause) return "is paused";
  if (is_ruled_out) return "the service's placement rules out";
  if (filter_reason == FilterReason::feature) return "runs a release of Shoal that is too old for it";
  return filter_reason == FilterReason::plugin ? "lacks a plugin that it needs" : "has no room for it";
}

std::string describe_data(const DataLocation& location, std::optional<FilterReason> filter_reason, bool is_ruled_out) {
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
                     describe_node(*location.nodes.front(), filter_reason, is_ruled_out));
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

bool has_rejoined_without_data(const Snapshot& snapshot, const DataLocation& location) {
  return location.problem == DataProblem::node_removed &&
         std::ranges::any_of(snapshot.all<Node>(), [&location](const auto& entry) {
           return may_have_rejoined_as(*entry.second, location.affinity);
         });
}

}  // namespace

std::optional<DataWait> wait_for_data(const Snapshot& snapshot, const Task& task, const DataLocation& location,
                                      std::optional<FilterReason> filter_reason, const Context& context) {
  if (location.is_released) return std::nullopt;
  const Service& service = *snapshot.find(task.service);
  const Labels& labels = failover_labels(service, snapshot.task_template_of(task));
  const auto delay = failover_delay(labels, default_failover_delay(location.kind));
  const Node* node = location.problem == DataProblem::none ? location.nodes.front() : nullptr;
  const bool is_ruled_out = node != nullptr && rules_out(snapshot, task, *node);
  // A task waits for shared storage only because the last writer may still be running. An operator who removes the
  // node, or excludes it by a constraint, has ruled that out.
  if (location.kind == DataKind::shared_volume && (node == nullptr || is_ruled_out)) return std::nullopt;

  std::string cause = describe_data(location, filter_reason, is_ruled_out);
  std::string remedy{safe_remedy(location.problem)};
  if (has_rejoined_without_data(snapshot, location)) {
    cause += ", and the new node of that name lacks the volume";
    remedy = safe_remedy(DataProblem::volume_missing);
  }
  if (node != nullptr && location.kind == DataKind::local_volume && node->status.state == NodeState::ready &&
      node->description.platform.os != "windows")
    remedy += fmt::format(", or `shoal volume move {} --to NODE` takes it elsewhere", location.sources.front());
  if (location.problem != DataProblem::ambiguous)
    remedy += fmt::format(", or `shoal volume release {}` starts it without that data",
                          affinity_id(service.spec.name, task.slot));
  DataWait until_it_returns{.hold = {TaskReason::waiting_for_data, fmt::format("{}; {}", cause, remedy)}};
  if (!delay) return until_it_returns;
  if (node == nullptr || is_ruled_out || node->spec.availability == Availability::drain) return std::nullopt;

  const bool is_making_room = (filter_reason == FilterReason::resources || filter_reason == FilterReason::gpu) &&
                              !snapshot.load_on(node->id).stopping.empty();
  const bool is_labelled = labels.contains(std::string{failover_label});
  if (is_making_room && (*delay > 0s || !is_labelled)) return until_it_returns;
  if (*delay == 0s) return std::nullopt;
  if (node->status.state == NodeState::unknown) return until_it_returns;

  const Timestamp until = failover_wait_start(task, *node, context) + *delay;
  if (context.now >= until) return std::nullopt;
  std::string text =
      fmt::format("{}, so it waits {} before it starts elsewhere{}; set the label shoal.failover to change that", cause,
                  format_duration(*delay), location.kind == DataKind::shared_volume ? "" : ", without that data");
  return DataWait{{TaskReason::failover_delay, std::move(text)}, until};
}

}  // namespace shoal::plan
