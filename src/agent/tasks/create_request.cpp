#include "agent/tasks/create_request.hpp"

#include <algorithm>
#include <cctype>

#include "agent/labels.hpp"
#include "base/codec.hpp"
#include "engine/image_transfer.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/swarm.hpp"
#include "model/validate/labels.hpp"

namespace shoal::agent {
namespace {

// Leaves out what is empty, so that the image's and the engine's defaults apply.
template <class T>
void set_if_given(Json& object, std::string_view key, const T& value) {
  if (!is_empty(value)) object.set(key, to_json(value));
}

// An engine silently ignores fields that it does not know, so refuse a spec that uses one.
Result<> check_engine_knows(const ContainerSpec& container, const NodeOverrides& overrides) {
  struct Feature {
    bool is_used;
    std::string_view name;
    engine::ApiVersion since;
    int engine;
  };
  std::vector<Feature> features{{container.healthcheck && container.healthcheck->start_interval != 0s,
                                 "a health check's start interval",
                                 {44},
                                 25}};
  for (const Mount& mount : container.mounts) {
    const BindOptions bind = mount.bind.value_or(BindOptions{});
    features.push_back({bind.create_mountpoint, "creating a bind mount's source", {42}, 23});
    features.push_back({bind.read_only_force_recursive, "a recursively read-only mount", {44}, 25});
    features.push_back({mount.volume && !mount.volume->subpath.empty(), "a volume's subpath", {45}, 26});
    features.push_back({mount.tmpfs && !mount.tmpfs->options.empty(), "a tmpfs mount's options", {46}, 27});
    features.push_back({mount.type == MountType::image, "an image mount", {48}, 28});
  }
  for (const EndpointConfig& endpoint : overrides.endpoints) {
    const bool has_sysctls = !endpoint.settings["DriverOpts"]["com.docker.network.endpoint.sysctls"].is_null();
    features.push_back({has_sysctls, "an interface's sysctls", {46}, 27});
  }
  for (const Feature& feature : features) {
    if (!feature.is_used || overrides.engine_version >= feature.since) continue;
    return fail(ErrorKind::unsupported,
                "{} needs Docker Engine {} or later; upgrade this node's engine, or leave it out", feature.name,
                feature.engine);
  }
  return {};
}

Labels labels_of(const Task& task, const TaskTemplate& task_template, Labels labels) {
  labels["com.docker.swarm.task"] = "";
  labels[swarm_task_id_label] = to_string(task.id);
  labels["com.docker.swarm.task.name"] = task_name(task, task_template);
  labels[swarm_node_id_label] = to_string(task.node);
  labels[swarm_service_id_label] = to_string(task.service);
  labels["com.docker.swarm.service.name"] = task_template.service_name;
  labels[task_label] = to_string(task.id);
  return labels;
}

// The task learns its generic resources from DOCKER_RESOURCE_<KIND>.
std::vector<std::string> environment_of(const Task& task, std::vector<std::string> env) {
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [named, discrete] : task.generic_resources) {
    if (named) values[named->kind].push_back(named->value);
    if (discrete) values[discrete->kind].push_back(std::to_string(discrete->value));
  }
  for (const auto& [kind, list] : values) {
    std::string name = "DOCKER_RESOURCE_" + kind;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    env.push_back(fmt::format("{}={}", name, join(list, ",")));
  }
  return env;
}

// A hosts file says "ADDRESS NAME...", and the engine wants "NAME:ADDRESS".
std::vector<std::string> extra_hosts(const std::vector<std::string>& lines) {
  std::vector<std::string> hosts;
  for (const std::string& line : lines) {
    const auto parts = words(line);
    for (std::size_t i = 1; i < parts.size(); ++i) hosts.push_back(fmt::format("{}:{}", parts[i], parts.front()));
  }
  return hosts;
}

void add_selinux_options(const SelinuxContext& selinux, std::vector<std::string>& options) {
  if (selinux.disable) return options.push_back("label=disable");
  for (const auto& [part, value] : {std::pair{"user", selinux.user}, std::pair{"role", selinux.role},
                                    std::pair{"level", selinux.level}, std::pair{"type", selinux.type}}) {
    if (!value.empty()) options.push_back(fmt::format("label={}:{}", part, value));
  }
}

std::vector<std::string> security_options(const Privileges& privileges, const std::string& credential_spec) {
  std::vector<std::string> options;
  if (const auto& credentials = privileges.credential_spec) {
    if (!credentials->file.empty()) options.push_back("credentialspec=file://" + credentials->file);
    if (!credentials->registry.empty()) options.push_back("credentialspec=registry://" + credentials->registry);
    if (!credentials->config.empty()) options.push_back("credentialspec=raw://" + credential_spec);
  }
  if (privileges.selinux) add_selinux_options(*privileges.selinux, options);
  const Seccomp seccomp = privileges.seccomp.value_or(Seccomp{});
  if (seccomp.mode == SeccompMode::unconfined) options.emplace_back("seccomp=unconfined");
  if (seccomp.mode == SeccompMode::custom) options.push_back("seccomp=" + seccomp.profile.data);
  if (privileges.apparmor && privileges.apparmor->mode == AppArmorMode::disabled) {
    options.emplace_back("apparmor=unconfined");
  }
  if (privileges.no_new_privileges) options.emplace_back("no-new-privileges=true");
  return options;
}

void set_resources(Json& host, const ResourceRequirements& resources) {
  const ResourceLimits limits = resources.limits.value_or(ResourceLimits{});
  set_if_given(host, "NanoCpus", limits.nano_cpus);
  set_if_given(host, "Memory", limits.memory_bytes);
  set_if_given(host, "PidsLimit", limits.pids);
  if (const auto swap = resources.swap_bytes) {
    const bool is_unlimited = *swap < 0 || *swap > std::numeric_limits<std::int64_t>::max() - limits.memory_bytes;
    host.set("MemorySwap", is_unlimited ? -1 : limits.memory_bytes + *swap);
  }
  set_if_given(host, "MemorySwappiness", resources.memory_swappiness);
}

Json host_config(const TaskSpec& spec, const ContainerSpec& container, const NodeOverrides& overrides) {
  Json host = Json::Object{};
  std::vector<Mount> mounts = container.mounts;
  mounts.insert(mounts.end(), overrides.files.begin(), overrides.files.end());
  set_if_given(host, "Mounts", mounts);
  set_if_given(host, "GroupAdd", container.groups);
  set_if_given(host, "Init", container.init);
  set_if_given(host, "ReadonlyRootfs", container.read_only);
  set_if_given(host, "Sysctls", container.sysctls);
  set_if_given(host, "CapAdd", container.capability_add);
  set_if_given(host, "CapDrop", container.capability_drop);
  set_if_given(host, "Ulimits", container.ulimits);
  set_if_given(host, "OomScoreAdj", container.oom_score_adj);
  set_if_given(host, "Isolation", container.isolation);
  set_if_given(host, "ExtraHosts", extra_hosts(container.hosts));
  set_if_given(host, "Dns", overrides.nameservers);
  if (container.dns) {
    set_if_given(host, "DnsSearch", container.dns->search);
    set_if_given(host, "DnsOptions", container.dns->options);
  }
  if (container.privileges) {
    set_if_given(host, "SecurityOpt", security_options(*container.privileges, overrides.credential_spec));
  }
  if (spec.resources) set_resources(host, *spec.resources);
  if (const auto& log = spec.log_driver ? spec.log_driver : overrides.default_log_driver) {
    host.set("LogConfig", Json::Object{{"Type", log->name}, {"Config", to_json(log->options)}});
  }
  return host;
}

Json gpu_request_for(const GpuRequest& request, const Task& task) {
  std::vector<std::string> uuids;
  for (const GenericResource& unit : task.generic_resources) {
    if (unit.named && is_gpu(*unit.named)) uuids.push_back(unit.named->value);
  }
  std::vector<std::string> capabilities = request.capabilities;
  capabilities.emplace_back("gpu");
  return Json::Object{{"DeviceIDs", to_json(uuids)},
                      {"Capabilities", to_json(std::vector<std::vector<std::string>>{capabilities})}};
}

void set_host_options(Json& host, const HostOptions& options, const Task& task) {
  set_if_given(host, "Privileged", options.is_privileged);
  set_if_given(host, "ShmSize", options.shm_size);
  for (const Device& device : options.devices) {
    host.edit("Devices").push_back(Json::Object{{"PathOnHost", device.host_path},
                                                {"PathInContainer", device.container_path},
                                                {"CgroupPermissions", device.permissions}});
  }
  if (options.gpus) host.edit("DeviceRequests").push_back(gpu_request_for(*options.gpus, task));
  for (const std::string& option : options.security_options) {
    // The engine does not know this option. `docker run` clears the two lists itself.
    if (option == "systempaths=unconfined") {
      for (const char* list : {"MaskedPaths", "ReadonlyPaths"}) host.set(list, Json::Array{});
    } else {
      host.edit("SecurityOpt").push_back(option);
    }
  }
}

// On an overlay the data plane has the task's gateway, and so publishes its ports. Elsewhere the engine does.
void bind_host_ports(Json& body, const Task& task) {
  for (const PortConfig& port : task.host_ports) {
    const std::string key = fmt::format("{}/{}", port.target, port.protocol);
    body.edit("ExposedPorts").set(key, Json::Object{});
    if (!task.interfaces.empty()) continue;
    body.edit("HostConfig")
        .edit("PortBindings")
        .edit(key)
        .push_back(Json::Object{{"HostPort", std::to_string(port.published)}});
  }
}

}  // namespace

Result<Json> create_request(const Task& task, const TaskTemplate& task_template, const ContainerSpec& container,
                            const NodeOverrides& overrides) {
  if (const auto known = check_engine_knows(container, overrides); !known) return propagate(known);
  Json body;
  const std::string local_image = local_image_of(task_template.service_labels, task_template.spec);
  body.set("Image", local_image.empty() ? container.image : engine::local_image_tag(local_image));
  body.set("Labels", to_json(labels_of(task, task_template, container.labels)));
  set_if_given(body, "Entrypoint", container.command);
  set_if_given(body, "Cmd", container.args);
  set_if_given(body, "Hostname", container.hostname);
  set_if_given(body, "Env", environment_of(task, container.env));
  set_if_given(body, "WorkingDir", container.dir);
  set_if_given(body, "User", container.user);
  set_if_given(body, "Tty", container.tty);
  set_if_given(body, "OpenStdin", container.open_stdin);
  set_if_given(body, "Healthcheck", container.healthcheck);
  set_if_given(body, "StopSignal", container.stop_signal);
  // Kept on the container, so that it is stopped as its spec asked even after its task is forgotten.
  const Duration grace =
      std::clamp<Duration>(container.stop_grace_period.value_or(default_stop_grace_period), 0s, std::chrono::years{1});
  body.set("StopTimeout", std::chrono::ceil<std::chrono::seconds>(grace).count());
  body.set("HostConfig", host_config(task_template.spec, container, overrides));
  set_host_options(body.edit("HostConfig"), host_options_of(task_template.service_labels), task);
  bind_host_ports(body, task);
  if (!overrides.endpoints.empty()) {
    const EndpointConfig& first = overrides.endpoints.front();
    body.edit("HostConfig").set("NetworkMode", first.network);
    body.edit("NetworkingConfig").edit("EndpointsConfig").set(first.network, first.settings);
  }
  return body;
}

}  // namespace shoal::agent
