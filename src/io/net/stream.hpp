// Byte streams, whatever carries them.
#pragma once

#include <memory>
#include <string>

#include "base/address.hpp"
#include "io/async/async.hpp"

namespace shoal::io {

// Destroying a stream closes it.
class Stream {
 public:
  virtual ~Stream() = default;

  // The next bytes, or "" once the other side has finished. A read that is cancelled loses nothing.
  virtual Async<Result<std::string>> read() = 0;
  // Finishes when the system has taken all of it. Writes go out whole and in order, even if cancelled.
  virtual Async<Result<>> write(std::string data) = 0;
  // Tells the other side that nothing follows the writes that have finished. Reading goes on.
  virtual void finish_writing() = 0;
  // Makes closing this stream reset the connection, so that the peer sees a failure. It has no effect except on TCP.
  virtual void abort() {}
  // Makes writes wait while the system holds this many bytes that it has not sent yet, so that a later write is not
  // queued behind megabytes. It has no effect except on TCP under Linux.
  virtual void limit_unsent(int /*bytes*/) {}
  // Probes the peer while the stream is idle, so that a dead one is noticed within a minute and NAT keeps its mapping.
  // It has no effect except on TCP.
  virtual void keep_alive() {}

  // Empty unless the stream runs over TCP.
  virtual HostPort local_address() const = 0;
  virtual HostPort remote_address() const = 0;
  // Who runs the other end of a Unix socket, such as "uid 0, login uid 1000". Empty for any other stream.
  virtual std::string remote_user() const { return {}; }
};

using StreamPtr = std::unique_ptr<Stream>;

// Which other sockets may bind the same port.
enum class Sharing {
  exclusive,
  shared,     // Those that also ask for this (SO_REUSEPORT), as when one process takes over from another.
  ipv6_only,  // IPv4 sockets. This one is for "::", and takes no IPv4 clients.
};

// For a stream on which no data is expected: finishes when the peer sends anything, or closes.
Async<> until_closed(Stream& stream);

// Copies until `from` ends, then finishes `to`.
Async<Result<>> copy(Stream& from, Stream& to);

// Copies both ways, passing half-closes on, until both directions have ended or either has failed.
// A failure is passed on too.
Async<> splice(Stream& one, Stream& other);

}  // namespace shoal::io
