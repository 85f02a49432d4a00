// A manager's connections to the other managers, as the control thread sees them: the calls that it makes and serves.
// It also owns the thread that carries Raft's traffic (raft_tunnels.hpp).
#pragma once

#include "ha/raft_tunnels.hpp"
#include "io/async/loop_thread.hpp"

namespace shoal::ha {

// How long a manager tries to read through the quorum before it answers a HealthCheck.
inline constexpr Duration quorum_read_timeout = 2s;

// Binds the peer port on the same host address as the control port.
[[nodiscard]] Result<io::ListenerPtr> listen_for_peers(const HostPort& control_address);

class PeerTransport {
 public:
  // Serves each connection that is not Raft traffic, given its first message.
  using Handler = std::function<Async<>(protocol::Channel, protocol::Message)>;

  // `socket_dir` holds the local sockets by which etcd reaches its peers.
  PeerTransport(NodeId self, pki::Authority identity, std::string socket_dir, Handler handler);
  ~PeerTransport();

  // Opens the peer port. It must have succeeded before any other call.
  [[nodiscard]] Result<> listen(const HostPort& control_address);
  void set_managers(const ManagerInfos& managers);

  // `dial` has a timeout of its own, to which `ask` adds the given one.
  Async<Result<protocol::Channel>> dial(NodeId manager) const { return directory_.dial(std::move(manager)); }
  Async<Result<protocol::Message>> ask(NodeId manager, protocol::Message question, Duration timeout) const;

 private:
  Async<> pass_to_control_thread(PeerDirectory::Call call);
  Async<> keep_tunnels_open();

  NodeId self_;
  PeerDirectory directory_;
  std::string socket_dir_;
  Handler handler_;
  const std::shared_ptr<const io::LoopThread> thread_ = std::make_shared<io::LoopThread>();
  std::optional<RaftTunnels> tunnels_;  // Made, changed and destroyed on `thread_`.
  io::JobGroup calls_;
  io::Job keeping_open_;
};

}  // namespace shoal::ha
