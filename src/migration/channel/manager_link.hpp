// A node's connection to one of its Swarm's managers. The node dials, so it may be behind NAT, and then serves HTTP on
// the connection: `POST /STEP` with an Order, answered with a Reply.
#pragma once

#include "io/async/async.hpp"
#include "migration/steps.hpp"

namespace shoal::migration {

// Nothing if the step is still being taken, and is to be asked for again.
using StepHandler = std::function<Async<Result<std::optional<Reply>>>(NodeId caller, Step step, Order order)>;

inline constexpr int still_running_status = 202;
inline constexpr std::size_t max_message_size = std::size_t{256} << 20;
// Either end gives up a connection that has been silent for this long.
inline constexpr Duration silence_timeout = 30s;

// Dials again whenever the connection is lost, until it is cancelled.
Async<> serve_manager(HostPort address, protocol::Credentials credentials, StepHandler handler);

}  // namespace shoal::migration
