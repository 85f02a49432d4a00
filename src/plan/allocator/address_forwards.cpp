#include "plan/allocator/address_forwards.hpp"

#include "model/validate/labels.hpp"

namespace shoal::plan {
namespace {

// Whether callers address one particular replica of the service, so that another could not answer in its place.
bool has_distinct_replicas(const ContainerSpec& container) {
  const auto holds_data = [](const Mount& mount) { return mount.type == MountType::volume && !mount.read_only; };
  return std::ranges::any_of(container.mounts, holds_data) || container.hostname.contains(".Task.") ||
         container.hostname.contains(".Node.");
}

Duration period_of(const Service* service) {
  const bool is_balanced = service != nullptr && endpoint_of(service->spec).mode == ResolutionMode::vip;
  if (!is_balanced || is_job(service->spec.mode)) return 0s;
  return forwarding_period(service->spec.labels, has_distinct_replicas(service->spec.task.container) ? 0s : 30s);
}

bool keeps_interfaces(const Change<Task>& change) {
  return change.before && change.after && change.before->interfaces == change.after->interfaces &&
         is_terminal(change.before->status.state) == is_terminal(change.after->status.state);
}

}  // namespace

void leave_forwards(Batch& batch, const Service& service, const Task& task, const Snapshot& snapshot,
                    const Context& context) {
  if (!is_wanted(task.desired) || !task.running_since || period_of(&service) == 0s) return;
  for (const Interface& interface : task.interfaces) {
    const Network* network = snapshot.find(interface.network);
    if (network == nullptr || network->spec.ingress) continue;
    const Ipv4 address = interface.address.address;
    batch.put(AddressForward{forward_id(address), address, network->id, service.id, task.id, context.now});
  }
}

std::optional<Timestamp> end_of_forward(const AddressForward& forward, const Snapshot& snapshot, Timestamp now) {
  const Timestamp end = forward.since + period_of(snapshot.find(forward.service));
  if (end == forward.since || now >= end || is_reallocated(forward, snapshot)) return std::nullopt;
  return end;
}

bool is_reallocated(const AddressForward& forward, const Snapshot& snapshot) {
  const Task* task = snapshot.find(forward.task);
  return (task == nullptr || is_terminal(task->status.state)) && snapshot.addresses().is_held(forward.address);
}

std::vector<Ipv4> addresses_changing_hands(const Diff& diff) {
  std::vector<Ipv4> addresses;
  for (const Change<Task>& change : diff.of<Task>()) {
    if (keeps_interfaces(change)) continue;
    for (const Interface& interface : change.latest().interfaces) addresses.push_back(interface.address.address);
  }
  for (const Change<Service>& change : diff.of<Service>()) {
    for (const VirtualIp& vip : change.latest().virtual_ips) addresses.push_back(vip.address.address);
  }
  for (const Change<Lease>& change : diff.of<Lease>()) {
    if (const auto& address = change.latest().address) addresses.push_back(address->address);
  }
  for (const Change<Node>& change : diff.of<Node>())
    addresses.insert(addresses.end(), change.latest().strays.begin(), change.latest().strays.end());
  return addresses;
}

}  // namespace shoal::plan
