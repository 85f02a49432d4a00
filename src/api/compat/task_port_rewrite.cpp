#include "api/compat/task_port_rewrite.hpp"

#include "base/text.hpp"
#include "model/labels/swarm.hpp"

namespace shoal::api {
namespace {

constexpr std::array<std::string_view, 2> any_addresses{"0.0.0.0", "::"};

// An image made by `docker commit` carries a task's labels, so the container's name must be the task's too.
const Endpoint* endpoint_of_container(const Json& labels, std::string_view name, const Topology& topology) {
  const Endpoint* endpoint = find_in(topology.endpoints, TaskId{labels[swarm_task_id_label].string()});
  return endpoint != nullptr && !endpoint->names.empty() && name == "/" + endpoint->names.front() ? endpoint : nullptr;
}

}  // namespace

void add_task_ports_to_listed(Json& container, const Topology& topology, const std::vector<PortConfig>& exposed) {
  const std::string& state = container["State"].string();
  if (state != "running" && state != "paused") return;
  const Endpoint* endpoint = nullptr;
  for (const Json& name : container["Names"].items()) {
    if (endpoint == nullptr) endpoint = endpoint_of_container(container["Labels"], name.string(), topology);
  }
  if (endpoint == nullptr) return;
  Json::Array shown = container["Ports"].items();
  if (shown.empty()) {
    for (const PortConfig& port : exposed)
      shown.emplace_back(Json::Object{{"PrivatePort", port.target}, {"Type", to_string(port.protocol)}});
  }
  for (const PortConfig& port : endpoint->host_ports) {
    const std::string protocol{to_string(port.protocol)};
    std::erase_if(shown, [&](const Json& other) {
      return other["PublicPort"].is_null() && other["PrivatePort"].integer() == port.target &&
             other["Type"].string() == protocol;
    });
    for (const std::string_view address : any_addresses) {
      shown.emplace_back(Json::Object{
          {"IP", address}, {"PrivatePort", port.target}, {"PublicPort", port.published}, {"Type", protocol}});
    }
  }
  container.set("Ports", std::move(shown));
}

void add_task_ports_to_inspected(Json& container, const Topology& topology) {
  const Endpoint* endpoint = endpoint_of_container(container["Config"]["Labels"], container["Name"].string(), topology);
  if (endpoint == nullptr) return;
  const bool is_running = container["State"]["Running"].boolean();
  const Json::Object exposed = is_running ? container["Config"]["ExposedPorts"].members() : Json::Object{};
  for (const auto& [key, nothing] : exposed) container.edit("NetworkSettings").edit("Ports").edit(key);
  for (const PortConfig& port : endpoint->host_ports) {
    const std::string key = fmt::format("{}/{}", port.target, port.protocol);
    const auto binding = [&port](std::string_view address) {
      return Json::Object{{"HostIp", address}, {"HostPort", std::to_string(port.published)}};
    };
    container.edit("Config").edit("ExposedPorts").set(key, Json::Object{});
    container.edit("HostConfig").edit("PortBindings").edit(key).push_back(binding(""));
    if (!is_running) continue;
    for (const std::string_view address : any_addresses)
      container.edit("NetworkSettings").edit("Ports").edit(key).push_back(binding(address));
  }
}

std::optional<PortFilter> PortFilter::take_from(Filters& filters) {
  if (!filters.has("publish") && !filters.has("expose")) return std::nullopt;
  PortFilter filter;
  for (const auto& [key, field] : {std::pair{"publish", "PublicPort"}, std::pair{"expose", "PrivatePort"}}) {
    for (const std::string& value : filters.values(key)) {
      const auto [numbers, protocol] = cut(value, '/');
      const auto [first_text, last_text] = cut(numbers, '-');
      const auto first = parse_integer<std::uint16_t>(first_text);
      const auto last = parse_integer<std::uint16_t>(last_text.value_or(first_text));
      if (!first || !last || *last < *first) return std::nullopt;
      filter.ranges_.push_back({field, to_lower(protocol.value_or("tcp")), *first, *last});
    }
  }
  filters.erase("publish");
  filters.erase("expose");
  return filter;
}

bool PortFilter::allows(const Json& listed_container) const {
  return std::ranges::any_of(listed_container["Ports"].items(), [this](const Json& port) {
    return std::ranges::any_of(ranges_, [&port](const Range& range) {
      const std::int64_t number = port[range.field].integer();
      return port["Type"].string() == range.protocol && range.first <= number && number <= range.last;
    });
  });
}

}  // namespace shoal::api
