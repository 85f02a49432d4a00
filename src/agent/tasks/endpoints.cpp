#include "agent/tasks/endpoints.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

// Engine 28 numbers a container's links in no fixed order. This keeps the order of older engines: the link that has the
// default route, and then the others by their networks' names. It leaves a task alone whose spec names any link.
void number_links(std::vector<EndpointConfig>& endpoints, std::string_view primary) {
  const auto is_named = [](const EndpointConfig& endpoint) {
    return !endpoint.settings["DriverOpts"][network::interface_name_option].is_null();
  };
  if (endpoints.size() < 2 || std::ranges::any_of(endpoints, is_named)) return;
  std::size_t others = 0;
  for (EndpointConfig& endpoint : endpoints) {
    const std::size_t number = endpoint.network == primary ? 0 : ++others;
    endpoint.settings.edit("DriverOpts").set(network::interface_name_option, fmt::format("eth{}", number));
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
  std::ranges::sort(endpoints, {}, &EndpointConfig::network);
  const auto primary = std::ranges::find_if(task.interfaces, &Interface::primary);
  if (primary != task.interfaces.end() && endpoints.size() == task.interfaces.size() &&
      settings.size() == endpoints.size())
    number_links(endpoints, backing_name(*topology.networks.at(primary->network)));
  return endpoints;
}

}  // namespace shoal::agent
