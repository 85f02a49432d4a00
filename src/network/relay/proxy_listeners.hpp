// A relay node's listening sockets. They close with the process, so none can go stale.
#pragma once

#include "io/async/job.hpp"
#include "io/net/stream.hpp"
#include "network/relay/proxy_table.hpp"

namespace shoal::network {

class ProxyListeners {
 public:
  // A UDP client is a stream too. See datagrams.hpp.
  using Handler = std::function<Async<>(ListenAddress, io::Stream&)>;

  explicit ProxyListeners(Handler handler) : handler_(std::move(handler)) {}

  // Opens the missing listeners, closes all others, and returns the error for each that could not be opened. Closing a
  // listener does not end its TCP connections. None is opened where `is_taken` says that another program listens.
  std::map<ListenAddress, Error> keep_open(const std::set<ListenAddress>& wanted,
                                           const std::function<bool(const ListenAddress&)>& is_taken);

 private:
  Result<io::Job> open(const ListenAddress& listen_address);
  Async<> accept(ListenAddress listen_address, io::StreamPtr client);
  Async<> handle_connection(ListenAddress listen_address, io::StreamPtr client);

  Handler handler_;
  io::JobGroup connections_;
  std::map<ListenAddress, io::Job> open_;
};

}  // namespace shoal::network
