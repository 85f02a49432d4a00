// A relay node's listeners. They end with the process, so none can outlast what it was for.
#pragma once

#include "io/job.hpp"
#include "io/stream.hpp"
#include "network/relay/switchboard.hpp"

namespace shoal::network {

class Doors {
 public:
  // A UDP client is a stream too. See datagrams.hpp.
  using Handler = std::function<Async<>(Door, io::Stream&)>;

  explicit Doors(Handler handler) : handler_(std::move(handler)) {}

  // Opens what is missing, and closes all others. Returns why each that is not open could not be.
  // A TCP connection outlasts its door.
  std::map<Door, Error> keep_open(const std::set<Door>& wanted);

 private:
  Result<io::Job> open(const Door& door);
  Async<> admit(Door door, io::StreamPtr client);
  Async<> attend(Door door, io::StreamPtr client);

  Handler handler_;
  io::Jobs connections_;
  std::map<Door, io::Job> open_;
};

}  // namespace shoal::network
