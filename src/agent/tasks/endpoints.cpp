#include "agent/tasks/endpoints.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

const std::string& link_name_of(const EndpointConfig& endpoint) {
  return endpoint.settings["DriverOpts"][network::interface_name_option].string();
}

Result<> check_link_names(const std::vector<EndpointConfig>& endpoints) {
  for (const EndpointConfig& endpoint : endpoints) {
    const std::string& name = link_name_of(endpoint);
    if (name == "lo" || (!name.empty() && std::ranges::count(endpoints, name, link_name_of) > 1)) {
      return fail(ErrorKind::invalid, "two of its links would be named {}; give {} another value", name,
                  network::interface_name_option);
    }
  }
  return {};
}

// Engine 28 numbers a container's links in no fixed order. This keeps the order of older engines: the link that has the
// default route, and then the others by their networks' names. It skips the links and the names that the spec has
// chosen.
void number_links(std::vector<EndpointConfig>& endpoints, std::string_view primary) {
  if (endpoints.size() < 2) return;
  std::size_t number = 0;
  for (const bool is_primary : {true, false}) {
    for (EndpointConfig& endpoint : endpoints) {
      if ((endpoint.network == primary) != is_primary || !link_name_of(endpoint).empty()) continue;
      while (std::ranges::count(endpoints, fmt::format("eth{}", number), link_name_of) > 0) ++number;
      endpoint.settings.edit("DriverOpts").set(network::interface_name_option, fmt::format("eth{}", number));
    }
  }
}

}  // namespace

Json attachment_settings(const NetworkAttachment& attachment, const Network& network, Json settings) {
  for (const auto& [key, value] : attachment.driver_options) settings.edit("DriverOpts").set(key, value);
  // On an overlay our resolver answers for aliases.
  if (!is_overlay(network) && !network.predefined) settings.set("Aliases", to_json(attachment.aliases));
  return settings;
}

Result<std::vector<EndpointConfig>> endpoints_of(const Task& task, const TaskTemplate& task_template,
                                                 const Topology& topology, const network::DataPlane& data_plane) {
  std::map<NetworkId, Json> settings;
  for (const Interface& interface : task.interfaces)
    settings[interface.network] = data_plane.endpoint_settings(interface);
  for (const NetworkAttachment& attachment : task_template.spec.networks) {
    Json& entry = settings.try_emplace(attachment.target, Json::Object{}).first->second;
    if (const Network* network = find_in(topology.networks, attachment.target))
      entry = attachment_settings(attachment, *network, std::move(entry));
  }

  std::vector<EndpointConfig> endpoints;
  const auto shared = data_plane.shared_network();
  for (auto& [id, entry] : settings) {
    const Network* network = find_in(topology.networks, id);
    if (network == nullptr) return fail(ErrorKind::not_found, "network {} has been removed", id);
    const std::string name = shared && is_overlay(*network) ? *shared : backing_name(*network);
    if (std::ranges::count(endpoints, name, &EndpointConfig::network) == 0)
      endpoints.push_back({name, std::move(entry)});
  }
  if (const auto distinct = check_link_names(endpoints); !distinct) return propagate(distinct);
  std::ranges::sort(endpoints, {}, &EndpointConfig::network);
  const auto primary = std::ranges::find_if(task.interfaces, &Interface::primary);
  if (primary != task.interfaces.end() && endpoints.size() == task.interfaces.size() &&
      settings.size() == endpoints.size())
    number_links(endpoints, backing_name(*topology.networks.at(primary->network)));
  return endpoints;
}

}  // namespace shoal::agent
