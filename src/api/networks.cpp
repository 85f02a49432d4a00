#include "api/networks.hpp"

#include "api/request.hpp"
#include "model/backing.hpp"
#include "model/lookup.hpp"

namespace shoal::api {
namespace {

const Interface* interface_on(const std::vector<Interface>& interfaces, const NetworkId& network) {
  const auto found = std::ranges::find(interfaces, network, &Interface::network);
  return found != interfaces.end() ? &*found : nullptr;
}

Json describe_tasks(const ServiceId& service, const NetworkId& network, const Topology& topology) {
  Json tasks = Json::Array{};
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Interface* interface = interface_on(endpoint->interfaces, network);
    if (endpoint->service != service || interface == nullptr || !endpoint->serving) continue;
    Json task;
    task.set("Name", endpoint->names.empty() ? id.text : endpoint->names.front());
    task.set("EndpointID", id.text);
    task.set("EndpointIP", to_string(interface->address.address));
    if (const Peer* peer = find_in(topology.peers, endpoint->node)) {
      task.edit("Info").set("Host IP", to_string(peer->address));
    }
    tasks.push_back(std::move(task));
  }
  return tasks;
}

// Every address that is not free: those of services and tasks, and those that each subnet sets aside.
std::set<Ipv4> addresses_in_use(const Network& network, const Snapshot& snapshot) {
  std::set<Ipv4> used;
  for (const IpamRange& range : network.ranges) {
    used.insert({range.subnet->first(), range.subnet->last(), *range.gateway});
    for (const auto& [name, address] : range.reserved) used.insert(address);
  }
  for (const auto& [id, service] : snapshot.all<Service>()) {
    for (const VirtualIp& vip : service->virtual_ips) {
      if (vip.network == network.id) used.insert(vip.address.address);
    }
  }
  for (const auto& [id, task] : snapshot.all<Task>()) {
    const Interface* interface = interface_on(task->interfaces, network.id);
    if (interface != nullptr && !is_terminal(task->status.state)) used.insert(interface->address.address);
  }
  return used;
}

Result<std::vector<Pattern>> compile_all(const Filters::Values& sources) {
  std::vector<Pattern> patterns;
  for (const std::string& source : sources) {
    auto pattern = compile_pattern(source);
    if (!pattern) return pass_on(pattern);
    patterns.push_back(std::move(*pattern));
  }
  return patterns;
}

bool matches_any(const std::vector<Pattern>& patterns, const std::string& text) {
  return patterns.empty() || std::ranges::any_of(patterns, [&text](const Pattern& matches) { return matches(text); });
}

// A span such as "1h30m", in whole hours, minutes and seconds.
std::optional<Duration> parse_age(std::string_view text) {
  const std::pair<char, Duration> units[] = {{'h', 1h}, {'m', 1min}, {'s', 1s}};
  constexpr Duration longest_part = 24h * 365 * 50;
  Duration age{};
  for (const auto& [letter, unit] : units) {
    const auto [digits, rest] = cut(text, letter);
    if (!rest) continue;
    const auto count = parse_integer<std::uint32_t>(digits);
    if (!count) return std::nullopt;
    age += std::min<std::int64_t>(*count, longest_part / unit) * unit;
    text = *rest;
  }
  return text.empty() ? std::optional{age} : std::nullopt;
}

// The CLI sends what the user typed: an age, a date, a time with or without its zone, or seconds since 1970.
Result<Timestamp> parse_until(const std::string& text, Timestamp now) {
  if (const auto age = parse_age(text); age && !text.empty()) return now - *age;
  for (const char* completion : {"Z", "T00:00:00Z"}) {
    if (const auto time = parse_timestamp(text + completion)) return *time;
  }
  if (const auto time = parse_time_bound("until", text); time && *time) return **time;
  return fail(ErrorKind::invalid, "invalid filter 'until={}'; give an age such as 1h30m, or a date", text);
}

}  // namespace

Json describe_network(const Network& network) {
  const NetworkSpec& spec = network.spec;
  Json ipam;
  ipam.set("Driver", spec.ipam.driver.empty() ? "default" : spec.ipam.driver);
  ipam.set("Options", to_json(spec.ipam.options));
  ipam.set("Config", to_json(is_overlay(network) ? network.ranges : spec.ipam.ranges));
  return Json::Object{
      {"Name", spec.name},
      {"Id", network.id.text},
      {"Created", format_timestamp(network.meta.created_at)},
      {"Scope", "swarm"},
      {"Driver", spec.driver},
      {"EnableIPv4", spec.enable_ipv4},
      {"EnableIPv6", spec.enable_ipv6},
      {"IPAM", std::move(ipam)},
      {"Internal", spec.internal},
      {"Attachable", spec.attachable},
      {"Ingress", spec.ingress},
      {"ConfigFrom", to_json(spec.config_from.value_or(ConfigSource{}))},
      {"ConfigOnly", false},
      {"Containers", Json::Object{}},
      {"Options", to_json(spec.options)},
      {"Labels", to_json(spec.labels)},
  };
}

Json describe_peers(const Network& network, const Topology& topology) {
  std::set<NodeId> nodes;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (interface_on(endpoint->interfaces, network.id) != nullptr) nodes.insert(endpoint->node);
  }
  Json peers = Json::Array{};
  for (const auto& [id, peer] : topology.peers) {
    if (!network.spec.ingress && !nodes.contains(id)) continue;
    peers.push_back(Json::Object{{"Name", peer->hostname}, {"IP", to_string(peer->address)}});
  }
  return peers;
}

Json describe_services(const Network& network, const Topology& topology) {
  Json services = Json::Object{};
  for (const auto& [id, balancer] : topology.balancers) {
    const auto frontend = std::ranges::find(balancer->frontends, network.id, &Frontend::network);
    if (frontend == balancer->frontends.end()) continue;
    Json ports = Json::Array{};
    for (const PortConfig& port : balancer->ports) {
      ports.push_back(fmt::format("Target: {}, Publish: {}", port.target, port.published));
    }
    Json service;
    service.set("VIP", frontend->vip ? to_string(*frontend->vip) : "");
    service.set("Ports", std::move(ports));
    service.set("Tasks", describe_tasks(id, network.id, topology));
    services.set(balancer->name, std::move(service));
  }
  return services;
}

Json describe_usage(const Network& network, const Snapshot& snapshot) {
  const std::set<Ipv4> used = addresses_in_use(network, snapshot);
  const auto used_in = [&used](Cidr range) {
    return static_cast<std::uint64_t>(std::distance(used.lower_bound(range.first()), used.upper_bound(range.last())));
  };
  Json status = Json::Object{};
  for (const IpamRange& range : network.ranges) {
    const Cidr pool = range.range.value_or(*range.subnet);
    Json& subnet = status.edit("IPAM").edit("Subnets").edit(to_string(*range.subnet));
    subnet.set("IPsInUse", used_in(*range.subnet));
    subnet.set("DynamicIPsAvailable", pool.size() - used_in(pool));
  }
  return status;
}

bool is_in_use(const Network& network, const Snapshot& snapshot) {
  return network.spec.ingress || std::ranges::any_of(snapshot.all<Service>(), [&](const auto& service) {
           const auto& attachments = networks_of(service.second->spec);
           return std::ranges::find(attachments, network.id, &NetworkAttachment::target) != attachments.end();
         });
}

Result<NetworkFilter> NetworkFilter::parse(std::string_view text) {
  auto filters = Filters::parse(text, {"name", "id", "driver", "scope", "label", "type", "dangling"});
  if (!filters) return pass_on(filters);
  if (const auto known = filters->check_values("type", {"builtin", "custom"}); !known) return pass_on(known);
  if (const auto known = filters->check_values("dangling", {"true", "false", "1", "0"}); !known) return pass_on(known);
  auto names = compile_all(filters->values("name"));
  if (!names) return pass_on(names);
  auto ids = compile_all(filters->values("id"));
  if (!ids) return pass_on(ids);
  NetworkFilter filter;
  filter.filters_ = std::move(*filters);
  filter.names_ = std::move(*names);
  filter.ids_ = std::move(*ids);
  return filter;
}

bool NetworkFilter::allows(const Network& network, bool in_use) const {
  const auto fits_use = [in_use](const std::string& dangling) {
    return in_use == (dangling == "false" || dangling == "0");
  };
  return !network.predefined && filters_.allows("scope", "swarm") && filters_.allows("type", "custom") &&
         filters_.allows("driver", network.spec.driver) && filters_.allows_labels("label", network.spec.labels) &&
         filters_.allows_if("dangling", fits_use) && matches_any(names_, network.spec.name) &&
         matches_any(ids_, network.id.text);
}

bool NetworkFilter::asks_for_a_stack() const {
  return std::ranges::any_of(filters_.values("label"),
                             [](const std::string& label) { return label.starts_with("com.docker.stack.namespace="); });
}

Result<PruneFilter> PruneFilter::parse(std::string_view text, Timestamp now) {
  auto filters = Filters::parse(text, {"label", "label!", "until"});
  if (!filters) return pass_on(filters);
  PruneFilter filter;
  for (const std::string& value : filters->values("until")) {
    if (filter.until_) return fail(ErrorKind::invalid, "more than one until filter specified");
    const auto until = parse_until(value, now);
    if (!until) return pass_on(until);
    filter.until_ = *until;
  }
  filter.filters_ = std::move(*filters);
  return filter;
}

bool PruneFilter::allows(const Labels& labels, Timestamp created) const {
  const bool spared = filters_.has("label!") && filters_.allows_labels("label!", labels);
  return !spared && filters_.allows_labels("label", labels) && (!until_ || created <= *until_);
}

void disguise_container(Json& container) {
  Json* settings = container.find("NetworkSettings");
  Json* networks = settings != nullptr ? settings->find("Networks") : nullptr;
  auto* attachments = networks != nullptr ? networks->get_if<Json::Object>() : nullptr;
  if (attachments == nullptr) return;
  const std::string mode = container["HostConfig"]["NetworkMode"].string();
  std::optional<std::string> shown_mode;
  for (auto& [name, attachment] : *attachments) {
    const auto backed = parse_backing_name(name);
    if (!backed) continue;
    if (mode == name || (!mode.empty() && mode == attachment["NetworkID"].string())) shown_mode = backed->name;
    attachment.set("NetworkID", backed->id.text);
    name = backed->name;
  }
  if (shown_mode) container.edit("HostConfig").set("NetworkMode", *shown_mode);
}

void disguise_event(Json& event) {
  if (event["Type"].string() != "network") return;
  const auto backed = parse_backing_name(event["Actor"]["Attributes"]["name"].string());
  if (!backed) return;
  Json& actor = event.edit("Actor");
  actor.set("ID", backed->id.text);
  Json& attributes = actor.edit("Attributes");
  attributes.set("name", backed->name);
  if (attributes["type"].string() == "shoal") attributes.set("type", overlay_driver);
}

void add_backing_names(Filters& filters, const Table<Network>& networks) {
  const Filters::Values references = filters.values("network");
  for (const std::string& reference : references) {
    if (const auto network = look_up_network(networks, reference)) filters.add("network", backing_name(**network));
  }
}

}  // namespace shoal::api
