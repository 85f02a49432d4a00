// The tracked TCP, UDP and SCTP connections of the network namespace that the thread is in. Both calls block.
#pragma once

#include <functional>

#include "network/linux/router/stale_flows.hpp"

namespace shoal::network {

using FlowTest = std::function<bool(const Flow&)>;

[[nodiscard]] Result<bool> has_flow(const FlowTest& matches);

// The next packet of each is then treated as the first.
[[nodiscard]] Result<> forget_flows(const FlowTest& matches);

}  // namespace shoal::network
