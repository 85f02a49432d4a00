// IP address management (IPAM): allocates the overlay addresses of services, tasks and attached containers.
//
// One router holds all networks, so an address has one holder in the whole cluster, even when its network has been
// removed and made again. An address that was never used goes first, then the one that has been free the longest, and
// last of all one that still forwards to a live replica.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

const Network* ingress_network(const Snapshot& snapshot);

// The networks on which each task of the template needs an address.
std::vector<const Network*> required_overlays(const Snapshot& snapshot, const TaskTemplate& task_template);

// Keeps the virtual IPs that the service has and still needs, and shares those of its other generations. A network that
// is full is left out.
std::vector<VirtualIp> choose_virtual_ips(const Snapshot& snapshot, const Service& service);
std::vector<const Network*> networks_lacking_virtual_ip(const Snapshot& snapshot, const Service& service);
// The first of those, or null.
const Network* network_lacking_virtual_ip(const Snapshot& snapshot, const Service& service);

bool has_free_address(const Snapshot& snapshot, const Network& network);
// Whether the changes may let a task have an address for which it has been waiting.
bool may_free_addresses(const Diff& diff);

// The address that was asked for, if it is free; or with none asked for, the next one.
[[nodiscard]] Result<Cidr> choose_address(const Snapshot& snapshot, const Network& network, std::optional<Ipv4> wanted);

// Gives the task an interface on each of its `required_overlays`, at the address that `address_on` returns.
void give_interfaces(Task& task, const Snapshot& snapshot, const std::function<Cidr(const Network&)>& address_on);

// Moves new tasks on to `pending`, or says which network is full.
Batch address_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context);

}  // namespace shoal::plan
