#include "app/deploy/stack_file.hpp"

#include <algorithm>

#include "app/deploy/service_keys.hpp"
#include "base/address.hpp"
#include "base/text.hpp"
#include "model/objects/service.hpp"
#include "model/validate/name.hpp"

namespace shoal::app {
namespace {

// The docker CLI gives an object the stack's prefix itself.
void drop_generated_name(ComposeMapping& object, const std::string& key, const StackNames& stack_names) {
  if (!object["external"].boolean() && object["name"].string() == fmt::format("{}_{}", stack_names.project, key))
    object.take("name");
}

void reduce_network(ComposeMapping& network) {
  // What a bridge is to the containers of one host, an overlay is to a stack.
  if (network["driver"].string() == "bridge" && network["driver_opts"].is_null()) network.take("driver");
  if (network["enable_ipv4"].boolean()) network.take("enable_ipv4");
  ComposeMapping ipam = network.at("ipam");
  for (ComposeMapping& range : ipam.items("config")) {
    const auto subnet = Cidr::parse(range["subnet"].string());
    if (subnet && range["gateway"].string() == to_string(subnet->first() + 1)) range.take("gateway");
    range.allow_only({"subnet"});
  }
  ipam.allow_only({"config", "driver"});
  network.allow_only({"attachable", "driver", "driver_opts", "external", "internal", "ipam", "labels", "name"});
}

std::optional<InlineBlob> reduce_blob(ComposeMapping& blob, BlobKind kind, const std::string& key,
                                      const std::string& stack) {
  const Json content = blob.take("content");
  const std::string variable = blob.take("environment").string();
  blob.allow_only({"driver", "driver_opts", "external", "file", "labels", "name", "template_driver"});
  if (content.is_null() && variable.empty()) return std::nullopt;
  const std::string name = blob["name"].is_null() ? fmt::format("{}_{}", stack, key) : blob["name"].string();
  BlobSpec spec{.name = name, .data = {without_dollar_escapes(content.string())}};
  for (const auto& [label, value] : blob["labels"].members())
    spec.labels[label] = without_dollar_escapes(value.string());
  spec.labels[std::string{stack_label}] = stack;
  if (const std::string& driver = blob["template_driver"].string(); !driver.empty()) spec.templating = Driver{driver};
  blob.json() = Json::Object{{"external", true}, {"name", name}};
  return InlineBlob{kind, std::move(spec), variable};
}

void reduce_image(ComposeMapping& service, const std::string& name, const StackNames& stack_names, bool builds,
                  StackFile& file) {
  const bool has_build = !service.take("build").is_null();
  const std::string policy = service.take("pull_policy").string();
  const bool has_name = !service["image"].is_null();
  if (has_build && !has_name) service.json().set("image", fmt::format("{}-{}", stack_names.project, name));
  const bool is_built = has_build && builds && (policy != "always" || !has_name);
  if (is_built) file.built_services.push_back(name);
  if (is_built || !has_name || policy == "never") file.local_images.insert(service["image"].string());
  if (policy == "always") file.pulled_images.insert(service["image"].string());
}

// The docker CLI 20.10 knows no later version than 3.9.
bool needs_newest_schema(const Json& service) {
  const auto has_options = [](const auto& attachment) { return !attachment.second["driver_opts"].is_null(); };
  return !service["oom_score_adj"].is_null() || !service["healthcheck"]["start_interval"].is_null() ||
         std::ranges::any_of(service["networks"].members(), has_options);
}

// YAML reads some bare words as booleans or null.
std::string yaml_key(const std::string& key) {
  constexpr std::array reserved{"false", "n", "no", "null", "off", "on", "true", "y", "yes"};
  const bool is_plain = !key.empty() && std::isalpha(static_cast<unsigned char>(key.front())) != 0 &&
                        consists_of(key, "_.-/") && std::ranges::count(reserved, to_lower(key)) == 0;
  return is_plain ? key : Json{key}.dump();
}

// JSON is valid YAML, so only the mappings and the lists of mappings are written in YAML's own style.
void append_yaml(const Json& json, std::size_t depth, std::string& text) {
  const std::string indent(2 * depth, ' ');
  const auto is_mapping = [](const Json& item) { return !item.members().empty(); };
  if (is_mapping(json)) {
    for (const auto& [key, value] : json.members()) {
      text += fmt::format("\n{}{}:", indent, yaml_key(key));
      append_yaml(value, depth + 1, text);
    }
  } else if (std::ranges::any_of(json.items(), is_mapping)) {
    for (const Json& item : json.items()) {
      std::string lines;
      append_yaml(item, depth + 1, lines);
      text += fmt::format("\n{}- {}", indent, trim(lines));
    }
  } else {
    text += " " + json.dump();
  }
}

}  // namespace

StackNames names_of_stack(std::string stack) {
  std::string project = to_lower(stack);
  std::ranges::replace(project, '.', '-');
  return {std::move(stack), std::move(project)};
}

Result<StackFile> to_stack_file(Json project, const StackNames& stack_names, bool builds,
                                const ReadProjectFile& read_file) {
  const Json services = project["services"];
  Refusals refusals;
  ComposeMapping top{project, "", refusals};
  StackFile file{.document = Json::Object{{"version", "3.9"}}};
  bool uses_host_network = false;
  for (auto& [name, service] : top.entries("services")) {
    reduce_image(service, name, stack_names, builds, file);
    move_keys_to_labels(service, services, read_file);
    reduce_service(service, is_implied_job(name, services));
    uses_host_network = uses_host_network || !service["networks"][host_network_key].is_null();
    if (needs_newest_schema(service.json())) file.document.set("version", "3.13");
  }
  for (auto& [key, network] : top.entries("networks")) {
    drop_generated_name(network, key, stack_names);
    reduce_network(network);
  }
  for (auto& [key, volume] : top.entries("volumes")) {
    drop_generated_name(volume, key, stack_names);
    volume.allow_only({"driver", "driver_opts", "external", "labels", "name"});
  }
  for (const BlobKind kind : {BlobKind::secret, BlobKind::config}) {
    for (auto& [key, blob] : top.entries(fmt::format("{}s", kind))) {
      drop_generated_name(blob, key, stack_names);
      if (auto inlined = reduce_blob(blob, kind, key, stack_names.stack))
        file.inline_blobs.push_back(std::move(*inlined));
    }
  }
  if (uses_host_network)
    project.edit("networks").set(host_network_key, Json::Object{{"external", true}, {"name", "host"}});
  top.take("name");
  top.allow_only({"configs", "networks", "secrets", "services", "volumes"});
  if (!refusals.empty())
    return fail(ErrorKind::unsupported, "{} cannot be honoured:\n  {}", counted(refusals.size(), "key"),
                join(refusals, "\n  "));
  for (const char* section : {"services", "networks", "volumes", "secrets", "configs"}) {
    if (!project[section].is_null()) file.document.set(section, project[section]);
  }
  return file;
}

std::string to_yaml(const Json& document) {
  std::string text;
  append_yaml(document, 0, text);
  return std::string{trim(text)} + "\n";
}

}  // namespace shoal::app
