#include "api/handlers/overview.hpp"

#include "api/node_client.hpp"
#include "engine/usage.hpp"
#include "io/async/job.hpp"
#include "model/access/visibility.hpp"
#include "model/reports/status.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t max_nodes_asked_at_once = 64;
constexpr Duration usage_interval = 1s;
constexpr Duration node_usage_timeout = 15s;

using UsageAnswers = std::map<NodeId, Result<TaskUsages>>;

Async<> ask_for_usage(ServerContext& context, NodeId node, io::Semaphore& permits, UsageAnswers& answers) {
  const auto permit = co_await permits.acquire();
  auto call =
      io::with_timeout(node_usage_timeout, "its answer", call_node(context, node, "GET", "/shoal/node/usage", {}));
  const auto reply = co_await call;
  answers[node] = reply ? from_json<TaskUsages>(*reply) : propagate(reply);
}

}  // namespace

// Without a quorum there is no state to show, and the findings say why.
HandlerResult show_status(RequestContext& call) {
  if (!call.context.local_node.status().is_manager) {
    if (const auto snapshot = call.context.cluster.snapshot(); !snapshot) co_return propagate(snapshot);
  }
  std::optional<Findings> findings;
  if (call.request.rights.stacks.empty()) {
    Diagnosis diagnosis = co_await call.context.local_node.diagnose();
    findings = std::move(diagnosis.findings);
  }
  const Snapshot* snapshot = call.context.snapshot();
  ClusterStatus status = snapshot != nullptr ? summarize_cluster(*snapshot, call.request.rights) : ClusterStatus{};
  status.findings = std::move(findings);
  co_await call.reply(encode(status));
  co_return {};
}

HandlerResult show_usage(RequestContext& call) {
  auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  const auto is_shown = [&](const auto& entry) {
    return occupies_node(*entry.second) && may_see(call.request.rights, *entry.second, **snapshot);
  };
  UsageAnswers answers;
  io::Semaphore permits{max_nodes_asked_at_once};
  std::vector<Async<>> questions;
  for (const auto& [id, node] : (*snapshot)->all<Node>()) {
    answers[id] = TaskUsages{};
    if (node->status.state == NodeState::down || std::ranges::any_of((*snapshot)->tasks_on(id), is_shown))
      questions.push_back(ask_for_usage(call.context, id, permits, answers));
  }
  co_await io::when_all(std::move(questions));
  snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  co_await call.reply(encode(summarize_usage(**snapshot, answers, call.request.rights)));
  co_return {};
}

HandlerResult show_node_usage(RequestContext& call) {
  const auto usages = co_await engine::measure_task_usage(call.context.engine, usage_interval);
  if (!usages) co_return propagate(usages);
  co_await call.reply(encode(*usages));
  co_return {};
}

HandlerResult show_drain_preview(RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  const auto node = snapshot ? look_up_node(**snapshot, call.request.reference) : propagate(snapshot);
  if (!node) co_return propagate(node);
  co_await call.reply(encode(call.context.cluster.preview_drain(**snapshot, **node)));
  co_return {};
}

}  // namespace shoal::api
