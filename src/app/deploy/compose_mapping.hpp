// One mapping of a normalised Compose file, while it is being reduced to what `docker stack deploy` takes.
#pragma once

#include "base/json.hpp"

namespace shoal::app {

// Each entry names a key that cannot be honoured, and what to do instead.
using Refusals = std::vector<std::string>;

// Adding a key to a mapping invalidates the ComposeMappings of its values.
class ComposeMapping {
 public:
  // `path` is such as "services.web.". The JSON is edited in place. Nulls and extensions ("x-...") are dropped at once.
  ComposeMapping(Json& json, std::string path, Refusals& refusals);

  const Json& operator[](std::string_view key) const { return json_[key]; }
  Json& json() { return json_; }

  // Removes the key, and returns its value.
  Json take(std::string_view key);
  // The mapping at that key, which is added if it is missing.
  ComposeMapping at(std::string_view key);
  // For a mapping from names to mappings, and for a list of mappings. Empty if the key is missing.
  std::vector<std::pair<std::string, ComposeMapping>> entries(std::string_view key);
  std::vector<ComposeMapping> items(std::string_view key);

  void refuse(std::string_view key, std::string_view remedy);
  // Refuses every key but these, unless its value is false or empty. Mappings that are left empty are dropped.
  void allow_only(std::initializer_list<std::string_view> keys);

 private:
  Json& json_;
  std::string path_;
  Refusals& refusals_;
};

// Compose writes a "$" as "$$", which `docker stack deploy` reads back as one.
std::string without_dollar_escapes(std::string_view text);
std::string with_dollar_escapes(std::string_view text);

// A string as it is, and any other value as JSON.
std::string scalar_text(const Json& json);

}  // namespace shoal::app
