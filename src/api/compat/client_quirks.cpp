#include "api/compat/client_quirks.hpp"

#include <algorithm>

#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

// Terraform replaces a service whose network does not read back as it was written.
void restore_network_names(Service& service, const Snapshot& snapshot) {
  for (NetworkAttachment& attachment : service.spec.task.networks) {
    const auto written = service.network_names.find(attachment.target);
    if (written == service.network_names.end()) continue;
    const auto meant = look_up_network(snapshot.all<Network>(), written->second);
    if (meant && (*meant)->id == attachment.target) attachment.target = {written->second};
  }
}

}  // namespace

// Traefik dials tasks itself, and drops a route that two services define differently. So of each line it sees the one
// that has the traffic, even if that has been deleted.
std::vector<const Service*> listed_services(const Snapshot& snapshot, Client client) {
  std::vector<const Service*> listed;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (client == Client::traefik ? &serving_generation_of(snapshot, *service) == service.get() : !is_deleted(*service))
      listed.push_back(service.get());
  }
  std::ranges::sort(listed, {},
                    [](const Service* service) { return std::pair{!is_replaced(*service), service->id.text.view()}; });
  return listed;
}

Service as_shown(const Snapshot& snapshot, const Service& service, Client client) {
  Service shown = service;
  if (client != Client::traefik) shown.spec.name = shown_name(service);
  if (client == Client::terraform) restore_network_names(shown, snapshot);
  // Those on the other networks of a realm are for clients that are yet to move.
  std::erase_if(shown.virtual_ips, [&](const VirtualIp& vip) {
    const Network* network = snapshot.find(vip.network);
    return network != nullptr && !network->spec.ingress &&
           std::ranges::count(networks_of(service.spec), vip.network, &NetworkAttachment::target) == 0;
  });
  return shown;
}

// Traefik uses a task only if its network is listed, and picks that by name.
bool is_listed(const Network& network, Client client) { return client == Client::traefik || !is_deleted(network); }

Network as_shown(Network network, Client client) {
  if (client != Client::traefik) network.spec.name = shown_name(network);
  // Terraform replaces a network that reads back with a gateway which it did not give.
  const std::vector<IpamRange>& given = network.spec.ipam.ranges;
  if (client == Client::terraform && !given.empty() && given.front().subnet) network.ranges = given;
  return network;
}

}  // namespace shoal::api
