// Mutual TLS between managers, for their calls to each other and as a tunnel for etcd's Raft traffic.
//
// Each manager has a self-signed peer certificate, which the leader distributes. Only those are trusted here, so a
// worker cannot connect, and a demoted manager is shut out at once.
#pragma once

#include "io/async/job.hpp"
#include "io/net/socket.hpp"
#include "io/net/tls.hpp"
#include "model/view/manager_info.hpp"
#include "pki/certificate.hpp"
#include "protocol/channel.hpp"

namespace shoal::ha {

inline constexpr std::uint16_t peer_port = 7946;

// How long a manager tries to read through the quorum before it answers a HealthCheck.
inline constexpr Duration quorum_read_timeout = 2s;

// Binds the peer port on the same host address as the control port.
[[nodiscard]] Result<io::ListenerPtr> listen_for_peers(const HostPort& control_address);

class PeerTransport {
 public:
  // Serves each connection that is not Raft traffic, given its first message.
  using Handler = std::function<Async<>(protocol::Channel, protocol::Message)>;

  // `socket_dir` holds the local sockets by which etcd reaches its peers.
  PeerTransport(NodeId self, pki::Authority identity, io::ListenerPtr listener, std::string socket_dir,
                Handler handler);

  void set_managers(const ManagerInfos& managers);

  // `dial` has a timeout of its own, to which `ask` adds the given one.
  Async<Result<protocol::Channel>> dial(NodeId manager);
  Async<Result<protocol::Message>> ask(NodeId manager, protocol::Message question, Duration timeout);

 private:
  struct Peer {
    ManagerInfo info;
    io::ListenerPtr from_etcd;
    io::Job outgoing_tunnels;
    io::JobGroup incoming_tunnels;
  };

  Async<> receive(io::StreamPtr connection);
  Async<> tunnel_raft_out(NodeId manager, io::StreamPtr from_etcd);
  Async<> tunnel_raft_in(io::StreamPtr from_peer);

  NodeId self_;
  pki::Authority identity_;
  io::ListenerPtr listener_;
  std::string socket_dir_;
  Handler handler_;
  Result<io::TlsContext> tls_ = fail(ErrorKind::unavailable, "no other manager is known yet");
  std::map<NodeId, Peer> peers_;
  io::Job serving_;
};

}  // namespace shoal::ha
