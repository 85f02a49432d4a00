#include "plan/allocator/ipam.hpp"

#include <deque>
#include <tuple>

#include "model/labels/port_access.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/allocator/subnets.hpp"
#include "plan/decision.hpp"
#include "plan/nodes/leadership.hpp"

namespace shoal::plan {
namespace {

using Networks = std::vector<const Network*>;

// One network's free addresses, in the order in which they are to be used.
class AddressPool {
 public:
  // A network and its successor may share a subnet, so the pools of one batch share `taken`.
  AddressPool(const Snapshot& snapshot, const Network& network, std::set<Ipv4>& taken)
      : snapshot_(snapshot), network_(network), taken_(taken) {}

  bool has_next() {
    while (true) {
      while (queue_.empty() && range_ < network_.ranges.size()) try_untouched();
      if (queue_.empty() && !std::exchange(recycling_, true)) queue_released();
      if (queue_.empty() || !taken_.contains(queue_.front().address)) return !queue_.empty();
      queue_.pop_front();
    }
  }

  // `has_next` must have returned true.
  Cidr take() {
    const Cidr address = queue_.front();
    taken_.insert(address.address);
    return address;
  }

 private:
  void try_untouched() {
    const IpamRange& range = network_.ranges[range_];
    const Cidr span = range.range.value_or(*range.subnet);
    const auto address = snapshot_.addresses().next_untouched(span, span.first() + offset_);
    if (address && is_allocatable(range, *address)) queue_.push_back({*address, range.subnet->prefix});
    if (address && *address != span.last()) {
      offset_ = address->bits - span.first().bits + 1;
    } else {
      ++range_;
      offset_ = 0;
    }
  }

  void queue_released() {
    std::vector<Cidr> subnets;
    subnets.reserve(network_.ranges.size());
    for (const IpamRange& range : network_.ranges) subnets.push_back(*range.subnet);
    const std::vector<Ipv4> released = snapshot_.addresses().released(subnets);
    for (const bool is_forwarded : {false, true}) {
      for (const Ipv4 address : released) {
        const IpamRange& range = *range_of(network_, address);
        if (!is_allocatable(range, address)) continue;
        if ((snapshot_.find(forward_id(address)) != nullptr) == is_forwarded)
          queue_.push_back({address, range.subnet->prefix});
      }
    }
  }

  const Snapshot& snapshot_;
  const Network& network_;
  std::set<Ipv4>& taken_;
  std::size_t range_ = 0;
  std::uint32_t offset_ = 0;
  bool recycling_ = false;
  std::deque<Cidr> queue_;
};

bool allows_egress(const Network* network) { return !network->spec.internal; }

// Published traffic needs an address with a gateway. `ingress` is attached only if no other network gives one, so
// that a proxy which picks any of a task's networks cannot pick the wrong one.
Networks overlays_of(const Snapshot& snapshot, const std::vector<NetworkAttachment>& attachments, bool needs_router) {
  Networks overlays;
  for (const NetworkAttachment& attachment : attachments) {
    const Network* network = snapshot.find(attachment.target);
    if (network != nullptr && is_overlay(*network)) overlays.push_back(network);
  }
  if (needs_router && std::ranges::none_of(overlays, allows_egress)) {
    if (const Network* ingress = ingress_network(snapshot)) overlays.insert(overlays.begin(), ingress);
  }
  return overlays;
}

// The network that gets the default route. It is chosen by name, because the order of a spec's networks is not the
// user's: the CLI sorts them by their random IDs.
const Network* primary_of(const Networks& overlays) {
  if (overlays.empty()) return nullptr;
  return std::ranges::min(overlays, {},
                          [](const Network* network) { return std::tie(network->spec.internal, network->spec.name); });
}

// A macvlan or ipvlan network without a parent link leads nowhere, and gives its containers no default route.
bool gives_default_route(const Network& local_network) {
  const NetworkSpec& spec = local_network.spec;
  const bool may_have_parent =
      spec.options.contains("parent") || (spec.config_from && !spec.config_from->network.empty());
  return !spec.internal && (!is_on_lan(local_network) || may_have_parent);
}

// As on Swarm, an overlay gives the default route only if none of the node's own networks does.
void note_local_networks(Task& task, const Snapshot& snapshot, const TaskTemplate& task_template) {
  if (task.interfaces.empty()) return;
  for (const NetworkAttachment& attachment : task_template.spec.networks) {
    const Network* network = snapshot.find(attachment.target);
    if (network == nullptr || is_overlay(*network)) continue;
    task.has_local_networks = true;
    task.yields_default_route = task.yields_default_route || gives_default_route(*network) || !task.has_egress;
  }
}

// The networks on which a service needs a virtual IP: its own, and the others of their network groups, so that clients
// on a replaced network find it in their own subnet.
Networks balanced_networks(const Snapshot& snapshot, const Service& service) {
  const EndpointSpec& endpoint = endpoint_of(service.spec);
  if (endpoint.mode != ResolutionMode::vip) return {};
  Networks networks = overlays_of(snapshot, networks_of(service.spec), has_ingress_port(endpoint.ports));
  for (const Network* own : Networks{networks}) {
    for (const Network* member : networks_in_group(*own, snapshot)) {
      if (std::ranges::count(networks, member) == 0) networks.push_back(member);
    }
  }
  return networks;
}

// Reuses a virtual IP that clients may have cached: one of `known`, from the same network group, that fits this
// network.
std::optional<Cidr> inherited_address(const Snapshot& snapshot, const Network& network,
                                      const std::vector<VirtualIp>& known) {
  for (const VirtualIp& vip : known) {
    const IpamRange* range = range_of(network, vip.address.address);
    if (range != nullptr && network_group_of(vip.network, snapshot.all<Network>()) == network_group_of(network) &&
        is_allocatable(*range, vip.address.address)) {
      return Cidr{vip.address.address, range->subnet->prefix};
    }
  }
  return std::nullopt;
}

const VirtualIp* virtual_ip_on(const Service& service, const Network& network) {
  const auto found = std::ranges::find(service.virtual_ips, network.id, &VirtualIp::network);
  return found != service.virtual_ips.end() ? &*found : nullptr;
}

}  // namespace

const Network* ingress_network(const Snapshot& snapshot) {
  const std::set<NetworkId>& ids = snapshot.network_index().ingress();
  return ids.empty() ? nullptr : snapshot.find(*ids.begin());
}

std::vector<VirtualIp> choose_virtual_ips(const Snapshot& snapshot, const Service& service) {
  std::vector<VirtualIp> known = service.virtual_ips;
  for (const Service* member : snapshot.generations_of(service))
    std::ranges::copy(member->virtual_ips, std::back_inserter(known));
  std::vector<VirtualIp> chosen;
  std::set<Ipv4> taken;
  for (const Network* network : balanced_networks(snapshot, service)) {
    if (const VirtualIp* kept = virtual_ip_on(service, *network)) {
      chosen.push_back(*kept);
    } else if (const auto inherited = inherited_address(snapshot, *network, known)) {
      chosen.push_back({network->id, *inherited});
    } else if (AddressPool pool{snapshot, *network, taken}; pool.has_next() && !why_allocation_waits(snapshot)) {
      known.push_back(chosen.emplace_back(VirtualIp{network->id, pool.take()}));
    }
  }
  return chosen;
}

Networks networks_lacking_virtual_ip(const Snapshot& snapshot, const Service& service) {
  Networks networks = balanced_networks(snapshot, service);
  std::erase_if(networks, [&](const Network* network) { return virtual_ip_on(service, *network) != nullptr; });
  return networks;
}

const Network* network_lacking_virtual_ip(const Snapshot& snapshot, const Service& service) {
  const Networks networks = networks_lacking_virtual_ip(snapshot, service);
  return networks.empty() ? nullptr : networks.front();
}

bool has_free_address(const Snapshot& snapshot, const Network& network) {
  std::set<Ipv4> taken;
  return AddressPool{snapshot, network, taken}.has_next();
}

bool may_free_addresses(const Diff& diff) {
  const auto drops_virtual_ip = [](const Change<Service>& change) {
    return change.before && !change.before->virtual_ips.empty() &&
           (!change.after || change.after->virtual_ips != change.before->virtual_ips);
  };
  const auto drops_interfaces = [](const Change<Task>& change) {
    return change.before && !change.before->interfaces.empty() && !is_terminal(change.before->status.state) &&
           (!change.after || is_terminal(change.after->status.state));
  };
  const auto is_removal = [](const auto& change) { return !change.after; };
  // A node holds the addresses of containers that a recovery does not know, and may pause all allocation.
  return !diff.of<Node>().empty() || std::ranges::any_of(diff.of<Service>(), drops_virtual_ip) ||
         std::ranges::any_of(diff.of<Task>(), drops_interfaces) || std::ranges::any_of(diff.of<Lease>(), is_removal) ||
         std::ranges::any_of(diff.of<Network>(), is_removal);
}

Result<Cidr> choose_address(const Snapshot& snapshot, const Network& network, std::optional<Ipv4> wanted) {
  if (const auto reason = why_allocation_waits(snapshot)) return fail(ErrorKind::unavailable, "{}", *reason);
  if (!wanted) {
    std::set<Ipv4> taken;
    if (AddressPool pool{snapshot, network, taken}; pool.has_next()) return pool.take();
    return fail(ErrorKind::conflict,
                "network {} has no free address; remove containers from it, or use a larger subnet", network.spec.name);
  }
  // `--ip-range` is there to keep the rest of the subnet for just such requests.
  const IpamRange* range = range_of(network, *wanted);
  IpamRange whole = range != nullptr ? *range : IpamRange{};
  whole.range.reset();
  if (range == nullptr || !is_allocatable(whole, *wanted)) {
    return fail(ErrorKind::invalid,
                "invalid address {}: network {} does not give it out; choose a host address of its subnet", *wanted,
                network.spec.name);
  }
  if (snapshot.addresses().is_held(*wanted)) {
    return fail(ErrorKind::conflict, "Address already in use: {} on network {}; choose another, or remove its holder",
                *wanted, network.spec.name);
  }
  return Cidr{*wanted, range->subnet->prefix};
}

Networks required_overlays(const Snapshot& snapshot, const TaskTemplate& task_template) {
  // The engine would publish the host-mode ports of a task that has no overlay, and it cannot restrict them.
  const bool needs_router =
      has_ingress_port(task_template.endpoint.ports) || !restricted_host_ports(task_template).empty();
  return overlays_of(snapshot, task_template.spec.networks, needs_router);
}

void give_interfaces(Task& task, const Snapshot& snapshot, const std::function<Cidr(const Network&)>& address_on) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const Networks overlays = required_overlays(snapshot, task_template);
  task.has_egress = std::ranges::any_of(overlays, allows_egress);
  const Network* primary = primary_of(overlays);
  for (const Network* network : overlays)
    task.interfaces.push_back({network->id, address_on(*network), network == primary, is_encrypted(*network)});
  note_local_networks(task, snapshot, task_template);
}

Batch address_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  std::set<Ipv4> taken;
  std::map<const Network*, AddressPool> pools;
  const auto is_full = [&](const Network* network) {
    return !pools.try_emplace(network, snapshot, *network, taken).first->second.has_next();
  };
  const auto pause = tasks.empty() ? std::nullopt : why_allocation_waits(snapshot);
  Batch batch;
  for (const Task* waiting : oldest_first(snapshot, tasks)) {
    const TaskTemplate& task_template = snapshot.task_template_of(*waiting);
    const Networks overlays = required_overlays(snapshot, task_template);
    if (pause && !overlays.empty()) {
      hold_back(batch, *waiting, {TaskReason::no_address, *pause}, snapshot, context);
      continue;
    }
    if (const auto full = std::ranges::find_if(overlays, is_full); full != overlays.end()) {
      const Hold hold{TaskReason::no_address,
                      fmt::format("network {} ({}) has no free address; run fewer tasks on it, or use a larger subnet",
                                  (*full)->spec.name, *(*full)->ranges.front().subnet)};
      hold_back(batch, *waiting, hold, snapshot, context);
      continue;
    }
    Task task = *waiting;
    if (task.reason == TaskReason::waiting_for_dependency) task.start_after = std::max(task.start_after, context.now);
    // No two of its networks overlap, so each pool still has the address that it was seen to have.
    give_interfaces(task, snapshot, [&](const Network& network) { return pools.at(&network).take(); });
    advance(task, TaskState::pending, "pending task scheduling", context);
    put_edited(batch, std::move(task), snapshot, context);
  }
  return batch;
}

}  // namespace shoal::plan
