// The DNS server for tasks and attached containers.
#pragma once

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
#include "network/dns/forward.hpp"
#include "network/dns/host_config.hpp"
#include "network/dns/records.hpp"

namespace shoal::network::dns {

// Consulted for every query, so a change takes effect at once. A reference is good until the next call.
class RecordSource {
 public:
  virtual ~RecordSource() = default;
  virtual const Records& records() = 0;
  virtual const HostConfig& host_config() = 0;
};

// The one client of sockets that stand in for the engine's resolver inside a container.
struct RedirectedClient {
  Ipv4 address;  // On any of its overlays.
  const Upstream& engine;
};

// Serves until it is cancelled. Without `redirected`, each query's source address says which task sent it. The host's
// name servers are dialled from the network namespace of the calling thread.
Async<> serve(io::DatagramSocket& udp, io::Listener& tcp, RecordSource& record_source,
              const RedirectedClient* redirected = nullptr);

}  // namespace shoal::network::dns
