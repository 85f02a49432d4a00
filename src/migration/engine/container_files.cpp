#include "migration/engine/container_files.hpp"

#include "agent/labels.hpp"
#include "io/os/file.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::migration {
namespace {

constexpr std::string_view config_record = "config.v2.json";
constexpr std::string_view host_config_record = "hostconfig.json";

std::string record_path(const std::string& engine_root, const std::string& container, std::string_view name) {
  return fmt::format("{}/containers/{}/{}", engine_root, container, name);
}

Result<> edit_record(const std::string& engine_root, const std::string& container, std::string_view name,
                     const std::function<void(Json&)>& edit) {
  const std::string path = record_path(engine_root, container, name);
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found)) return {};
  auto record = text ? Json::parse(*text) : propagate(text);
  if (!record) return propagate(record, path);
  edit(*record);
  return io::replace_file(path, record->dump(), {.durable = true});
}

// The agent renews the mount of a socket from the source that is recorded here.
void redirect_mount_points(Json& config, const engine::SocketRedirect& redirect) {
  auto* mount_points = config.edit("MountPoints").get_if<Json::Object>();
  if (mount_points == nullptr) return;
  for (auto& [target, mount] : *mount_points) {
    if (mount["Type"].string() == "bind") mount.set("Source", redirected_source(redirect, mount["Source"].string()));
  }
}

}  // namespace

std::string redirected_source(const engine::SocketRedirect& redirect, const std::string& source) {
  Json host_config;
  host_config.edit("Mounts").push_back(Json::Object{{"Type", "bind"}, {"Source", source}, {"Target", "/target"}});
  redirect.apply(host_config);
  return host_config["Mounts"].items().front()["Source"].string();
}

void unmark_allocated_addresses(const std::string& engine_root, swarm::EngineContainer& container) {
  const auto config = Json::parse(io::read_file(record_path(engine_root, container.id, config_record)).value_or(""));
  for (swarm::ContainerLink& link : container.links) {
    if (config && (*config)["NetworkSettings"]["Networks"][link.name]["IPAMOperational"].boolean())
      link.is_static = false;
  }
}

Result<> release_from_swarm(const std::string& engine_root, const swarm::EngineContainer& container,
                            const std::string& network_mode, const engine::SocketRedirect& redirect) {
  const bool is_task = !container.task.empty();
  auto edited = edit_record(engine_root, container.id, config_record, [&](Json& config) {
    config.edit("NetworkSettings").set("HasSwarmEndpoint", false);
    if (!is_task) return;
    config.set("Managed", false);
    config.edit("NetworkSettings").set("Service", {});
    config.edit("Config").edit("Labels").set(agent::task_label, to_string(container.task));
    redirect_mount_points(config, redirect);
  });
  if (!edited) return edited;
  return edit_record(engine_root, container.id, host_config_record, [&](Json& host_config) {
    if (!network_mode.empty()) host_config.set("NetworkMode", network_mode);
    // The router publishes the host-mode ports of a task on an overlay.
    if (is_task && !container.links.empty()) host_config.set("PortBindings", Json::Object{});
  });
}

Result<> return_to_swarm(const std::string& engine_root, const swarm::EngineContainer& container) {
  auto edited = edit_record(engine_root, container.id, config_record,
                            [](Json& config) { config.set("HasBeenStartedBefore", false); });
  const auto backed = parse_backing_name(container.network_mode);
  if (!edited || !backed) return edited;
  return edit_record(engine_root, container.id, host_config_record,
                     [&](Json& host_config) { host_config.set("NetworkMode", backed->name); });
}

}  // namespace shoal::migration
