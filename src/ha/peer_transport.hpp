// The connections between managers, their etcds' among them.
//
// Each manager has a certificate of its own making, which the leader passes round. Those are all that is trusted here,
// so a worker's cannot pass, and a manager's stops passing when it is demoted.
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

// At the host that the control port has.
[[nodiscard]] Result<io::ListenerPtr> listen_for_peers(const HostPort& commit_loop);

class PeerTransport {
 public:
  // Is given each call that is not for etcd, with its first message.
  using Handler = std::function<Async<>(protocol::Channel, protocol::Message)>;

  // `socket_dir` is etcd's.
  PeerTransport(NodeId self, pki::Authority identity, io::ListenerPtr listener, std::string socket_dir,
                Handler handler);

  void set_contacts(const ManagerInfos& contacts);

  // Both have deadlines.
  Async<Result<protocol::Channel>> dial(NodeId manager);
  Async<Result<protocol::Message>> ask(NodeId manager, protocol::Message question, Duration timeout);

 private:
  struct Peer {
    ManagerInfo contact;
    io::ListenerPtr from_etcd;
    io::Job dialling;
    io::JobGroup relaying;
  };

  Async<> receive(io::StreamPtr connection);
  Async<> relay_out(NodeId manager, io::StreamPtr from_etcd);
  Async<> relay_in(io::StreamPtr from_peer);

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
