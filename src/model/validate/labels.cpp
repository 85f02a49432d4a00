#include "model/validate/labels.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.hpp"

namespace shoal {
namespace {

constexpr std::string_view prefix = "shoal.";

struct LabelDefinition {
  std::string_view key;
  LabelSite site;
  bool (*accepts)(std::string_view value);
  std::string_view values;
  bool suits_all_named_objects = false;  // Also valid on networks, secrets and configs.
};

constexpr std::array known_labels{
    LabelDefinition{publish_source_label, LabelSite::service,
                    [](std::string_view value) { return value == "client" || value == "node"; }, "client or node"},
    LabelDefinition{api_label, LabelSite::service, [](std::string_view value) { return value == "read"; }, "read"},
    LabelDefinition{discovery_label, LabelSite::service,
                    [](std::string_view value) { return value == "healthy" || value == "all"; }, "healthy or all"},
    LabelDefinition{failover_label, LabelSite::service,
                    [](std::string_view value) { return value == "never" || parse_duration(value); },
                    "a duration such as 90s or 10m, or never"},
    LabelDefinition{forward_label, LabelSite::service,
                    [](std::string_view value) { return value == "off" || parse_duration(value); },
                    "a duration such as 90s or 10m, or off"},
    LabelDefinition{ports_label, LabelSite::service,
                    [](std::string_view value) {
                      return std::ranges::all_of(split(value, ','),
                                                 [](auto port) { return parse_target_port(trim(port)).has_value(); });
                    },
                    "a list such as 5432,53/udp"},
    LabelDefinition{replace_label, LabelSite::service,
                    [](std::string_view value) { return value == "true" || value == "false"; }, "true or false", true},
};

// Letter case, and spaces at the ends, mean nothing in the values of our labels.
std::string normalize_value(std::string_view value) { return to_lower(trim(value)); }

std::string label_value(const Labels& labels, std::string_view key) {
  const auto found = labels.find(std::string{key});
  return found != labels.end() ? normalize_value(found->second) : "";
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

Result<> check_label(std::string_view key, std::string_view value, LabelSite site) {
  const auto distance = [key](const LabelDefinition& known) { return edit_distance(key.substr(0, 128), known.key); };
  const LabelDefinition& nearest = *std::ranges::min_element(known_labels, {}, distance);
  if (nearest.key != key) {
    return fail(ErrorKind::invalid, "unknown label {}; the nearest that Shoal knows is the {} label {}", key,
                nearest.site, nearest.key);
  }
  if (nearest.site != site && (!nearest.suits_all_named_objects || site == LabelSite::container)) {
    return fail(ErrorKind::invalid, "label {} means nothing on a {}; put it on the {}", key, site, nearest.site);
  }
  if (nearest.accepts(normalize_value(value))) return {};
  return fail(ErrorKind::invalid, "label {} cannot be \"{}\"; use {}", key, value, nearest.values);
}

}  // namespace

Result<> check_label_spelling(std::string_view key) {
  const std::string clean = to_lower(trim(key));
  if (clean == key || !clean.starts_with(prefix)) return {};
  return fail(ErrorKind::invalid, "label \"{}\" would be ignored; write it in lower case and without spaces, as {}",
              key, clean);
}

Result<> check_labels(const Labels& labels, LabelSite site) {
  // A service that is stored with such a label must still scale, so `check_label_effects` refuses only its new ones.
  const bool checks_spelling = site == LabelSite::network || site == LabelSite::blob;
  for (const auto& [key, value] : labels) {
    if (auto spelled = checks_spelling ? check_label_spelling(key) : Result<>{}; !spelled) return spelled;
    if (!key.starts_with(prefix)) continue;
    if (auto checked = check_label(key, value, site); !checked) return checked;
  }
  return {};
}

bool wants_to_replace(const Labels& labels) { return label_value(labels, replace_label) == "true"; }

bool wants_source_nat(const Labels& service_labels) {
  return label_value(service_labels, publish_source_label) == "node";
}

bool wants_early_discovery(const Labels& service_labels) {
  return label_value(service_labels, discovery_label) == "all";
}

bool wants_read_only_api(const Labels& service_labels) { return label_value(service_labels, api_label) == "read"; }

std::vector<PortConfig> declared_ports(const Labels& service_labels) {
  const std::string list = label_value(service_labels, ports_label);
  std::vector<PortConfig> declared;
  for (const std::string_view text : split(list, ',')) {
    if (const auto port = parse_target_port(trim(text))) declared.push_back(*port);
  }
  return declared;
}

std::optional<Duration> failover_delay(const Labels& service_labels, std::optional<Duration> otherwise) {
  const std::string value = label_value(service_labels, failover_label);
  return value.empty() ? otherwise : parse_duration(value);
}

Duration forwarding_period(const Labels& service_labels, Duration otherwise) {
  const std::string value = label_value(service_labels, forward_label);
  return value.empty() ? otherwise : parse_duration(value).value_or(0s);
}

}  // namespace shoal
