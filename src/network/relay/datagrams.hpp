// UDP as streams, so that one relay serves both protocols. Each datagram is preceded by its length, in two bytes.
//
// Such a stream ends when either side finishes, or after 90 s without a datagram. When its buffer is full it drops
// datagrams, and applies no back-pressure.
#pragma once

#include <functional>

#include "io/net/datagram.hpp"

namespace shoal::network {

// The socket is connected to `peer`.
io::StreamPtr as_stream(io::DatagramSocketPtr socket, HostPort peer);

// Opens a socket at the first address that is connected to the second.
using ReplySocket = std::function<Result<io::DatagramSocketPtr>(const HostPort&, const HostPort&)>;

// Gives `handle` a stream for each client, until cancelled. Replies go through `socket`, unless it is transparent and
// so needs `reply_socket`.
Async<> serve_datagrams(io::DatagramSocket& socket, std::function<Async<>(io::Stream&)> handle,
                        ReplySocket reply_socket = {});

}  // namespace shoal::network
