#include "engine/describe.hpp"

#include <algorithm>
#include <set>

#include "base/codec.hpp"
#include "io/os/file.hpp"
#include "model/labels/host_options.hpp"
#include "model/objects/network.hpp"

namespace shoal::engine {
namespace {

// `/info` lists the built-in drivers and the old kind of plugin, and `/plugins` the managed ones.
std::vector<EnginePlugin> plugins_of(const Json& info, const Json& managed) {
  std::set<std::pair<std::string, std::string>> found{{"Network", std::string{overlay_driver}}};
  for (const auto& [type, names] : info["Plugins"].members()) {
    for (const Json& name : names.items()) found.emplace(type, name.string());
  }
  const std::map<std::string, std::string> types{
      {"docker.volumedriver/1.0", "Volume"}, {"docker.networkdriver/1.0", "Network"}, {"docker.logdriver/1.0", "Log"}};
  for (const Json& plugin : managed.items()) {
    for (const Json& capability : plugin["Config"]["Interface"]["Types"].items()) {
      const auto type = types.find(capability.string());
      if (plugin["Enabled"].boolean() && type != types.end()) found.emplace(type->second, plugin["Name"].string());
    }
  }
  std::vector<EnginePlugin> plugins;
  plugins.reserve(found.size());
  for (const auto& [type, name] : found) plugins.push_back({type, name});
  return plugins;
}

// In the order of their PCI addresses, which is how nvidia-smi numbers them.
std::vector<GenericResource> find_nvidia_gpus() {
  const std::string dir = "/proc/driver/nvidia/gpus";
  auto addresses = io::list_dir(dir).value_or(std::vector<std::string>{});
  std::ranges::sort(addresses);
  std::vector<GenericResource> gpus;
  for (const std::string& address : addresses) {
    const std::string information = io::read_file(fmt::format("{}/{}/information", dir, address)).value_or("");
    for (const std::string_view line : split(information, '\n')) {
      const auto [key, value] = cut(line, ':');
      const NamedResource gpu{"shoal_gpu", std::string{trim(value.value_or(""))}};
      // The driver shows question marks for a GPU that it has not initialised.
      if (key == "GPU UUID" && is_gpu(gpu) && !gpu.value.contains('?')) gpus.push_back({.named = gpu});
    }
  }
  return gpus;
}

NodeDescription to_description(const Json& info, const Json& managed_plugins) {
  constexpr std::int64_t nano = 1'000'000'000;
  NodeDescription description{
      .hostname = info["Name"].string(),
      .platform = {.architecture = info["Architecture"].string(), .os = info["OSType"].string()},
      .resources = {.nano_cpus = info["NCPU"].integer() * nano, .memory_bytes = info["MemTotal"].integer()},
      .engine = {.version = info["ServerVersion"].string(), .plugins = plugins_of(info, managed_plugins)},
  };
  if (auto generic = from_json<std::vector<GenericResource>>(info["GenericResources"])) {
    description.resources.generic = std::move(*generic);
  }
  std::vector<GenericResource>& offered = description.resources.generic;
  if (std::ranges::none_of(offered, [](const GenericResource& unit) { return unit.named && is_gpu(*unit.named); }))
    std::ranges::move(find_nvidia_gpus(), std::back_inserter(offered));
  for (const Json& label : info["Labels"].items()) {
    const auto [key, value] = cut(label.string(), '=');
    description.engine.labels.emplace(key, value.value_or(""));
  }
  return description;
}

}  // namespace

Async<Result<Description>> describe_node(Client& client) {
  auto request = client.call("GET", "/info");
  const auto info = co_await request;
  if (!info) co_return propagate(info);
  const std::string& swarm_state = (*info)["Swarm"]["LocalNodeState"].string();
  if (!swarm_state.empty() && swarm_state != "inactive") {
    co_return fail(ErrorKind::conflict,
                   "the Docker engine is itself in swarm mode, which uses the same ports as Shoal; run `sudo shoal "
                   "import` on each node to move that Swarm to Shoal, or leave it with `docker swarm leave`");
  }
  auto listing = client.call("GET", "/plugins");
  const auto plugins = co_await listing;  // Not every platform has managed plugins.
  co_return Description{to_description(*info, plugins.value_or(Json{})), (*info)["LiveRestoreEnabled"].boolean()};
}

}  // namespace shoal::engine
