// What the entries of the fast path's flow map mean, and when they expire. Pure.
#pragma once

#include "network/linux/fast_path/bpf/abi.h"
#include "network/linux/router/stale_flows.hpp"

namespace shoal::network {

// For the entry of a connection's requests.
Flow to_flow(const bpf::flow_key& key, const bpf::flow& entry);
bpf::forgotten_flow to_forgotten(const Flow& flow);

// `now` is by CLOCK_MONOTONIC. In a map that is nearly full, connections that carry no data expire sooner.
bool has_expired(const bpf::flow& entry, std::chrono::seconds now, bool is_nearly_full);

}  // namespace shoal::network
