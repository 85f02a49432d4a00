#include "manager/standing.hpp"

#include "base/text.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t max_problems_bytes = 4096;
// A container that will not stop keeps its node fenced for no longer than this. The routers have dropped it anyway.
constexpr Duration longest_return = 15s;

// Doubt does not bring back a node that is down.
NodeState in_doubt(const Standing& before) {
  return before.state == NodeState::down ? NodeState::down : NodeState::unknown;
}

Standing dead() {
  return {NodeState::down, "heartbeat failure; check that `shoal daemon` runs there and can reach the manager", true};
}

std::string problems_in(const protocol::NodeReport& report) {
  return join(report.problems, "; ").substr(0, max_problems_bytes);
}

// Nothing once the fence can be lifted.
std::optional<Standing> assess_fenced(const Standing& before, const Evidence& evidence) {
  if (evidence.report == nullptr) return before.state == NodeState::down ? before : dead();
  const bool is_late = evidence.time_in_session > longest_return;
  if (evidence.has_current_view && (is_late || !evidence.is_stopping_tasks)) return std::nullopt;
  if (is_late)
    return Standing{NodeState::down, "it is back, but cannot catch up: " + problems_in(*evidence.report), true};
  return Standing{NodeState::unknown, "it is back, and is dropping the tasks that were replaced; wait a few seconds",
                  true};
}

Standing assess_report(const Standing& before, const protocol::NodeReport& report) {
  NodeState state = NodeState::ready;
  if (report.is_engine_away) state = in_doubt(before);
  if (report.has_lost_engine) state = NodeState::down;
  return {state, problems_in(report)};
}

}  // namespace

Standing assess(const Standing& before, const Evidence& evidence) {
  if (const auto fenced = before.fenced ? assess_fenced(before, evidence) : std::nullopt) return *fenced;
  switch (evidence.verdict) {
    case Verdict::heard: return evidence.report != nullptr ? assess_report(before, *evidence.report) : before;
    case Verdict::silent:
      return {
          in_doubt(before),
          "its daemon is silent, so it keeps its tasks for now and gets no new ones; check that `shoal daemon` runs "
          "there and can reach the manager"};
    case Verdict::unreached:
      return {in_doubt(before), "no worker answers, so it keeps its tasks for now; check the manager's own network"};
    case Verdict::abandoned:
      // Such a replica could not run anywhere else, so replacing it would only take a working one out of service.
      if (!evidence.runs_replica_with_local_data) return dead();
      return {in_doubt(before),
              "its daemon has been silent for minutes, and it keeps its tasks because one has a local volume; start "
              "`shoal daemon` there"};
    case Verdict::dead: return dead();
  }
  std::unreachable();
}

}  // namespace shoal::manager
