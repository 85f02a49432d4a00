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

bool is_taken(const AddressForward& forward, const Snapshot& snapshot) {
  const Task* task = snapshot.find(forward.task);
  return (task == nullptr || is_terminal(task->status.state)) && snapshot.addresses().is_held(forward.address);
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

Decision end_forwards(const Snapshot& snapshot, const Context& context) {
  Decision decision;
  std::map<ServiceId, Duration> periods;
  for (const auto& [id, forward] : snapshot.all<AddressForward>()) {
    const auto [period, is_new] = periods.try_emplace(forward->service);
    if (is_new) period->second = period_of(snapshot.find(forward->service));
    const Timestamp end = forward->since + period->second;
    const bool is_over = end == forward->since || context.now >= end;
    // A forward must not outlast the commit that gives its address away, so that erasure is never put off.
    if (is_taken(*forward, snapshot) || (is_over && !decision.is_full())) {
      decision.batch.erase(id);
    } else {
      decision.revisit_at(end);
    }
  }
  return decision;
}

}  // namespace shoal::plan
