#include "agent/attachments/attachment_diff.hpp"

#include <algorithm>

#include "agent/labels.hpp"
#include "base/text.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

// A container's endpoint on one backing network.
struct ContainerEndpoint {
  std::string engine_network;
  const Json& settings;
  const Lease* lease;
  std::optional<Ipv4> resolver;
};

// Leases without an address are interchangeable, so the first serves every container and the rest are released.
const Lease* find_lease(const View& view, const NetworkId& network, const Json& settings) {
  const auto address = Ipv4::parse(settings["IPAMConfig"]["IPv4Address"].string());
  for (const auto& [id, lease] : view.leases) {
    if (lease->network == network && (!lease->address || address == lease->address->address)) return lease.get();
  }
  return nullptr;
}

std::vector<ContainerEndpoint> container_endpoints(const View& view, const Json& container) {
  std::vector<ContainerEndpoint> endpoints;
  for (const auto& [name, settings] : container["NetworkSettings"]["Networks"].members()) {
    const auto backed = parse_backing_name(name);
    if (!backed) continue;
    ContainerEndpoint endpoint{name, settings, find_lease(view, backed->id, settings)};
    const Network* network = find_in(view.topology.networks, backed->id);
    if (network != nullptr && endpoint.lease != nullptr && endpoint.lease->address) {
      endpoint.resolver = attachment_resolver(*network, endpoint.lease->address->address);
    }
    endpoints.push_back(std::move(endpoint));
  }
  return endpoints;
}

bool has_egress(const View& view, const Json& container) {
  return std::ranges::any_of(container["NetworkSettings"]["Networks"].members(), [&view](const auto& entry) {
    const auto backed = parse_backing_name(entry.first);
    const Network* network = backed ? find_in(view.topology.networks, backed->id) : nullptr;
    return network == nullptr || !network->spec.internal;
  });
}

std::vector<std::string> names_of(const Json& container, const Json& settings) {
  const std::string& name = container["Name"].string();
  std::vector<std::string> names{name.substr(name.starts_with('/') ? 1 : 0)};
  const auto add = [&names](const std::string& more) {
    if (!more.empty() && std::ranges::find(names, more) == names.end()) names.push_back(more);
  };
  add(container["Id"].string().substr(0, short_id_length));
  add(container["Config"]["Hostname"].string());
  for (const Json& alias : settings["Aliases"].items()) add(alias.string());
  return names;
}

// The resolver to add to the container's resolv.conf. None if the engine already forwards unknown names to a resolver
// that the container can reach.
std::optional<Ipv4> resolver_to_add(const Json& container, const std::vector<ContainerEndpoint>& endpoints) {
  const Json::Array& servers = container["HostConfig"]["Dns"].items();
  std::optional<Ipv4> reachable;
  for (const ContainerEndpoint& endpoint : endpoints) {
    if (!endpoint.resolver) continue;
    if (!servers.empty() && servers.front().string() == to_string(*endpoint.resolver)) return std::nullopt;
    reachable = reachable.value_or(*endpoint.resolver);
  }
  return reachable;
}

}  // namespace

bool is_attached_container(const Json& listed, const View& view) {
  // A task's container that somebody has renamed is still known by its ID.
  const Assignment* assignment = find_in(view.assignments, TaskId{listed["Labels"][task_label].string()});
  if (assignment != nullptr && assignment->task.status.container &&
      assignment->task.status.container->container_id == listed["Id"].string()) {
    return false;
  }
  const auto names_a_task = [&listed](const Json& name) {
    return task_of_container(name.string(), listed["Labels"]).has_value();
  };
  const auto is_ours = [](const auto& network) { return parse_backing_name(network.first).has_value(); };
  return std::ranges::any_of(listed["NetworkSettings"]["Networks"].members(), is_ours) &&
         std::ranges::none_of(listed["Names"].items(), names_a_task);
}

AttachmentDiff diff_attachments(const View& view, const std::vector<Json>& containers, const std::set<LeaseId>& idle) {
  AttachmentDiff diff;
  std::map<LeaseId, AttachedContainer> holders;
  for (const Json& container : containers) {
    const std::vector<ContainerEndpoint> endpoints = container_endpoints(view, container);
    const std::optional<Ipv4> added = resolver_to_add(container, endpoints);
    AttachedContainer guest{.container = container["Id"].string(),
                            .running = container["State"]["Running"].boolean(),
                            .has_egress = has_egress(view, container),
                            .has_other_resolver = added || container["HostConfig"]["Dns"].items().size() > 1};
    // A resolv.conf that the user mounted is theirs, and may be the host's own.
    const std::string& resolv_conf = container["ResolvConfPath"].string();
    if (added && guest.running && resolv_conf.contains(guest.container)) diff.resolvers[resolv_conf] = *added;
    for (const ContainerEndpoint& endpoint : endpoints) {
      guest.names = names_of(container, endpoint.settings);
      if (endpoint.lease == nullptr) {
        if (guest.running) diff.evictions.push_back({guest.container, endpoint.engine_network});
      } else if (!holders[endpoint.lease->id].running) {
        holders[endpoint.lease->id] = guest;
      }
    }
  }
  for (const auto& [id, lease] : view.leases) {
    const auto holder = holders.find(id);
    if (holder == holders.end() && idle.contains(id)) diff.changes[id] = std::nullopt;
    if (holder != holders.end() && holder->second != lease->guest) diff.changes[id] = holder->second;
  }
  return diff;
}

}  // namespace shoal::agent
