// Finds the tasks whose replies to an outside client would not come back through the router, as when their default
// route leads into a VPN. Their clients must appear at an address that is on their link, as all do on Swarm.
#pragma once

#include "network/linux/router/switch_plan.hpp"

namespace shoal::network {

// Asks the kernel for a route in the namespace of each task that may have changed its routes. It blocks.
std::set<Ipv4> find_rerouted_tasks(const SwitchPlan& plan, const RouterLinks& links);

}  // namespace shoal::network
