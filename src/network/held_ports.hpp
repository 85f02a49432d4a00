// A listening socket on each published port.
//
// Holding the socket reveals that another process has the port, and keeps others from taking it. The kernel carries
// most clients past it; those that it cannot, on loopback or IPv6, arrive here and are relayed.
#pragma once

#include <set>

#include "io/job.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

class HeldPorts {
 public:
  // Clients are relayed to the same port of `destination`.
  explicit HeldPorts(Ipv4 destination) : destination_(destination) {}

  // Opens what is missing, and closes all other ports. Returns why each port that is not held could not be.
  std::map<Port, Error> hold(const std::set<Port>& wanted);

 private:
  Ipv4 destination_;
  std::map<Port, io::Job> relays_;
};

}  // namespace shoal::network
