// IPv4 sockets that stand in for other machines: they take what nftables' `tproxy` hands them, and send from any
// address. Linux only, and each is opened by the call itself, in the namespace that the thread is in.
#pragma once

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"

namespace shoal::io {

// An accepted stream's local address, and a datagram's `to`, are the original destination.
[[nodiscard]] Result<ListenerPtr> listen_transparently(const HostPort& where);
[[nodiscard]] Result<DatagramSocketPtr> bind_transparently(const HostPort& where);

// Port 0 in `from` leaves it to the system.
[[nodiscard]] Result<DatagramSocketPtr> connect_udp_as(const HostPort& from, const HostPort& to);
Async<Result<StreamPtr>> connect_tcp_as(const HostPort& from, const HostPort& to);

}  // namespace shoal::io
