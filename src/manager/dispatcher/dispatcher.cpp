#include "manager/dispatcher/dispatcher.hpp"

#include "base/log.hpp"
#include "plan/doctor/volume_findings.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t max_unsent_messages = 4096;
constexpr Duration send_interval = 1ms;
constexpr int send_burst = 50;
constexpr Duration settling_pause_per_connection = 50us;
constexpr Duration open_stream_timeout = 5s;

Async<Result<protocol::Reply>> failed_call(Failure failure) { co_return failure; }

Async<Result<io::StreamPtr>> await_stream(Async<Result<protocol::Reply>> call) {
  auto reply = co_await call;
  if (!reply) co_return propagate(reply);
  co_return protocol::stream_of(std::move(*reply));
}

}  // namespace

void AgentConnection::send(protocol::Message message) {
  if (outbox.size() >= max_unsent_messages) return close();
  outbox.push_back(std::move(message));
  has_outgoing.wake();
}

void AgentConnection::close() {
  is_closed = true;
  has_outgoing.wake();
  has_updates.wake();
}

Dispatcher::Dispatcher(NodeId self, CommitLoop& commit_loop, Prober prober)
    : self_(self),
      commit_loop_(commit_loop),
      prober_(std::move(prober)),
      failure_detector_(std::move(self)),
      published_(commit_loop.durable().revision()) {
  loops_.spawn(track_settled());
  loops_.spawn(watch_nodes());
}

std::shared_ptr<AgentConnection> Dispatcher::connection(const NodeId& node) {
  if (const auto earlier = find(node)) earlier->close();
  auto connection = std::make_shared<AgentConnection>(node);
  connections_[node] = connection;
  heard_from(node);
  return connection;
}

std::shared_ptr<AgentConnection> Dispatcher::find(const NodeId& node) const {
  const auto found = connections_.find(node);
  return found != connections_.end() ? found->second.lock() : nullptr;
}

void Dispatcher::for_each_connection(const std::function<void(const NodeId&, AgentConnection&)>& visit) {
  std::erase_if(connections_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [node, connection] : connections_) visit(node, *connection.lock());
}

void Dispatcher::close_all() {
  for_each_connection([](const NodeId& /*node*/, AgentConnection& connection) { connection.close(); });
}

Async<Result<protocol::Reply>> Dispatcher::call(const NodeId& node, protocol::Message request, Duration timeout) {
  const Node* known = commit_loop_.durable().find(node);
  const std::string name = fmt::format("node {} ({})", known != nullptr ? known->description.hostname : "", node);
  const auto connection = find(node);
  if (!connection) return failed_call(fail(ErrorKind::unavailable, "{} is not connected to the manager", name));
  protocol::CallId id = protocol::assign_call_id(request);
  connection->send(std::move(request));
  const auto late = fail(ErrorKind::unavailable, "{} did not answer within {}", name, format_duration(timeout));
  return pending_calls_.add(node, std::move(id), timeout, late.error());
}

Async<Result<io::StreamPtr>> Dispatcher::open_stream(const NodeId& node, protocol::Message request) {
  return await_stream(call(node, std::move(request), open_stream_timeout));
}

void Dispatcher::review(const NodeId& node) {
  const Node* known = commit_loop_.draft().find(node);
  if (known == nullptr) return;
  NodeObservation observation{.liveness = failure_detector_.liveness(node)};
  if (const auto connection = find(node); connection && !connection->is_closed && connection->report) {
    observation.report = &*connection->report;
    observation.has_current_view = connection->view_stream.has_applied_any();
    observation.is_stopping_tasks = !commit_loop_.draft().load_on(node).stopping.empty();
    observation.is_receiving_view = connection->size_in_transfer() > 0;
    observation.time_in_session = io::now() - connection->connected_at;
  }
  observation.refuses_store = refusals_.contains(node, RefusalCause::rolled_back);
  if (observation.liveness == LivenessState::abandoned)
    observation.runs_replica_with_local_data = plan::runs_replica_with_local_data(commit_loop_.draft(), *known);
  set_condition(*known, compute_node_condition(NodeCondition::of(*known), observation));
}

void Dispatcher::mark_left(const NodeId& node) {
  if (const Node* known = commit_loop_.draft().find(node))
    set_condition(*known, {NodeState::down, "it left the cluster", true});
}

void Dispatcher::set_condition(const Node& node, NodeCondition condition) {
  if (condition == NodeCondition::of(node)) return;
  if (condition.state != node.status.state) {
    if (condition.state == NodeState::ready) {
      log::info("node {} ({}) is ready", node.description.hostname, node.id);
    } else {
      log::warning("node {} ({}) is {}: {}", node.description.hostname, node.id, condition.state, condition.message);
    }
  }
  if (const auto connection = find(node.id); connection && condition.fenced && !node.fenced) connection->close();
  Node edited = node;
  edited.status.state = condition.state;
  edited.status.message = std::move(condition.message);
  edited.fenced = condition.fenced;
  commit_loop_.stage(plan::record_node(commit_loop_.draft(), std::move(edited), live_context(commit_loop_.draft())));
}

void Dispatcher::publish(const Diff& diff) {
  const Revision previous = std::exchange(published_, commit_loop_.durable().revision());
  if (previous == published_) return;
  for (const auto& change : diff.of<Node>()) {
    if (change.after) continue;
    lags_.forget(change.before->id);
    if (const auto connection = find(change.before->id)) connection->close();
  }
  for (const std::string& move : plan::describe_moves(diff)) log::warning("{}", move);
  const plan::ViewInvalidation invalidation = plan::invalidation_of(commit_loop_.durable(), diff);
  for_each_connection([&](const NodeId& node, AgentConnection& connection) {
    if (!invalidation.concerns(node)) return;
    connection.view_stream.note(invalidation, previous);
    connection.has_updates.wake();
  });
  review_settled();
}

Async<> Dispatcher::wait_for_send_slot() {
  next_send_at_ = std::max(next_send_at_, io::now() - (send_burst * send_interval)) + send_interval;
  if (next_send_at_ > io::now()) co_await io::sleep_until(next_send_at_);
}

Async<> Dispatcher::track_settled() {
  while (true) {
    co_await progress_.wait();
    Revision lowest = published_;
    for_each_connection([&](const NodeId& node, AgentConnection& connection) {
      const Revision confirmed = connection.view_stream.confirmed(published_);
      if (confirmed < lowest && !lags_.is_lagging(node, confirmed)) lowest = confirmed;
    });
    settled_ = std::max(settled_, lowest);
    for_each_connection([this](const NodeId& /*node*/, AgentConnection& connection) {
      if (connection.view_stream.wants(settled_)) connection.has_updates.wake();
    });
    co_await io::sleep_for(settling_pause_per_connection * std::ssize(connections_));
  }
}

Async<> Dispatcher::watch_nodes() {
  while (true) {
    auto probe_round = prober_(failure_detector_.to_probe(), FailureDetector::tick);
    const Probe replies = co_await probe_round;
    const Table<Node>& nodes = commit_loop_.draft().all<Node>();
    failure_detector_.advance(nodes, commit_loop_.durable().cluster().spec.dispatcher.heartbeat_period, replies);
    advance_lags();
    refusals_.expire(io::now());
    // A review may replace an entry of the table, but adds and removes none.
    for (const auto& [id, node] : nodes) review(id);
  }
}

void Dispatcher::advance_lags() {
  for_each_connection([this](const NodeId& node, AgentConnection& connection) {
    const Revision confirmed = connection.view_stream.confirmed(published_);
    const bool was_lagging = lags_.is_lagging(node, confirmed);
    lags_.advance(node, confirmed, published_, FailureDetector::tick);
    if (!was_lagging && lags_.is_lagging(node, confirmed)) review_settled();
  });
}

Duration Dispatcher::lag_of(const NodeId& node, const AgentConnection& connection) const {
  return lags_.lag(node, connection.view_stream.confirmed(published_));
}

}  // namespace shoal::manager
