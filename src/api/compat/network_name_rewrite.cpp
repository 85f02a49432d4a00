#include "api/compat/network_name_rewrite.hpp"

#include "model/state/lookup.hpp"
#include "model/validate/name.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::api {

void rewrite_container_networks(Json& container) {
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
    attachment.set("NetworkID", to_string(backed->id));
    name = backed->name;
  }
  if (shown_mode) container.edit("HostConfig").set("NetworkMode", *shown_mode);
}

void rewrite_event_network(Json& event) {
  if (event["Type"].string() != "network") return;
  const auto backed = parse_backing_name(event["Actor"]["Attributes"]["name"].string());
  if (!backed) return;
  Json& actor = event.edit("Actor");
  actor.set("ID", to_string(backed->id));
  Json& attributes = actor.edit("Attributes");
  attributes.set("name", backed->name);
  if (attributes["type"].string() == plugin_name) attributes.set("type", overlay_driver);
}

std::string rewrite_network_names(std::string_view text) {
  const auto is_in_name = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  std::string rewritten;
  while (!text.empty()) {
    const auto size = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin());
    std::string_view word = text.substr(0, std::max<std::size_t>(size, 1));
    if (word.size() > 1 && word.ends_with('.')) word.remove_suffix(1);  // The end of a sentence.
    const auto backed = parse_backing_name(word);
    rewritten += backed ? std::string_view{backed->name} : word;
    text.remove_prefix(word.size());
  }
  return rewritten;
}

void add_backing_names(Filters& filters, const Table<Network>& networks) {
  const Filters::Values references = filters.values("network");
  for (const std::string& reference : references) {
    if (const auto network = look_up_network(networks, reference)) filters.add("network", backing_name(**network));
  }
}

}  // namespace shoal::api
