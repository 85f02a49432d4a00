// Leader discovery: how an agent finds the manager that leads.
#pragma once

#include <functional>

#include "protocol/transport.hpp"

namespace shoal::protocol {

struct Search {
  std::vector<HostPort> addresses;  // The likeliest first. Several may lead to one manager.
  Credentials credentials;
  std::function<Message(const Channel&)> opening;
  ViewVersion known;  // A manager whose state is older than this is not taken for the leader.
  NodeId excluded;    // A manager to skip.
  std::function<void(const Error&)> on_first_address_error = [](const Error& /*error*/) {
  };  // For the first address only.
};

struct Found {
  Callee callee;
  HostPort address;
  Message answer;
};

// Tries all addresses concurrently, and those that managers redirect to, until one answers as the leader. So a dead
// manager causes no delay. It has no timeout.
Async<Found> seek_leader(Search search);

}  // namespace shoal::protocol
