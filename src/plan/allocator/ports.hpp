// Decides who publishes which port. An ingress port belongs to one service on every node, unless
// several publish it on different addresses; a host-mode port belongs to
// one task on its own node.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

bool has_ingress_port(const std::vector<PortConfig>& ports);
// The ingress ports among the numbers from which ports are chosen.
std::set<PortKey> ingress_ports(const Snapshot& snapshot);

// The spec's ports with a number for each ingress one, or the conflict with another service. A number that was
// chosen for the service before is kept. The services of one name share their ports.
[[nodiscard]] Result<std::vector<PortConfig>> publish_ports(const Snapshot& snapshot, const Service& service,
                                                            const ServiceSpec& spec);

// The host-mode ones among `ports`, each with its number on that node; or nothing if they do not fit there. A number
// that the spec names may still be held by a task that is stopping.
std::optional<std::vector<PortConfig>> choose_host_ports(const std::vector<PortConfig>& ports, const NodeLoad& load,
                                                         const std::set<PortKey>& ingress);

}  // namespace shoal::plan
