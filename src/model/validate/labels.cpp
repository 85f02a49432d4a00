#include "model/validate/labels.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "model/labels/autoscale.hpp"
#include "model/labels/cron.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/label_text.hpp"
#include "model/labels/port_access.hpp"

namespace shoal {
namespace {

constexpr std::string_view prefix = "shoal.";

// Fails with the reason, which may be empty.
using ValueCheck = Result<> (*)(std::string_view value);

Result<> accept_if(bool is_valid) { return is_valid ? Result<>{} : fail(ErrorKind::invalid, ""); }

Result<> is_any_word_of(std::string_view value, std::initializer_list<std::string_view> choices) {
  return accept_if(std::ranges::count(choices, to_lower(value)) > 0);
}

Result<> is_duration_or(std::string_view value, std::string_view word) {
  return accept_if(equal_ignoring_case(value, word) || parse_duration(to_lower(value)));
}

Result<> is_boolean(std::string_view value) { return is_any_word_of(value, {"true", "false"}); }

Result<> is_port_list(std::string_view value) {
  const std::string list = to_lower(value);
  return accept_if(
      std::ranges::all_of(split(list, ','), [](auto port) { return parse_target_port(port).has_value(); }));
}

template <auto Parse>
Result<> parses(std::string_view value) {
  const auto parsed = Parse(value);
  return parsed ? Result<>{} : propagate(parsed);
}

// All are labels of a service.
struct LabelDefinition {
  std::string_view key;
  ValueCheck check;
  std::string_view values;
  bool suits_all_named_objects = false;  // Also valid on networks, secrets and configs.
};

constexpr std::string_view port_rule_values = "a list such as 127.0.0.1,10.0.0.0/8,::1, or all";

constexpr LabelDefinition known_labels[] = {
    {after_label, parses<parse_dependencies>, "a list of services and jobs, such as db,migrate"},
    {api_label, [](std::string_view value) { return is_any_word_of(value, {"read"}); }, "read"},
    {autoscale_label, parses<AutoscalePolicy::parse>, "a list such as min=2,max=10,cpu=70%"},
    {cron_label, parses<CronExpression::parse>, "minute, hour, day, month and weekday, such as \"30 2 * * mon-fri\""},
    {cron_overlap_label,
     [](std::string_view value) { return accept_if(parse_enum<Overlap>(to_lower(value)).has_value()); },
     "skip, queue or replace"},
    {cron_time_zone_label, [](std::string_view value) { return accept_if(is_time_zone_name(value)); },
     "a name such as Europe/Berlin"},
    {devices_label, parses<parse_devices>, "a list such as /dev/fuse,/dev/ttyUSB0:/dev/modem:rw"},
    {discovery_label, [](std::string_view value) { return is_any_word_of(value, {"healthy", "all"}); },
     "healthy or all"},
    {failover_label, [](std::string_view value) { return is_duration_or(value, "never"); },
     "a duration such as 90s or 10m, or never"},
    {forward_label, [](std::string_view value) { return is_duration_or(value, "off"); },
     "a duration such as 90s or 10m, or off"},
    {gpus_label, parses<parse_gpu_request>, "all, a number, or a list such as device=0,1"},
    {image_label, [](std::string_view value) { return is_any_word_of(value, {"local"}); }, "local"},
    {ports_label, is_port_list, "a list such as 5432,53/udp"},
    {privileged_label, is_boolean, "true or false"},
    {"shoal.publish.PORT.address", parses<parse_port_rule>, port_rule_values},
    {"shoal.publish.PORT.allow", parses<parse_port_rule>, port_rule_values},
    {publish_source_label, [](std::string_view value) { return is_any_word_of(value, {"client", "node"}); },
     "client or node"},
    {rebalance_label, is_boolean, "true or false"},
    {replace_label, is_boolean, "true or false", true},
    {security_options_label, parses<parse_security_options>, "a list such as no-new-privileges,apparmor=unconfined"},
    {shm_size_label, parses<parse_byte_size>, "a size such as 256m or 1g"},
};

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
  const auto port_label = PortLabel::parse(key);
  const std::string general = port_label ? fmt::format("shoal.publish.PORT.{}", port_label->rule) : std::string{key};
  const auto distance = [&](const LabelDefinition& known) { return edit_distance(general.substr(0, 128), known.key); };
  const LabelDefinition& nearest = *std::ranges::min_element(known_labels, {}, distance);
  if (nearest.key != general || key.contains("PORT")) {
    return fail(ErrorKind::invalid, "unknown label {}; the nearest that Shoal knows is the service label {}{}", key,
                nearest.key, nearest.key.contains("PORT") ? ", with a PORT such as 8080 or 53/udp" : "");
  }
  if (site != LabelSite::service && (!nearest.suits_all_named_objects || site == LabelSite::container))
    return fail(ErrorKind::invalid, "label {} means nothing on a {}; put it on the service", key, site);
  const auto checked = nearest.check(trim(value));
  if (checked) return {};
  const std::string& reason = checked.error().message;
  return fail(ErrorKind::invalid, "label {} cannot be \"{}\"{}; use {}", key, value,
              reason.empty() ? "" : ": " + reason, nearest.values);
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

bool wants_rebalancing(const Labels& service_labels) { return label_value(service_labels, rebalance_label) == "true"; }

bool is_image_id(std::string_view image) {
  constexpr std::string_view algorithm = "sha256:";
  constexpr std::size_t digits = 64;
  return image.starts_with(algorithm) && image.size() == algorithm.size() + digits &&
         image.find_first_not_of("0123456789abcdef", algorithm.size()) == std::string_view::npos;
}

std::string local_image_of(const Labels& service_labels, const TaskSpec& task) {
  const std::string& image = task.container.image;
  return is_image_id(image) && label_value(service_labels, image_label) == "local" ? image : "";
}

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
