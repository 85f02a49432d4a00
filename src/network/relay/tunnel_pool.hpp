// Flows between a relay node and any other: one TLS connection each, so half-close and back-pressure are TCP's own.
//
// Only relay nodes listen. A node with a router dials each relay node in advance and keeps a few idle tunnels, on which
// the relay node can open flows. So a node with a router needs no open port, and may be behind NAT.
//
// The dialling node sends one line of JSON: either a flow header, or an offer of an idle tunnel. A flow header is
// answered with one line, and raw bytes follow. Empty lines are heartbeats.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/socket.hpp"
#include "io/net/tls.hpp"
#include "model/finding.hpp"
#include "network/relay/flow_policy.hpp"
#include "pki/certificate.hpp"

namespace shoal::network {

// 7946/tcp is free on a relay node: otherwise only several managers use it, and a relay node is never one of several.
inline constexpr std::uint16_t tunnel_port = 7946;

class TunnelPool {
 public:
  // Connects to a local task. The flow has already passed the FlowPolicy.
  using Connect = std::function<Async<Result<io::StreamPtr>>(TaskId, FlowHeader)>;

  // Only a relay node has a listener.
  TunnelPool(pki::Authority identity, io::ListenerPtr listener, Connect connect);
  ~TunnelPool();

  const std::string& certificate() const { return identity_.certificate; }
  // Must be called before any of the methods below.
  void set_topology(Ptr<Topology> topology);
  const FlowPolicy& flow_policy() const { return *flow_policy_; }

  // Finishes when the task at the far end has accepted, and has a deadline.
  Async<Result<io::StreamPtr>> open(FlowHeader flow);

  // Whether an idle tunnel from that node has carried a heartbeat recently.
  bool has_recent_heartbeat(const NodeId& node) const;
  // The peers with which no flow could be opened now.
  Findings findings() const;

 private:
  class Tunnel;
  using TunnelPtr = std::unique_ptr<Tunnel>;
  struct PeerState;

  Async<Result<TunnelPtr>> dial(NodeId node);
  Async<Result<TunnelPtr>> take_idle(NodeId node);
  Async<Result<io::StreamPtr>> open_to_node(NodeId node, FlowHeader flow);
  Async<> accept(io::StreamPtr connection);
  void add_idle(PeerState& state, TunnelPtr tunnel);
  Async<> offer_tunnels(PeerState& state);
  Async<Result<>> offer_tunnel(NodeId node);
  Async<> serve_flow(NodeId source_node, TunnelPtr tunnel, FlowHeader flow);

  pki::Authority identity_;
  io::ListenerPtr listener_;
  Connect connect_;
  std::optional<FlowPolicy> flow_policy_;
  std::string trusted_;
  Result<io::TlsContext> tls_ = fail(ErrorKind::unavailable, "this node has no topology");
  io::Condition has_idle_tunnel_;
  io::JobGroup flows_;
  std::map<NodeId, std::unique_ptr<PeerState>> peers_;
  io::Job accept_job_;
};

}  // namespace shoal::network
