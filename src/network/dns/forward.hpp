// Asks other name servers on a task's behalf.
#pragma once

#include "io/net/stream.hpp"
#include "network/dns/message.hpp"

namespace shoal::network::dns {

struct Forwarded {
  std::string message;
  std::uint16_t id = 0;
  Transport transport = Transport::udp;
};

// The first reply that is neither a failure nor a refusal. A server that is slow is joined by the next one.
Async<Result<std::string>> forward(Forwarded query, std::vector<HostPort> servers);

// The next message of a TCP stream. `received` keeps what has arrived beyond it.
Async<Result<std::string>> read_message(io::Stream& stream, std::string& received);

}  // namespace shoal::network::dns
