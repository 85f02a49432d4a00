// The other managers, and mutual TLS with them.
//
// Each manager has a self-signed peer certificate, which the leader distributes. Only those are trusted here, so a
// worker cannot connect, and a demoted manager is shut out at once.
#pragma once

#include "io/net/tls.hpp"
#include "model/view/manager_info.hpp"
#include "pki/certificate.hpp"
#include "protocol/channel.hpp"

namespace shoal::ha {

inline constexpr std::uint16_t peer_port = 7946;

// One object serves one thread.
class PeerDirectory {
 public:
  PeerDirectory(NodeId self, pki::Authority identity) : self_(std::move(self)), identity_(std::move(identity)) {}

  void set_managers(const ManagerInfos& managers);
  // The other managers that have a certificate and an address.
  const ManagerInfos& peers() const { return peers_; }

  struct Call {
    NodeId caller;
    protocol::Channel channel;
    protocol::Message first;
  };

  // Both have timeouts.
  Async<Result<protocol::Channel>> dial(NodeId manager) const;
  Async<Result<Call>> accept(io::StreamPtr connection) const;

 private:
  NodeId self_;
  pki::Authority identity_;
  ManagerInfos peers_;
  Result<io::TlsContext> tls_ = fail(ErrorKind::unavailable, "no other manager is known yet");
};

}  // namespace shoal::ha
