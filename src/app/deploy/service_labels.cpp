#include "app/deploy/service_labels.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/labels/cron.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"

namespace shoal::app {
namespace {

constexpr std::string_view completed_condition = "service_completed_successfully";

// `source` is the key that the values came from.
void set_label(ComposeMapping& service, std::string_view source, std::string_view label,
               const std::vector<std::string>& values) {
  if (values.empty()) return;
  if (!service["deploy"]["labels"][label].is_null())
    service.refuse(source, fmt::format("the label {} is set too; keep one of them", label));
  service.json().edit("deploy").edit("labels").set(label, join(values, ","));
}

void move_port_addresses(ComposeMapping& service) {
  struct Binding {
    std::set<std::string> addresses;  // "" stands for all.
    std::int64_t target = 0;
  };
  std::map<std::pair<std::uint16_t, Protocol>, Binding> bindings;
  Json ports;
  for (ComposeMapping& port : service.items("ports")) {
    const std::string published = scalar_text(port["published"].is_null() ? Json{0} : port["published"]);
    const auto number = parse_integer<std::uint16_t>(published);
    if (!number) port.refuse("published", "one target cannot have a range of ports; give one port, or none");
    if (number.value_or(0) != 0) port.json().set("published", *number);
    if (number == 0) port.take("published");
    const std::int64_t target = port["target"].integer();
    const Protocol protocol = parse_enum<Protocol>(to_lower(port["protocol"].string())).value_or(Protocol::tcp);
    const auto [binding, is_new] = bindings.try_emplace(
        {number.value_or(0) != 0 ? *number : static_cast<std::uint16_t>(target), protocol}, Binding{{}, target});
    const std::string address = port.take("host_ip").string();
    const bool has_other_address = binding->second.addresses.insert(address).second && !is_new;
    if (has_other_address && binding->second.target != target)
      port.refuse("host_ip", "one service cannot publish a port twice with different targets; use two ports");
    for (const char* description : {"name", "app_protocol"}) port.take(description);
    port.allow_only({"mode", "protocol", "published", "target"});
    if (!has_other_address) ports.push_back(port.json());
  }
  if (!ports.is_null()) service.json().set("ports", std::move(ports));

  for (const auto& [key, binding] : bindings) {
    if (binding.addresses.contains("")) continue;
    const auto [number, protocol] = key;
    const bool has_both = bindings.contains({number, protocol == Protocol::tcp ? Protocol::udp : Protocol::tcp});
    const PortLabel label{number, has_both ? std::optional{protocol} : std::nullopt, PortRule::address};
    set_label(service, "ports", to_string(label), {binding.addresses.begin(), binding.addresses.end()});
  }
}

void move_devices(ComposeMapping& service) {
  std::vector<std::string> devices;
  const Json given = service.take("devices");
  for (const Json& device : given.items()) {
    std::string text = device.members().empty() ? device.string() : device["source"].string();
    if (const std::string& target = device["target"].string(); !target.empty() && target != text) text += ":" + target;
    if (const std::string& rights = device["permissions"].string(); !rights.empty() && rights != "rwm")
      text += ":" + rights;
    devices.push_back(std::move(text));
  }
  set_label(service, "devices", devices_label, devices);
}

void move_gpus(ComposeMapping& service) {
  Json::Array requests = service.take("gpus").items();
  if (!service["deploy"]["resources"]["reservations"]["devices"].is_null()) {
    const Json reserved = service.at("deploy").at("resources").at("reservations").take("devices");
    std::ranges::copy(reserved.items(), std::back_inserter(requests));
  }
  if (requests.empty()) return;
  const Json& request = requests.front();
  if (requests.size() > 1 || !request["options"].members().empty())
    service.refuse("gpus", "a service makes one request for GPUs, without options");
  std::vector<std::string> parts;
  for (const Json& id : request["device_ids"].items()) parts.push_back("device=" + id.string());
  if (parts.empty()) parts.push_back(request["count"].integer() > 0 ? request["count"].dump() : "all");
  if (const std::string& driver = request["driver"].string(); !driver.empty() && driver != "nvidia")
    parts.push_back("driver=" + driver);
  for (const Json& capability : request["capabilities"].items()) {
    if (capability.string() != "gpu") parts.push_back("capabilities=" + capability.string());
  }
  set_label(service, "gpus", gpus_label, parts);
}

// A profile is on this machine, and the tasks may run on any.
void move_security_options(ComposeMapping& service, const ReadProjectFile& read_file) {
  constexpr std::string_view seccomp = "seccomp";
  std::vector<std::string> options;
  const Json given = service.take("security_opt");
  for (const Json& option : given.items()) {
    const std::string& text = options.emplace_back(option.string());
    const std::string value =
        text.starts_with(seccomp) && text.size() > seccomp.size() ? text.substr(seccomp.size() + 1) : "builtin";
    if (value == "builtin" || value == "unconfined") continue;
    const auto file = read_file(without_dollar_escapes(value));
    const auto profile = file ? Json::parse(without_byte_order_mark(*file)) : propagate(file);
    if (!profile) service.refuse("security_opt", fmt::format("the profile {}: {}", value, profile.error().message));
    options.back() = "seccomp=" + with_dollar_escapes(profile.value_or(Json{}).dump());
  }
  set_label(service, "security_opt", security_options_label, options);
}

bool has_job_mode(const Json& service) { return service["deploy"]["mode"].string().ends_with("-job"); }

// Neither has a task to wait for, and `docker stack deploy` has always let others name them.
bool starts_only_on_demand(const Json& service) {
  const Json& replicas = service["deploy"]["replicas"].is_null() ? service["scale"] : service["deploy"]["replicas"];
  return (!replicas.is_null() && replicas.integer() == 0) || !service["deploy"]["labels"][cron_label].is_null();
}

// Compose has made each of `links` a dependency too, with `restart`.
void move_dependencies(ComposeMapping& service, const Json& services) {
  std::set<std::string, std::less<>> linked;
  const Json links = service.take("links");
  for (const Json& link : links.items()) {
    const auto [name, alias] = cut(link.string(), ':');
    if (alias.value_or(name) != name) service.refuse("links", "give the other service that alias on a network");
    linked.emplace(name);
  }
  std::vector<std::string> names;
  for (auto& [name, dependency] : service.entries("depends_on")) {
    const Json& other = services[name];
    const std::string& condition = dependency["condition"].string();
    if (dependency["restart"].boolean() && !linked.contains(name))
      dependency.refuse("restart", "a service is not restarted for another one; remove it");
    if (condition == completed_condition && !other.is_null() && !has_job_mode(other) && !is_implied_job(name, services))
      dependency.refuse("condition", fmt::format("only a job completes; give {} the mode replicated-job", name));
    if (other.is_null() || (condition == "service_started" && starts_only_on_demand(other))) continue;
    names.push_back(condition == "service_started" ? name + ":started" : name);
  }
  service.take("depends_on");
  set_label(service, "depends_on", after_label, names);
}

}  // namespace

void move_keys_to_labels(ComposeMapping& service, const Json& services, const ReadProjectFile& read_file) {
  move_port_addresses(service);
  move_devices(service);
  move_gpus(service);
  move_security_options(service, read_file);
  move_dependencies(service, services);
  if (service.take("privileged").boolean()) set_label(service, "privileged", privileged_label, {"true"});
  if (const Json size = service.take("shm_size"); !size.is_null())
    set_label(service, "shm_size", shm_size_label, {scalar_text(size)});
}

bool is_implied_job(std::string_view name, const Json& services) {
  const Json& deploy = services[name]["deploy"];
  const auto awaits_completion = [name](const auto& other) {
    return other.second["depends_on"][name]["condition"].string() == completed_condition;
  };
  return deploy["mode"].string().empty() &&
         (!deploy["labels"][cron_label].is_null() || std::ranges::any_of(services.members(), awaits_completion));
}

}  // namespace shoal::app
