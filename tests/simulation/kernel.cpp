#include "simulation/kernel.hpp"

#include "network/publishing.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

std::set<Ipv4> addresses_of(const Ptr<Topology>& topology, bool (*counts)(const Endpoint&, const Topology&)) {
  std::set<Ipv4> addresses;
  if (!topology) return addresses;
  for (const auto& [id, endpoint] : topology->endpoints) {
    if (!counts(*endpoint, *topology)) continue;
    for (const Interface& interface : endpoint->interfaces) addresses.insert(interface.address.address);
  }
  return addresses;
}

}  // namespace

Result<> Kernel::attach(Ipv4 address) {
  if (!has_plugin) return fail(ErrorKind::internal, "the network plugin does not answer");
  if (!addresses_of(topology, network::is_local).contains(address))
    return fail(ErrorKind::internal, "the cluster has not given {} to this node", address);
  links.insert(address);
  return {};
}

std::set<Ipv4> Kernel::unlinked() const {
  std::set<Ipv4> addresses = addresses_of(topology, network::is_local_backend);
  std::erase_if(addresses, [this](Ipv4 address) { return links.contains(address); });
  return addresses;
}

bool Kernel::takes_traffic_from(const Kernel& other) const {
  const Peer* peer = topology ? find_in(topology->peers, other.node()) : nullptr;
  return can_reach(host, other.host) && peer != nullptr && !peer->fenced;
}

bool Kernel::answers_probes() const {
  const std::set<Ipv4> needed = addresses_of(topology, network::is_local_backend);
  return needed.empty() || unlinked() != needed;
}

std::set<TaskId> Kernel::backends(const ServiceId& service) const {
  std::set<TaskId> tasks;
  if (!topology) return tasks;
  auto serving = network::serving_endpoints(*topology);
  for (const Endpoint* endpoint : serving[service]) tasks.insert(endpoint->id);
  return tasks;
}

DataPlane::DataPlane(Kernel& kernel, std::vector<const Kernel*> all, std::function<void()> on_apply)
    : kernel_(kernel), all_(std::move(all)), on_apply_(std::move(on_apply)) {
  kernel_.has_plugin = true;
}

Async<Result<>> DataPlane::apply(Ptr<Topology> topology) {
  co_await pause(1ms, 150ms);
  if (kernel_.refuses_changes) co_return fail(ErrorKind::internal, "the kernel refused");
  kernel_.topology = std::move(topology);
  on_apply_();
  co_return {};
}

Async<Probe> DataPlane::probe(Probe wanted, Duration timeout) {
  Probe replies{.gateway = wanted.gateway && !kernel_.host.is_cut_off};
  for (const Kernel* other : all_) {
    const NodeId node = other->node();
    if (wanted.routers.contains(node) && other->takes_traffic_from(kernel_) && other->answers_probes() &&
        kernel_.takes_traffic_from(*other)) {
      replies.routers.insert(node);
    }
  }
  co_await io::sleep_for(timeout);
  co_return replies;
}

Async<bool> DataPlane::has_connections(Endpoint /*endpoint*/) { co_return one_in(2); }

Json DataPlane::endpoint_settings(const Interface& interface) const {
  return Json::Object{{"Address", to_string(interface.address.address)}};
}

}  // namespace shoal::simulation
