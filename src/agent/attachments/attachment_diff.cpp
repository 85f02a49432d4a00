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
  std::optional<Ipv4> gateway;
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
      endpoint.gateway = gateway_for(*network, endpoint.lease->address->address);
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

std::vector<std::string> strings_in(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : list.items()) strings.push_back(item.string());
  return strings;
}

// All but its names, which differ from one network to the next.
AttachedContainer describe_container(const View& view, const Json& container,
                                     const std::vector<ContainerEndpoint>& endpoints) {
  const Json& host_config = container["HostConfig"];
  std::vector<std::string> own_servers = strings_in(host_config["Dns"]);
  const auto is_gateway = [&](const std::string& server) {
    return std::ranges::any_of(endpoints, [&](const ContainerEndpoint& endpoint) {
      return endpoint.gateway && to_string(*endpoint.gateway) == server;
    });
  };
  const bool asks_gateway = std::erase_if(own_servers, is_gateway) > 0;
  return {.container = container["Id"].string(),
          .running = container["State"]["Running"].boolean(),
          .has_egress = has_egress(view, container),
          .has_other_resolver = !asks_gateway || !own_servers.empty(),
          .has_own_nameservers = !own_servers.empty(),
          .may_forward = host_config["Privileged"].boolean() ||
                         grants_net_admin(strings_in(host_config["CapAdd"]), strings_in(host_config["CapDrop"]))};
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
    AttachedContainer guest = describe_container(view, container, endpoints);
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
