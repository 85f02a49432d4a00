#include "plan/stacks/spec_differences.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_shown_value_size = 200;

bool shows_value(std::string_view path) {
  constexpr std::array prefixes{"ContainerSpec.Capability",
                                "ContainerSpec.Configs.",
                                "ContainerSpec.Hostname",
                                "ContainerSpec.Image",
                                "ContainerSpec.ReadOnly",
                                "ContainerSpec.Secrets.",
                                "ContainerSpec.Stop",
                                "ContainerSpec.User",
                                "EndpointSpec.",
                                "Labels.com.docker.stack.",
                                "Labels.shoal.",
                                "Mode",
                                "Placement.",
                                "Resources.",
                                "RestartPolicy.",
                                "RollbackConfig.",
                                "UpdateConfig."};
  return std::ranges::any_of(prefixes, [path](std::string_view prefix) { return path.starts_with(prefix); }) ||
         (path.starts_with("ContainerSpec.Mounts.") && !path.contains(".VolumeOptions."));
}

bool is_duration_field(std::string_view path) {
  constexpr std::array suffixes{".Delay", ".Monitor", ".Window", ".StopGracePeriod"};
  return std::ranges::any_of(suffixes, [path](std::string_view suffix) { return path.ends_with(suffix); });
}

// Adds each value under its path. Mounts and networks are told apart by their targets, and other lists are one value.
void flatten(const Json& json, const std::string& path, Labels& values) {
  for (const auto& [key, member] : json.members())
    flatten(member, path.empty() ? key : fmt::format("{}.{}", path, key), values);
  if (json.get_if<Json::Object>() != nullptr) return;
  if (!json.items().empty() && !json.items().front()["Target"].is_null()) {
    for (Json item : json.items()) {
      const std::string inner = path + "." + item["Target"].string();
      item.erase("Target");
      if (item.members().empty()) values[inner] = "";
      flatten(item, inner, values);
    }
  } else if (json.get_if<std::string>() != nullptr) {
    values[path] = json.string();
  } else {
    values[path] = is_duration_field(path) ? format_duration(Duration{json.integer()}) : json.dump();
  }
}

template <class Reference>
void take_references(std::vector<Reference>& references, std::string_view field, Labels& values) {
  for (const Reference& reference : std::exchange(references, {})) {
    const FileTarget file = reference.file.value_or(FileTarget{});
    values[fmt::format("ContainerSpec.{}.{}", field, file.name)] =
        fmt::format("{} ({}:{} {:04o})", reference.name, file.uid, file.gid, file.mode);
  }
}

Labels values_by_path(ServiceSpec spec) {
  Labels values{{"Mode", std::string{to_string(kind_of(spec.mode))}}};
  ContainerSpec& container = spec.task.container;
  for (const std::string& variable : std::exchange(container.env, {}))
    values[fmt::format("ContainerSpec.Env.{}", cut(variable, '=').before)] = variable;
  take_references(container.secrets, "Secrets", values);
  take_references(container.configs, "Configs", values);
  if (spec.endpoint) {
    for (const PortConfig& port : std::exchange(spec.endpoint->ports, {})) {
      values[fmt::format("EndpointSpec.Ports.{}:{}/{}", port.published != 0 ? std::to_string(port.published) : "",
                         port.target, port.protocol)] = to_string(port.mode);
    }
  }
  flatten(to_json(std::exchange(spec.task, {})), "", values);
  Json rest = to_json(spec);
  rest.erase("TaskTemplate");
  flatten(rest, "", values);
  return values;
}

std::string describe_difference(const std::string& path, const std::string* before, const std::string* after) {
  const auto shown = [](const std::string& value) { return without_middle(value, max_shown_value_size); };
  if (before != nullptr && after != nullptr)
    return shows_value(path) ? fmt::format("~ {}: {} -> {}", path, shown(*before), shown(*after)) : "~ " + path;
  const std::string line = fmt::format("{} {}", after != nullptr ? '+' : '-', path);
  return shows_value(path) ? fmt::format("{}: {}", line, shown(after != nullptr ? *after : *before)) : line;
}

}  // namespace

std::vector<std::string> describe_differences(const ServiceSpec& before, const ServiceSpec& after) {
  const Labels old_values = values_by_path(before);
  const Labels new_values = values_by_path(after);
  std::map<std::string, std::pair<const std::string*, const std::string*>> both;
  for (const auto& [path, value] : old_values) both[path].first = &value;
  for (const auto& [path, value] : new_values) both[path].second = &value;
  std::vector<std::string> lines;
  for (const auto& [path, values] : both) {
    const auto [was, is] = values;
    if (was == nullptr || is == nullptr || *was != *is) lines.push_back(describe_difference(path, was, is));
  }
  return lines;
}

}  // namespace shoal::plan
