// Finding the manager that leads.
#pragma once

#include <functional>

#include "protocol/transport.hpp"

namespace shoal::protocol {

struct Search {
  std::vector<HostPort> addresses;  // The likeliest first. Several may lead to one manager.
  Credentials credentials;
  std::function<Message(const Channel&)> opening;
  ViewVersion known;  // A manager that has not heard of this is no leader, whatever it thinks.
  NodeId excluded;    // It is not to be spoken to.
  std::function<void(const Error&)> on_setback = [](const Error& /*error*/) {};  // At the first address.
};

struct Found {
  Callee callee;
  HostPort address;
  Message answer;
};

// Tries every address side by side, and those that managers point to, until one answers as the leader. So a dead
// manager delays nothing. It has no deadline.
Async<Found> seek_leader(Search search);

}  // namespace shoal::protocol
