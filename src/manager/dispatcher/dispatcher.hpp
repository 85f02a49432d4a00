// The dispatcher tracks the agents' sessions: which nodes are connected, whether each is ready or down, and which
// revision they have all applied. It also carries the leader's calls to nodes.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "manager/commit_loop.hpp"
#include "manager/dispatcher/lag_tracker.hpp"
#include "manager/dispatcher/node_condition.hpp"
#include "manager/dispatcher/pending_calls.hpp"
#include "manager/dispatcher/recent_refusals.hpp"
#include "manager/dispatcher/view_stream.hpp"

namespace shoal::manager {

// The part of a node's Session that the dispatcher shares.
struct AgentConnection {
  explicit AgentConnection(const NodeId& node) : view_stream(node) {}

  ViewStream view_stream;
  std::vector<protocol::Message> outbox;
  io::WakeSignal has_updates;   // For `view_stream` and `report`.
  io::WakeSignal has_outgoing;  // For `outbox`. Closing wakes both.
  io::WakeSignal heartbeat_due;
  bool is_closed = false;
  Instant connected_at = io::now();
  Instant heard_at = io::now();
  std::uint64_t heartbeats_sent = 0;
  std::uint64_t heartbeats_echoed = 0;
  std::string instance;  // As in Hello.
  std::optional<protocol::NodeReport> report;
  // The size of the long message that is on its way to the node, or zero.
  std::function<std::size_t()> size_in_transfer;

  void send(protocol::Message message);
  void close();
};

// Probes through the manager's own router, and takes all of the given time to collect the replies.
using Prober = std::function<Async<Probe>(Probe, Duration)>;

class Dispatcher {
 public:
  Dispatcher(NodeId self, CommitLoop& commit_loop, Prober prober);

  const NodeId& self() const { return self_; }

  // Registers a node as connected for as long as the pointer is held, and closes its previous session.
  std::shared_ptr<AgentConnection> connection(const NodeId& node);
  // Null if the node is not connected.
  std::shared_ptr<AgentConnection> find(const NodeId& node) const;
  void close_all();

  // Sends a request to a node, and gives its reply; protocol/calls.hpp has the requests. Both send at once, even if
  // the result is awaited later, and the caller may outlive this object. They fail if the node is not connected.
  Async<Result<protocol::Reply>> call(const NodeId& node, protocol::Message request, Duration timeout);
  // For a request that the node answers by dialling back with a Tunnel.
  Async<Result<io::StreamPtr>> open_stream(const NodeId& node, protocol::Message request);
  // Finishes the call that a node's message answers, if there is one.
  void deliver_reply(const NodeId& node, const protocol::Message& reply, io::StreamPtr stream = nullptr) {
    pending_calls_.deliver(node, reply, std::move(stream));
  }

  void heard_from(const NodeId& node) { failure_detector_.record_heartbeat(node); }
  // Recomputes whether the node is ready, unknown or down, and stages any change.
  void review(const NodeId& node);
  void mark_left(const NodeId& node);

  // To be called after each commit.
  void publish(const Diff& diff);

  // A rate limit on view updates. In a large cluster each message then carries more, and clients are served in between.
  Async<> wait_for_send_slot();

  RecentRefusals& refusals() { return refusals_; }
  // How long a connected node has been behind with its view.
  Duration lag_of(const NodeId& node, const AgentConnection& connection) const;

  // The revision that every connected node has applied, except for those that lag.
  Revision settled() const { return settled_; }
  // To be called when a connection's confirmed revision may have risen, or a connection has ended.
  void review_settled() { progress_.wake(); }

 private:
  void for_each_connection(const std::function<void(const NodeId&, AgentConnection&)>& visit);
  Async<> track_settled();
  Async<> watch_nodes();
  void advance_lags();
  void set_condition(const Node& node, NodeCondition condition);

  NodeId self_;
  CommitLoop& commit_loop_;
  std::map<NodeId, std::weak_ptr<AgentConnection>> connections_;
  PendingCalls pending_calls_;
  Prober prober_;
  FailureDetector failure_detector_;
  LagTracker lags_;
  RecentRefusals refusals_;
  Revision published_;
  Revision settled_ = 0;
  Instant next_send_at_;
  io::WakeSignal progress_;
  io::JobGroup loops_;
};

}  // namespace shoal::manager
