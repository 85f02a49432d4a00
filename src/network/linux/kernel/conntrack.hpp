// The tracked TCP, UDP and SCTP connections of the network namespace that the thread is in. Every call blocks.
#pragma once

#include <functional>

#include "network/linux/router/stale_flows.hpp"

namespace shoal::network {

[[nodiscard]] Result<std::size_t> count_flows();
[[nodiscard]] Result<std::size_t> read_flow_limit();
[[nodiscard]] Result<> for_each_flow(const std::function<void(const Flow&)>& visit);

// Deletes the entries, so the next packet of each flow is translated afresh. It spares a newer connection from the same
// client port that leads to another server.
[[nodiscard]] Result<> delete_flows(const std::vector<Flow>& flows);

// Makes entries for open TCP connections that the fast path has carried, in place of any that are in their way.
[[nodiscard]] Result<> adopt_flows(const std::vector<Flow>& flows);

}  // namespace shoal::network
