#include "api/compat/shown_objects.hpp"

#include <algorithm>

#include "api/compat/name_servers.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

// Puts back each name that the client gave for a network, if that name still refers to the same network.
void restore_network_names(Service& service, const Table<Network>& networks) {
  for (NetworkAttachment& attachment : service.spec.task.networks) {
    const auto written = service.network_names.find(attachment.target);
    if (written == service.network_names.end()) continue;
    const auto meant = look_up_network(networks, written->second);
    if (meant && (*meant)->id == attachment.target) attachment.target = {written->second};
  }
}

void make_readable(ServiceSpec& spec, const ClientQuirks& quirks) {
  hide_invalid_name_servers(spec.task.container);
  if (quirks.may_drop_service_networks && spec.task.networks.empty()) spec.task.networks = spec.networks;
}

}  // namespace

std::vector<const Service*> listed_services(const Snapshot& snapshot, const ClientQuirks& quirks) {
  std::vector<const Service*> listed;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    const bool is_shown = quirks.lists_serving_generation_only
                              ? &serving_generation_of(snapshot, *service) == service.get()
                              : !is_deleted(*service);
    if (is_shown) listed.push_back(service.get());
  }
  std::ranges::sort(listed, {},
                    [](const Service* service) { return std::pair{!is_replaced(*service), service->id.text.view()}; });
  return listed;
}

Service as_shown(const Table<Network>& networks, const Service& service, const ClientQuirks& quirks) {
  Service shown = service;
  if (!quirks.keeps_replaced_names) shown.spec.name = shown_name(service);
  make_readable(shown.spec, quirks);
  if (shown.previous_spec) make_readable(*shown.previous_spec, quirks);
  if (quirks.keeps_network_names) restore_network_names(shown, networks);
  // Hide the VIPs on a network's other generations. They only serve tasks that have yet to move to the new network.
  std::erase_if(shown.virtual_ips, [&](const VirtualIp& vip) {
    const Network* network = find_in(networks, vip.network);
    return network != nullptr && !network->spec.ingress &&
           std::ranges::count(networks_of(service.spec), vip.network, &NetworkAttachment::target) == 0;
  });
  return shown;
}

bool is_listed(const Network& network, const ClientQuirks& quirks) {
  return quirks.lists_deleted_networks || !is_deleted(network);
}

Network as_shown(Network network, const ClientQuirks& quirks) {
  if (!quirks.keeps_replaced_names) network.spec.name = shown_name(network);
  const std::vector<IpamRange>& given = network.spec.ipam.ranges;
  if (quirks.hides_allocated_gateway && !given.empty() && given.front().subnet) network.ranges = given;
  return network;
}

}  // namespace shoal::api
