// Forwards a task's DNS query to other name servers.
#pragma once

#include "io/net/datagram.hpp"
#include "network/dns/message.hpp"

namespace shoal::network::dns {

struct ForwardedQuery {
  std::string message;
  std::uint16_t id = 0;
  Transport transport = Transport::udp;
};

// Opens connections to one name server.
class Upstream {
 public:
  virtual ~Upstream() = default;
  virtual HostPort address() const = 0;
  [[nodiscard]] virtual Result<io::DatagramSocketPtr> connect_udp() const = 0;
  virtual Async<Result<io::StreamPtr>> connect_tcp() const = 0;
};

// Returns the server's reply, whatever its code. There is no timeout.
Async<Result<std::string>> ask(const Upstream& server, ForwardedQuery query);

// Returns the first reply that is neither SERVFAIL nor REFUSED. If a server is slow, the next is queried in parallel.
// The servers are dialled from the network namespace of the calling thread.
Async<Result<std::string>> forward(ForwardedQuery query, std::vector<HostPort> servers);

// The next message of a TCP stream. `received` keeps what has arrived beyond it.
Async<Result<std::string>> read_message(io::Stream& stream, std::string& received);

}  // namespace shoal::network::dns
