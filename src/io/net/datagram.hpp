// UDP and ICMP sockets. Addresses, namespaces and errors are as in io/net/socket.hpp.
#pragma once

#include <memory>
#include <string>

#include "base/address.hpp"
#include "io/net/stream.hpp"

namespace shoal::io {

struct Datagram {
  std::string data;
  HostPort from;
  HostPort to;  // The original destination. Only a tproxy socket sets it.
};

class DatagramSocket {
 public:
  virtual ~DatagramSocket() = default;

  // A receive that is cancelled loses nothing. An idle socket holds no buffer.
  virtual Async<Result<Datagram>> receive() = 0;
  // Never waits: a datagram that the system has no room for fails.
  [[nodiscard]] virtual Result<> send(std::string_view data, const HostPort& to) = 0;
  // Leaves new datagrams to the other sockets that share the port. Queued datagrams can still be received and answered.
  virtual void stop_new_datagrams() = 0;
  virtual HostPort address() const = 0;
};

using DatagramSocketPtr = std::unique_ptr<DatagramSocket>;

[[nodiscard]] Result<DatagramSocketPtr> bind_udp(const HostPort& where, Sharing sharing = Sharing::exclusive);

// For path MTU discovery: a datagram that is too large for the path is dropped, whatever MTU the system has cached.
[[nodiscard]] Result<DatagramSocketPtr> bind_unfragmented_udp(const HostPort& where);

// On a port of the system's choice, hearing only `peer`. If nothing listens there, `receive` fails at once.
[[nodiscard]] Result<DatagramSocketPtr> connect_udp(const HostPort& peer);

// A raw IPv4 socket, which needs root. What it sends is an ICMP message; what it receives has the IP header too.
[[nodiscard]] Result<DatagramSocketPtr> open_icmp();

}  // namespace shoal::io
