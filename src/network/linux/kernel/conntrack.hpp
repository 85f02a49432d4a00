// The tracked TCP, UDP and SCTP connections of the network namespace that the thread is in. Both calls block.
#pragma once

#include <functional>

#include "network/linux/router/stale_flows.hpp"

namespace shoal::network {

using FlowFilter = std::function<bool(const Flow&)>;

[[nodiscard]] Result<bool> has_flow(const FlowFilter& matches);

// Deletes the matching entries, so the next packet of each flow is translated afresh.
[[nodiscard]] Result<> delete_flows(const FlowFilter& matches);

}  // namespace shoal::network
