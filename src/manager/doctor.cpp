// The leader's side of `shoal doctor`: asks every connected node for its findings, and merges them.
#include <algorithm>

#include "manager/manager.hpp"
#include "plan/doctor/clock_findings.hpp"
#include "plan/doctor/diagnose.hpp"

namespace shoal::manager {
namespace {

// This is longer than a node waits for its engine.
constexpr Duration examination_timeout = 20s;
constexpr std::size_t max_findings_per_node = 1000;
constexpr Duration min_reported_lag = 10s;

struct Examination {
  std::string hostname;
  std::string known_problems;  // Why the node is not ready, which has a finding already.
  Async<Result<protocol::Reply>> call;
};

Finding unexamined(std::string cause) {
  return {{}, "node", std::move(cause), "run `shoal doctor` there, and check that it runs the same release of Shoal"};
}

std::optional<Finding> lag_finding(const Node& node, const AgentConnection& connection, Duration lag) {
  if (lag < min_reported_lag) return std::nullopt;
  Finding finding{
      .node = node.description.hostname,
      .subject = "node",
      .cause = fmt::format("it has been behind for {}, so it may send requests to tasks that have gone",
                           format_duration(std::chrono::floor<std::chrono::seconds>(lag))),
      .remedy = "see the log of `shoal daemon` there, and restart that if it is stuck, which stops no container"};
  if (const std::size_t size = connection.size_in_transfer(); size > 0) {
    finding.cause += fmt::format(": its link is slow, and a view of {} kB is still on its way", size / 1000);
    finding.remedy = has_feature(node.release, Feature::message_fragments)
                         ? "wait for that, or give its tasks smaller configs and secrets"
                         : "upgrade Shoal there, because its release gives up on a view that is slow to arrive";
  } else if (node.status.state != NodeState::ready || (connection.report && !connection.report->problems.empty())) {
    return std::nullopt;  // The cause has a finding of its own.
  }
  return finding;
}

protocol::Examined answer_in(Result<protocol::Reply> reply) {
  if (auto* examined = reply ? std::get_if<protocol::Examined>(&reply->message) : nullptr) return std::move(*examined);
  return {.findings = {unexamined("it did not answer within " + format_duration(examination_timeout))}};
}

// A node is not trusted, so its answer is capped in size and attributed to that node alone.
void add_answer(Diagnosis& diagnosis, const Examination& examination, protocol::Examined answer,
                std::size_t max_paths) {
  const std::string& hostname = examination.hostname;
  answer.findings.resize(std::min(answer.findings.size(), max_findings_per_node));
  std::erase_if(answer.findings,
                [&](const Finding& finding) { return examination.known_problems.contains(finding.cause); });
  answer.paths.resize(std::min(answer.paths.size(), max_paths));
  diagnosis.nodes.push_back(hostname);
  for (Finding& finding : answer.findings) diagnosis.findings.emplace_back(std::move(finding)).node = hostname;
  for (PathReport& path : answer.paths) diagnosis.paths.emplace_back(std::move(path)).from = hostname;
  if (!answer.fast_paths.empty())
    diagnosis.fast_paths.emplace_back(std::move(answer.fast_paths.front())).node = hostname;
}

}  // namespace

// Nothing after the first wait touches the manager, which may be gone by then.
Async<Diagnosis> Manager::diagnose() {
  Diagnosis diagnosis{.findings = plan::diagnose(snapshot(), live_context(snapshot()).now)};
  std::ranges::move(dispatcher_.refusals().findings(snapshot()), std::back_inserter(diagnosis.findings));
  const std::size_t max_paths_per_node = 2 * snapshot().all<Node>().size();
  std::vector<Examination> examinations;
  for (const auto& [id, node] : snapshot().all<Node>()) {
    if (const AgentConnection* connection = dispatcher_.find(id).get()) {
      if (auto late = lag_finding(*node, *connection, dispatcher_.lag_of(id, *connection)))
        diagnosis.findings.push_back(std::move(*late));
      examinations.push_back({node->description.hostname,
                              node->status.state != NodeState::ready ? node->status.message : "",
                              dispatcher_.call(id, protocol::Examine{}, examination_timeout)});
    } else if (node->status.state == NodeState::ready) {
      diagnosis.findings.push_back(unexamined("it is not connected to the manager"));
      diagnosis.findings.back().node = node->description.hostname;
    }
  }
  std::vector<plan::NodeClock> clocks;
  for (Examination& examination : examinations) {
    auto reply = co_await examination.call;
    protocol::Examined answer = answer_in(std::move(reply));
    if (answer.clock_skew) clocks.push_back({examination.hostname, *answer.clock_skew});
    add_answer(diagnosis, examination, std::move(answer), max_paths_per_node);
  }
  std::ranges::move(plan::examine_clocks(std::move(clocks)), std::back_inserter(diagnosis.findings));
  std::ranges::sort(diagnosis.nodes);
  std::ranges::sort(diagnosis.fast_paths, {}, &FastPathReport::node);
  std::ranges::sort(diagnosis.paths, {}, [](const PathReport& row) { return std::tie(row.from, row.to, row.kind); });
  co_return diagnosis;
}

}  // namespace shoal::manager
