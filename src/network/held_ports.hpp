// A listening socket on each published port.
//
// Holding the socket reveals that another process has the port, and keeps others from taking it. The kernel carries
// most clients past it; those that it cannot, on loopback or IPv6, arrive here and are relayed.
#pragma once

#include <set>

#include "io/async/job.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

class HeldPorts {
 public:
  // Clients are relayed to the same port of one of these.
  struct Destinations {
    Ipv4 for_loopback;
    Ipv4 for_others;
  };

  explicit HeldPorts(Destinations destinations) : destinations_(destinations) {}

  // Opens what is missing, up to `capacity` in all, and closes all other ports. Returns why each port that is not held
  // could not be.
  std::map<Port, Error> hold(const std::set<Port>& wanted, std::size_t capacity);

 private:
  Destinations destinations_;
  std::map<Port, io::Job> relays_;
};

}  // namespace shoal::network
