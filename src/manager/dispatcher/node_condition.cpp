#include "manager/dispatcher/node_condition.hpp"

#include "base/text.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t max_problems_bytes = 4096;
// A container that will not stop keeps its node fenced for no longer than this. The routers have dropped it anyway.
constexpr Duration max_fenced_after_return = 15s;

// The state of a node that cannot be confirmed ready: unknown, unless it was down already.
NodeState in_doubt(const NodeCondition& before) {
  return before.state == NodeState::down ? NodeState::down : NodeState::unknown;
}

NodeCondition dead() {
  return {NodeState::down, "heartbeat failure; check that `shoal daemon` runs there and can reach the manager", true};
}

std::string problems_in(const protocol::NodeReport& report) {
  return join(report.problems, "; ").substr(0, max_problems_bytes);
}

// Returns nothing once the node need no longer be fenced.
std::optional<NodeCondition> condition_while_fenced(const NodeCondition& before, const NodeObservation& observation) {
  if (observation.report == nullptr) return before.state == NodeState::down ? before : dead();
  const bool is_late = observation.time_in_session > max_fenced_after_return;
  if (observation.has_current_view && (is_late || !observation.is_stopping_tasks)) return std::nullopt;
  if (observation.is_receiving_view)
    return NodeCondition{NodeState::unknown, "it is back, and is still receiving its view; wait for that", true};
  if (is_late)
    return NodeCondition{NodeState::down, "it is back, but cannot catch up: " + problems_in(*observation.report), true};
  return NodeCondition{NodeState::unknown,
                       "it is back, and is dropping the tasks that were replaced; wait a few seconds", true};
}

NodeCondition condition_from_report(const NodeCondition& before, const protocol::NodeReport& report) {
  NodeState state = NodeState::ready;
  if (report.is_engine_away) state = in_doubt(before);
  if (report.has_lost_engine) state = NodeState::down;
  return {state, problems_in(report)};
}

}  // namespace

NodeCondition compute_node_condition(const NodeCondition& before, const NodeObservation& observation) {
  if (const auto fenced = before.fenced ? condition_while_fenced(before, observation) : std::nullopt) return *fenced;
  switch (observation.liveness) {
    case LivenessState::heard:
      if (observation.report != nullptr) return condition_from_report(before, *observation.report);
      if (observation.refuses_store) return {in_doubt(before), std::string{protocol::rolled_back_reason}};
      return before;
    case LivenessState::silent:
      return {
          in_doubt(before),
          "its daemon is silent, so it keeps its tasks for now and gets no new ones; check that `shoal daemon` runs "
          "there and can reach the manager"};
    case LivenessState::unreached:
      return {in_doubt(before), "no worker answers, so it keeps its tasks for now; check the manager's own network"};
    case LivenessState::abandoned:
      // Such a replica could not run anywhere else, so replacing it would only take a working one out of service.
      if (!observation.runs_replica_with_local_data) return dead();
      return {in_doubt(before),
              "its daemon has been silent for minutes, and it keeps its tasks because one has a local volume; start "
              "`shoal daemon` there"};
    case LivenessState::dead: return dead();
  }
  std::unreachable();
}

}  // namespace shoal::manager
