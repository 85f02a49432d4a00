// Flows between a relay node and any other: one TLS connection each, so half-close and back-pressure are TCP's own.
//
// Only relay nodes listen. A node with a router dials each of them ahead of need and leaves the connection standing by,
// for the relay node to open a flow on. So it needs no port of its own, and may be behind NAT.
//
// The dialler sends one line of JSON, which is either an opening or an offer to stand by. An opening is answered with
// one line, and raw bytes follow. Empty lines are heartbeats.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/socket.hpp"
#include "io/net/tls.hpp"
#include "model/finding.hpp"
#include "network/relay/flow_policy.hpp"
#include "pki/certificate.hpp"

namespace shoal::network {

// Only a manager has another use for it, and a relay node is none.
inline constexpr std::uint16_t tunnel_port = 7946;

class TunnelPool {
 public:
  // Connects to a local task. The opening has been checked.
  using Connect = std::function<Async<Result<io::StreamPtr>>(TaskId, FlowHeader)>;

  // Only a relay node has a listener.
  TunnelPool(pki::Authority identity, io::ListenerPtr listener, Connect connect);
  ~TunnelPool();

  const std::string& certificate() const { return identity_.certificate; }
  // To be called before anything below.
  void follow(Ptr<Topology> topology);
  const FlowPolicy& flow_policy() const { return *flow_policy_; }

  // Finishes when the task at the far end has accepted, and has a deadline.
  Async<Result<io::StreamPtr>> open(FlowHeader opening);

  // Whether a node with a router has been standing by lately.
  bool hears(const NodeId& node) const;
  // The peers with which no flow could be opened now.
  Findings findings() const;

 private:
  class Trunk;
  using TrunkPtr = std::unique_ptr<Trunk>;
  struct Partner;

  Async<Result<TrunkPtr>> dial(NodeId node);
  Async<Result<TrunkPtr>> take_standing(NodeId node);
  Async<Result<io::StreamPtr>> open_with(NodeId node, FlowHeader opening);
  Async<> receive(io::StreamPtr connection);
  void keep_standing(Partner& partner, TrunkPtr tunnel);
  Async<> stand_by(Partner& partner);
  Async<Result<>> stand_by_once(NodeId node);
  Async<> answer(NodeId opener, TrunkPtr tunnel, FlowHeader opening);

  pki::Authority identity_;
  io::ListenerPtr listener_;
  Connect connect_;
  std::optional<FlowPolicy> flow_policy_;
  std::string trusted_;
  Result<io::TlsContext> tls_ = fail(ErrorKind::unavailable, "this node has no topology");
  io::Condition has_standing_;
  io::JobGroup flows_;
  std::map<NodeId, std::unique_ptr<Partner>> partners_;
  io::Job serving_;
};

}  // namespace shoal::network
