// Carries Raft's traffic between this manager's etcd, which has only local sockets, and the other managers.
//
// It runs on a thread of its own, because heartbeats that waited for a large plan would start an election. Raft shares
// the peer port with the managers' calls, so this also accepts those, and passes them on.
#pragma once

#include <atomic>

#include "ha/peer_directory.hpp"
#include "io/async/job.hpp"
#include "io/net/socket.hpp"

namespace shoal::ha {

// The leader is the manager whose etcd leads, so the etcd of a daemon that hangs must not keep the lead. No traffic
// passes once the control thread has been silent for this long. Swarm's own election takes as long.
inline constexpr Duration max_control_thread_stall = 10s;

class RaftTunnels {
 public:
  using CallHandler = std::function<Async<>(PeerDirectory::Call)>;

  // etcd listens on `etcd_socket`, and reaches its peers by sockets in `socket_dir`.
  RaftTunnels(PeerDirectory directory, io::ListenerPtr listener, std::string socket_dir, std::string etcd_socket,
              CallHandler on_call);

  void set_managers(const ManagerInfos& managers);
  // The control thread calls this to show that it runs. It is the only function that another thread may call.
  void keep_open() { open_until_ = io::now() + max_control_thread_stall; }

 private:
  struct Peer {
    std::string certificate;
    std::optional<Instant> redial_at;  // Set while dialling fails.
    io::ListenerPtr from_etcd;
    io::Job outgoing;
    io::JobGroup incoming;
  };

  bool is_open() const { return io::now() < open_until_.load(); }
  Async<> receive(io::StreamPtr connection);
  Async<Result<protocol::Channel>> dial(NodeId manager);
  Async<> tunnel_out(NodeId manager, io::StreamPtr from_etcd);
  Async<> tunnel_in(io::StreamPtr from_peer);
  Async<> splice_until_idle(io::Stream& one, io::Stream& other) const;
  Async<> pump(io::Stream& from, io::Stream& to, Instant& moved_at) const;

  PeerDirectory directory_;
  io::ListenerPtr listener_;
  std::string socket_dir_;
  std::string etcd_socket_;
  CallHandler on_call_;
  std::atomic<Instant> open_until_{io::now() + max_control_thread_stall};
  std::map<NodeId, Peer> peers_;
  io::Job serving_;
};

}  // namespace shoal::ha
