#include "app/deploy/service_keys.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "model/labels/host_options.hpp"

namespace shoal::app {
namespace {

// Compose has checked that a key and its counterpart under `deploy` agree.
void move_into(ComposeMapping& service, std::string_view key, std::initializer_list<std::string_view> path) {
  Json value = service.take(key);
  if (value.is_null()) return;
  Json* place = &service.json().edit("deploy");
  for (const std::string_view step : path) place = &place->edit(step);
  *place = std::move(value);
}

void reduce_resources(ComposeMapping resources) {
  for (const char* kind : {"limits", "reservations"}) {
    ComposeMapping amounts = resources.at(kind);
    for (const char* key : {"cpus", "memory"}) {
      if (!amounts[key].is_null()) amounts.json().set(key, scalar_text(amounts[key]));
    }
    if (amounts["pids"].integer() < 0) amounts.take("pids");
    amounts.allow_only({"cpus", "generic_resources", "memory", "pids"});
  }
  resources.allow_only({"limits", "reservations"});
}

// `docker stack deploy` takes "no" for no policy at all, which restarts a task whatever became of it.
void move_restart(ComposeMapping& service, bool is_implied_job) {
  const std::string restart = service.take("restart").string();
  if (!service["deploy"]["restart_policy"].is_null() || (restart.empty() && !is_implied_job)) return;
  const auto [kind, attempts] = cut(restart, ':');
  Json& policy = service.json().edit("deploy").edit("restart_policy");
  if (kind == "always" || kind == "unless-stopped") {
    policy.set("condition", "any");
  } else if (kind == "on-failure") {
    policy.set("condition", kind);
    if (attempts) policy.set("max_attempts", parse_integer<std::uint64_t>(*attempts).value_or(0));
  } else if (kind.empty() || kind == "no" || kind == "false") {
    policy.set("condition", "none");
  } else {
    service.refuse("restart", "use no, always, on-failure or unless-stopped");
  }
}

// Nodes report the kernel's name for their architecture.
void move_platform(ComposeMapping& service) {
  const std::string platform = service.take("platform").string();
  if (platform.empty()) return;
  const std::vector<std::string_view> parts = split(platform, '/');
  Json& constraints = service.json().edit("deploy").edit("placement").edit("constraints");
  constraints.push_back(fmt::format("node.platform.os=={}", parts.front()));
  if (parts.size() < 2) return;
  const std::map<std::string_view, std::string_view> kernel_names{{"amd64", "x86_64"}, {"arm64", "aarch64"}};
  const auto known = kernel_names.find(parts[1]);
  if (known == kernel_names.end()) return service.refuse("platform", "use a constraint on node.platform.arch");
  constraints.push_back(fmt::format("node.platform.arch=={}", known->second));
}

void reduce_deploy(ComposeMapping& service, bool is_implied_job) {
  move_into(service, "scale", {"replicas"});
  move_into(service, "cpus", {"resources", "limits", "cpus"});
  move_into(service, "mem_limit", {"resources", "limits", "memory"});
  move_into(service, "pids_limit", {"resources", "limits", "pids"});
  move_into(service, "mem_reservation", {"resources", "reservations", "memory"});
  move_restart(service, is_implied_job);
  move_platform(service);
  ComposeMapping deploy = service.at("deploy");
  if (is_implied_job) deploy.json().set("mode", "replicated-job");
  reduce_resources(deploy.at("resources"));
  deploy.at("placement").allow_only({"constraints", "max_replicas_per_node", "preferences"});
  deploy.allow_only({"endpoint_mode", "labels", "mode", "placement", "replicas", "resources", "restart_policy",
                     "rollback_config", "update_config"});
}

void move_tmpfs(ComposeMapping& service) {
  constexpr std::array defaults{"", "mode=1777", "nodev", "noexec", "nosuid", "rw"};
  const Json mounts = service.take("tmpfs");
  for (const Json& entry : mounts.items()) {
    const auto [target, options] = cut(entry.string(), ':');
    Json mount = Json::Object{{"type", "tmpfs"}, {"target", target}};
    for (const std::string_view option : split(options.value_or(""), ',')) {
      if (option.starts_with("size=")) {
        mount.edit("tmpfs").set("size", *cut(option, '=').after);
      } else if (std::ranges::count(defaults, option) == 0) {
        service.refuse("tmpfs", fmt::format("a stack file cannot give the option {}; remove it", option));
      }
    }
    service.json().edit("volumes").push_back(std::move(mount));
  }
}

void reduce_mount(ComposeMapping& mount) {
  // As a bind mount, the docker CLI on Linux would take a Windows pipe for a relative path.
  if (mount["source"].string().starts_with(R"(\\.\pipe\)")) mount.json().set("type", "npipe");
  ComposeMapping bind = mount.at("bind");
  // Every short form has this. On a node that a task has just moved to, an empty directory would hide that data is
  // gone.
  bind.take("create_host_path");
  bind.allow_only({"propagation"});
  mount.at("volume").allow_only({"nocopy"});
  ComposeMapping tmpfs = mount.at("tmpfs");
  if (!tmpfs["size"].is_null()) {
    const auto size = parse_byte_size(scalar_text(tmpfs["size"]));
    if (!size) tmpfs.refuse("size", "give a size such as 64m");
    tmpfs.json().set("size", size.value_or(0));
  }
  tmpfs.allow_only({"size"});
  mount.allow_only({"bind", "consistency", "read_only", "source", "target", "tmpfs", "type", "volume"});
}

void reduce_file_reference(ComposeMapping& reference, std::string_view default_directory) {
  if (reference["target"].string() == fmt::format("{}{}", default_directory, reference["source"].string()))
    reference.take("target");
  if (const std::string octal = reference["mode"].string(); !octal.empty()) {
    unsigned mode = 0;
    std::from_chars(octal.data(), octal.data() + octal.size(), mode, 8);
    reference.json().set("mode", mode);
  }
  reference.allow_only({"gid", "mode", "source", "target", "uid"});
}

// Other containers use a container's name as a host name, and that much can be kept.
void reduce_networks(ComposeMapping& service) {
  const std::string alias = service.take("container_name").string();
  const std::string mode = service.take("network_mode").string();
  if (mode == "host") return service.json().edit("networks").set(host_network_key, Json::Object{});
  if (!mode.empty()) service.refuse("network_mode", "a service can be only on the network host; use networks");
  for (auto& [name, attachment] : service.entries("networks")) {
    const Json::Array& aliases = attachment["aliases"].items();
    if (!alias.empty() && std::ranges::count(aliases, alias, &Json::string) == 0)
      attachment.json().edit("aliases").push_back(alias);
    attachment.allow_only({"aliases", "driver_opts"});
  }
}

// The engine takes an empty list for none, and one empty string for an entrypoint that replaces the image's.
void reduce_command(ComposeMapping& service) {
  const auto is_cleared = [&](const char* key) { return !service[key].is_null() && service[key].items().empty(); };
  if (is_cleared("command") && service["entrypoint"].is_null())
    service.refuse("command", "an empty one cannot replace the image's; set the entrypoint too");
  if (is_cleared("entrypoint")) service.json().set("entrypoint", Json::Array{""});
}

}  // namespace

void reduce_service(ComposeMapping& service, bool is_implied_job) {
  reduce_deploy(service, is_implied_job);
  reduce_networks(service);
  reduce_command(service);
  move_tmpfs(service);
  for (ComposeMapping& mount : service.items("volumes")) reduce_mount(mount);
  for (ComposeMapping& secret : service.items("secrets")) reduce_file_reference(secret, "/run/secrets/");
  for (ComposeMapping& config : service.items("configs")) reduce_file_reference(config, "");
  Json hosts;
  for (const Json& host : service["extra_hosts"].items()) {
    const auto [name, address] = cut(host.string(), '=');
    hosts.push_back(address ? fmt::format("{}:{}", name, *address) : host.string());
  }
  if (!hosts.is_null()) service.json().set("extra_hosts", std::move(hosts));
  // These have done their work, or concern only `docker compose up`. Every port of a task is open on its networks.
  for (const char* key : {"attach", "develop", "env_file", "expose", "label_file", "profiles"}) service.take(key);
  service.allow_only(
      {"cap_add",    "cap_drop",   "command",     "configs",           "credential_spec", "deploy",        "dns",
       "dns_search", "entrypoint", "environment", "extra_hosts",       "healthcheck",     "hostname",      "image",
       "init",       "isolation",  "labels",      "logging",           "networks",        "oom_score_adj", "ports",
       "read_only",  "secrets",    "stdin_open",  "stop_grace_period", "stop_signal",     "sysctls",       "tty",
       "ulimits",    "user",       "volumes",     "working_dir"});
}

}  // namespace shoal::app
