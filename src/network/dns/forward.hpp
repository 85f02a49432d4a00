// Forwards a task's DNS query to upstream name servers.
#pragma once

#include "io/net/stream.hpp"
#include "network/dns/message.hpp"

namespace shoal::network::dns {

struct ForwardedQuery {
  std::string message;
  std::uint16_t id = 0;
  Transport transport = Transport::udp;
};

// Returns the first reply that is neither SERVFAIL nor REFUSED. If a server is slow, the next is queried in parallel.
Async<Result<std::string>> forward(ForwardedQuery query, std::vector<HostPort> servers);

// The next message of a TCP stream. `received` keeps what has arrived beyond it.
Async<Result<std::string>> read_message(io::Stream& stream, std::string& received);

}  // namespace shoal::network::dns
