// The DNS server for tasks. It identifies the querying task by its source address.
#pragma once

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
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

// Serves until it is cancelled. Other servers are dialled from the network namespace of the calling thread.
Async<> serve(io::DatagramSocket& udp, io::Listener& tcp, RecordSource& record_source);

}  // namespace shoal::network::dns
