// The parts of `router_rules`, one in each nft_*.cpp file of the same name. Pure.
//
// Each part adds its chains, and declares and fills its sets. nft_router_rules.cpp shows how they fit together.
#pragma once

#include "network/linux/router/nft_plan.hpp"

namespace shoal::network {

void add_load_balancing(Ruleset& rules, const Topology& topology, const KernelState& kernel_state,
                        const Policy& policy);
void add_isolation(Ruleset& rules, const Topology& topology, const KernelState& kernel_state, const Policy& policy);
void add_source_nat(Ruleset& rules, const Topology& topology, const Policy& policy);
void add_reply_routing(Ruleset& rules, const Topology& topology);
void add_encryption(Ruleset& rules, const Topology& topology, const Policy& policy);
// Extends chains of `add_isolation` and `add_encryption`, so it must come after them.
void add_tproxy(Ruleset& rules, const Topology& topology, const Policy& policy);

}  // namespace shoal::network
