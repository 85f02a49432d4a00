#include "model/state/network_index.hpp"

namespace shoal {
namespace {

template <class ObjectId>
void index_attachments(MultiIndex<NetworkId, ObjectId>& index, const std::vector<NetworkAttachment>& attachments,
                       const ObjectId& id, bool is_present) {
  for (const NetworkAttachment& attachment : attachments) index.set(attachment.target, id, is_present);
}

}  // namespace

void NetworkIndex::enter(const Change<Network>& change) {
  if (change.before) set_network(*change.before, false);
  if (change.after) set_network(*change.after, true);
}

void NetworkIndex::enter(const Change<Service>& change) {
  const auto set_service = [this](const Service& service, bool is_present) {
    index_attachments(services_, service.spec.task.networks, service.id, is_present);
    index_attachments(services_, service.spec.networks, service.id, is_present);
    for (const VirtualIp& vip : service.virtual_ips) services_.set(vip.network, service.id, is_present);
  };
  if (change.before) set_service(*change.before, false);
  if (change.after) set_service(*change.after, true);
}

void NetworkIndex::enter(const Change<TaskTemplate>& change) {
  if (change.before) index_attachments(task_templates_, change.before->spec.networks, change.before->id, false);
  if (change.after) index_attachments(task_templates_, change.after->spec.networks, change.after->id, true);
}

void NetworkIndex::enter(const Change<Lease>& change) {
  if (change.before) leases_.set(change.before->network, change.before->id, false);
  if (change.after) leases_.set(change.after->network, change.after->id, true);
}

// Two subnets that overlap are nested, so each one that is found either contains the range or starts inside it.
std::vector<std::pair<Cidr, NetworkId>> NetworkIndex::overlapping(Cidr range) const {
  std::vector<std::pair<Cidr, NetworkId>> found;
  for (int prefix = 0; prefix < range.prefix; ++prefix) {
    const Cidr outer = Cidr{range.address, prefix}.subnet();
    for (const NetworkId& id : by_subnet_.at(outer)) found.emplace_back(outer, id);
  }
  const auto& subnets = by_subnet_.groups();
  for (auto at = subnets.lower_bound(range.subnet()); at != subnets.end() && at->first.address <= range.last(); ++at) {
    for (const NetworkId& id : at->second) found.emplace_back(at->first, id);
  }
  return found;
}

void NetworkIndex::set_network(const Network& network, bool is_present) {
  ingress_.erase(network.id);
  encrypted_.erase(network.id);
  if (is_present && network.spec.ingress) ingress_.insert(network.id);
  if (is_present && is_encrypted(network)) encrypted_.insert(network.id);
  by_group_.set(network_group_of(network), network.id, is_present);
  for (const IpamRange& range : network.ranges) {
    if (!range.subnet) continue;
    const Cidr subnet = range.subnet->subnet();
    by_subnet_.set(subnet, network.id, is_present);
    // The generations of a network may share addresses, which stay in use until the last of them has gone.
    address_space_.erase(subnet.first().bits, subnet.last().bits);
    for (const auto& [other, id] : overlapping(subnet)) address_space_.insert(other.first().bits, other.last().bits);
  }
}

}  // namespace shoal
