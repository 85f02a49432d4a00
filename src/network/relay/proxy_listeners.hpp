// A relay node's listeners. They end with the process, so none can outlast what it was for.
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

  // Opens what is missing, and closes all others. Returns why each that is not open could not be.
  // A TCP connection outlasts its door.
  std::map<ListenAddress, Error> keep_open(const std::set<ListenAddress>& wanted);

 private:
  Result<io::Job> open(const ListenAddress& door);
  Async<> admit(ListenAddress door, io::StreamPtr client);
  Async<> attend(ListenAddress door, io::StreamPtr client);

  Handler handler_;
  io::JobGroup connections_;
  std::map<ListenAddress, io::Job> open_;
};

}  // namespace shoal::network
