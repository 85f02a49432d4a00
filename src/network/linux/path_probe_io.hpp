// Gives a PathDiscovery its sockets and its clock.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/datagram.hpp"
#include "network/paths/path_discovery.hpp"

namespace shoal::network {

class PathProbeIo {
 public:
  // `on_news` is called when paths may have changed.
  PathProbeIo(const Bytes& private_key, std::string router_path, std::function<void()> on_news);

  void follow(const Topology& topology);
  const PathDiscovery& discovery() const { return discovery_; }
  // The port to which the host is to divert probes.
  Result<std::uint16_t> listening_port() const;

 private:
  Async<> keep_asking();
  void open_sockets();
  Async<> listen(io::DatagramSocket& socket);
  void send(const OutgoingPacket& dispatch);

  PathDiscovery discovery_;
  std::string router_path_;
  std::function<void()> on_news_;
  std::map<NodeId, Path> announced_;
  io::WakeSignal ask_now_;

  // It hears all that is diverted, and the host makes what it sends come from WireGuard's port.
  Result<io::DatagramSocketPtr> listener_;
  io::DatagramSocketPtr sender_;  // For what goes to the data-path port.
  Instant sender_opened_at_;
  io::DatagramSocketPtr inner_;  // In the router, for what goes through WireGuard.
  io::JobGroup jobs_;
};

}  // namespace shoal::network
