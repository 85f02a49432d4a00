#include "agent/tasks/endpoints.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {

Result<std::vector<EndpointConfig>> endpoints_of(const Task& task, const TaskTemplate& task_template,
                                                 const Topology& topology, const network::DataPlane& data_plane) {
  std::map<NetworkId, Json> settings;
  for (const Interface& interface : task.interfaces)
    settings[interface.network] = data_plane.endpoint_settings(interface);
  for (const NetworkAttachment& attachment : task_template.spec.networks) {
    Json& entry = settings.try_emplace(attachment.target, Json::Object{}).first->second;
    for (const auto& [key, value] : attachment.driver_options) entry.edit("DriverOpts").set(key, value);
    // On an overlay our resolver answers for aliases. If the engine did, it would hide the tasks on other nodes.
    const Network* network = find_in(topology.networks, attachment.target);
    if (network != nullptr && !is_overlay(*network) && !network->predefined) {
      entry.set("Aliases", to_json(attachment.aliases));
    }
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
  return endpoints;
}

}  // namespace shoal::agent
