#include "network/linux/local_interface.hpp"

#include "network/linux/router/addressing.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

Result<LocalInterface> find_local_interface(Ipv4 address, const Topology* topology) {
  if (topology == nullptr) return fail(ErrorKind::unavailable, "this node is not part of a swarm");
  for (const auto& [id, endpoint] : topology->endpoints) {
    if (!is_local(*endpoint, *topology)) continue;
    for (const Interface& interface : endpoint->interfaces) {
      if (interface.address.address != address) continue;
      const Network* network = find_in(topology->networks, interface.network);
      if (network == nullptr) return fail(ErrorKind::not_found, "the network of {} has been removed", address);
      return LocalInterface{endpoint.get(), &interface, network};
    }
  }
  return fail(ErrorKind::not_found,
              "the cluster has not given the address {} to this node; connect a plain container through Shoal's "
              "socket, and replace a task that has ended with `docker service update --force`",
              address);
}

Attachment make_attachment(const LocalInterface& local, std::string link) {
  Attachment attachment{.link = std::move(link),
                        .wants_bridge = local.endpoint->guest && !local.network->spec.internal};
  for (const IpamRange& range : local.network->ranges) {
    if (!range.subnet) continue;
    if (!range.subnet->contains(local.interface->address.address)) {
      attachment.on_link.push_back(*range.subnet);
    } else if (local.interface->primary && !local.endpoint->yields_default_route) {
      attachment.gateway = range.gateway;
    }
  }
  // The resolver's address must answer, and clients get their replies, even if the default route is another network's.
  if (local.interface->primary)
    attachment.on_link.insert(attachment.on_link.end(), {{resolver_address}, {public_alias}});
  return attachment;
}

}  // namespace shoal::network
