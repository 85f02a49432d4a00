#include "app/deploy/compose_mapping.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace shoal::app {
namespace {

std::string_view remedy_for_key(std::string_view key) {
  constexpr std::pair<std::string_view, std::string_view> remedies[] = {
      {"cpu_quota", "use cpus"},
      {"cpu_shares", "use deploy.resources.reservations.cpus"},
      {"enable_ipv6", "overlay networks have only IPv4; remove it"},
      {"group_add", "give the group in `user: UID:GID`"},
      {"ipv4_address", "a task's address changes; use the service's name"},
      {"post_start", "use the entrypoint, or a job that depends on this service"},
      {"runtime", "for a GPU, use gpus"},
      {"selinux", "label the host's files yourself, and remove :z or :Z"},
      {"volumes_from", "mount a named volume in both services"},
  };
  const auto* found = std::ranges::find(remedies, key, [](const auto& entry) { return entry.first; });
  return found != std::end(remedies) ? found->second : "a stack file cannot express it; remove it";
}

bool is_empty_mapping(const Json& json) { return json.get_if<Json::Object>() != nullptr && json.members().empty(); }

bool asks_for_nothing(const Json& json) {
  const std::string text = json.dump();
  return text == "false" || text == "[]" || text == "{}" || text == R"("")";
}

}  // namespace

ComposeMapping::ComposeMapping(Json& json, std::string path, Refusals& refusals)
    : json_(json), path_(std::move(path)), refusals_(refusals) {
  if (json_.get_if<Json::Object>() == nullptr) json_ = Json::Object{};
  std::erase_if(*json_.get_if<Json::Object>(),
                [](const auto& member) { return member.second.is_null() || member.first.starts_with("x-"); });
}

Json ComposeMapping::take(std::string_view key) {
  Json value = json_[key];
  json_.erase(key);
  return value;
}

ComposeMapping ComposeMapping::at(std::string_view key) {
  return {json_.edit(key), fmt::format("{}{}.", path_, key), refusals_};
}

std::vector<std::pair<std::string, ComposeMapping>> ComposeMapping::entries(std::string_view key) {
  std::vector<std::pair<std::string, ComposeMapping>> found;
  if (json_[key].members().empty()) return found;
  for (auto& [name, value] : *json_.edit(key).get_if<Json::Object>())
    found.emplace_back(name, ComposeMapping{value, fmt::format("{}{}.{}.", path_, key, name), refusals_});
  return found;
}

std::vector<ComposeMapping> ComposeMapping::items(std::string_view key) {
  std::vector<ComposeMapping> found;
  if (json_[key].items().empty()) return found;
  for (Json& item : *json_.edit(key).get_if<Json::Array>())
    found.emplace_back(item, fmt::format("{}{}[{}].", path_, key, found.size()), refusals_);
  return found;
}

void ComposeMapping::refuse(std::string_view key, std::string_view remedy) {
  refusals_.push_back(fmt::format("{}{}: {}", path_, key, remedy));
}

void ComposeMapping::allow_only(std::initializer_list<std::string_view> keys) {
  std::erase_if(*json_.get_if<Json::Object>(), [&](const auto& member) {
    const auto& [key, value] = member;
    if (std::ranges::count(keys, key) > 0) return is_empty_mapping(value);
    if (!asks_for_nothing(value)) refuse(key, remedy_for_key(key));
    return true;
  });
}

std::string without_dollar_escapes(std::string_view text) {
  return boost::replace_all_copy(std::string{text}, "$$", "$");
}

std::string with_dollar_escapes(std::string_view text) { return boost::replace_all_copy(std::string{text}, "$", "$$"); }

std::string scalar_text(const Json& json) {
  return json.get_if<std::string>() != nullptr ? json.string() : json.dump();
}

}  // namespace shoal::app
