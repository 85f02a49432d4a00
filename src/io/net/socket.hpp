// TCP and local sockets, which on Windows are named pipes. A socket belongs to the network namespace that the thread is
// in when it is opened.
//
// An address that is in use fails as `conflict`, a lack of permission as `forbidden`, and all else as `unavailable`.
#pragma once

#include <functional>

#include "io/net/stream.hpp"

namespace shoal::io {

class Listener {
 public:
  virtual ~Listener() = default;
  virtual Async<Result<StreamPtr>> accept() = 0;
  virtual HostPort address() const = 0;
};

using ListenerPtr = std::unique_ptr<Listener>;

// The host is an address. "::" takes IPv4 clients too, and they appear with their IPv4 address.
[[nodiscard]] Result<ListenerPtr> listen_tcp(const HostPort& where, Sharing sharing = Sharing::exclusive);

// Replaces a socket file that nobody listens on. Only its owner can connect, and `group` if given and it exists.
// A pipe is for administrators.
[[nodiscard]] Result<ListenerPtr> listen_local(const std::string& path, const std::string& group = {});

// A TCP segment size (MSS) that fits any path that IPv6 or a VPN could use. TCP cannot discover the MTU of a path that
// silently drops large packets.
inline constexpr int safe_segment = 1160;

// The host may be a name. Neither call has a timeout. `max_segment` sets the MSS of both ends; zero keeps the default.
Async<Result<StreamPtr>> connect_tcp(HostPort where, int max_segment = 0);
Async<Result<StreamPtr>> connect_local(std::string path);

// Gives each connection to `handle`, until cancelled. With `limit` connections open, it closes new ones at once.
Async<> serve(Listener& listener, std::function<Async<>(StreamPtr)> handle, std::size_t limit);

}  // namespace shoal::io
