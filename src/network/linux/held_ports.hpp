// A listening socket on each published port.
//
// Binding the port shows whether another process has it, and keeps others from taking it. DNAT sends most clients
// straight to the router. Clients on loopback or IPv6 cannot be translated, so they reach this socket and are proxied,
// as by docker-proxy. A port that is restricted to some addresses is bound only on those that the host has.
#pragma once

#include <set>

#include "io/async/job.hpp"
#include "network/linux/port_proxy.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

class HeldPorts {
 public:
  // Clients are proxied to the entry port at one of these addresses.
  struct Destinations {
    Ipv4 for_loopback;
    Ipv4 for_others;
  };

  explicit HeldPorts(Destinations destinations) : destinations_(destinations) {}

  // Opens what is missing, up to `capacity` in all, and closes all other ports. Returns why each port that is not held
  // could not be.
  std::map<Port, Error> hold(const std::map<Port, Publication>& wanted, std::size_t capacity);
  // The same, for these ports alone. None of them is restricted.
  std::map<Port, Error> change(const PortChanges& changes, std::size_t capacity);

 private:
  struct Held {
    std::shared_ptr<ProxyTarget> target = std::make_shared<ProxyTarget>();
    std::map<HostPort, std::vector<io::Job>> proxies;
  };

  Result<> open(Port entry, const std::set<HostPort>& places, const PortAccess& access, std::size_t capacity);

  Destinations destinations_;
  std::map<Port, Held> held_;  // By entry port.
};

}  // namespace shoal::network
