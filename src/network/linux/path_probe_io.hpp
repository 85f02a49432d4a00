// The sockets and the timer that drive the pure PathDiscovery.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/datagram.hpp"
#include "network/paths/path_discovery.hpp"

namespace shoal::network {

class PathProbeIo {
 public:
  // `on_change` is called when paths may have changed.
  PathProbeIo(const Bytes& private_key, std::string router_path, std::function<void()> on_change);

  void set_topology(const Topology& topology);
  const PathDiscovery& discovery() const { return discovery_; }
  // The port to which the host is to divert probes.
  Result<std::uint16_t> listening_port() const;

 private:
  Async<> ping_loop();
  void open_sockets();
  Async<> receive_loop(io::DatagramSocket& socket);
  void send(const OutgoingPacket& packet);

  PathDiscovery discovery_;
  std::string router_path_;
  std::function<void()> on_change_;
  std::map<NodeId, Path> announced_;
  io::WakeSignal ping_now_;

  // Receives the probes that nftables diverts. nftables also rewrites what it sends to come from WireGuard's port.
  Result<io::DatagramSocketPtr> listener_;
  io::DatagramSocketPtr sender_;  // Sends probes to peers' data-path port.
  Instant sender_opened_at_;
  io::DatagramSocketPtr inner_;  // In the router's namespace, for probes inside WireGuard.
  io::JobGroup jobs_;
};

}  // namespace shoal::network
