#include "api/filters/filters.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace shoal::api {
namespace {

bool is_among(std::string_view text, std::initializer_list<std::string_view> known) {
  return std::ranges::find(known, text) != known.end();
}

// As in the engine, a value is used whether it is marked true or false.
std::optional<Filters::Values> read_values(const Json& json) {
  if (!json.is_null() && json.get_if<Json::Array>() == nullptr && json.get_if<Json::Object>() == nullptr) return {};
  Filters::Values values;
  for (const Json& item : json.items()) {
    if (item.get_if<std::string>() == nullptr) return {};
    values.insert(item.string());
  }
  for (const auto& [value, mark] : json.members()) {
    if (mark.get_if<bool>() == nullptr) return {};
    values.insert(value);
  }
  return values;
}

Failure malformed(std::string_view problem) {
  return fail(ErrorKind::invalid, R"(invalid filter: {}; write it like {{"label":["name=value"]}})", problem);
}

}  // namespace

Result<Filters> Filters::parse(std::string_view text) {
  Filters filters;
  if (text.empty()) return filters;
  const auto json = Json::parse(text);
  if (!json) return malformed(json.error().message);
  if (!json->is_null() && json->get_if<Json::Object>() == nullptr) return malformed("expected an object");
  for (const auto& [key, given] : json->members()) {
    auto values = read_values(given);
    if (!values) return malformed(fmt::format("'{}' needs a list of strings", key));
    if (!values->empty()) filters.entries_.emplace(key, std::move(*values));
  }
  return filters;
}

Result<Filters> Filters::parse(std::string_view text, std::initializer_list<std::string_view> known) {
  auto filters = parse(text);
  if (!filters) return filters;
  for (const auto& [key, values] : filters->entries_) {
    if (!is_among(key, known)) return fail(ErrorKind::invalid, "invalid filter '{}'; use {}", key, join(known, ", "));
  }
  return filters;
}

std::string Filters::dump() const {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, values] : entries_) {
    out.key(key);
    out.begin_object();
    for (const std::string& value : values) {
      out.key(value);
      out.value(true);
    }
    out.end_object();
  }
  out.end_object();
  return out.take();
}

const Filters::Values& Filters::values(std::string_view key) const {
  static const Values none;
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second : none;
}

Result<> Filters::check_values(std::string_view key, std::initializer_list<std::string_view> known) const {
  for (const std::string& value : values(key)) {
    if (!is_among(value, known)) {
      return fail(ErrorKind::invalid, "invalid filter '{}={}'; use {}", key, value, join(known, ", "));
    }
  }
  return {};
}

bool Filters::allows(std::string_view key, std::string_view text) const {
  return !has(key) || values(key).contains(text);
}

bool Filters::allows_prefix_of(std::string_view key, std::string_view text) const {
  if (!has(key)) return true;
  // A filter can have very many values, so they are searched in order. A prefix of the text sorts no later than it, and
  // if the last such value is not a prefix, any that is must also be a prefix of what the two have in common.
  const Values& prefixes = values(key);
  for (auto after = prefixes.upper_bound(text); after != prefixes.begin(); after = prefixes.upper_bound(text)) {
    const std::string& candidate = *std::prev(after);
    if (text.starts_with(candidate)) return true;
    text = {text.begin(), std::ranges::mismatch(text, candidate).in1};
  }
  return false;
}

bool Filters::allows_labels(std::string_view key, const Labels& labels) const {
  return std::ranges::all_of(values(key), [&labels](const std::string& wanted) {
    const auto [name, value] = cut(wanted, '=');
    const auto found = labels.find(std::string{name});
    return found != labels.end() && (!value || *value == found->second);
  });
}

}  // namespace shoal::api
