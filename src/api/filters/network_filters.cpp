#include "api/filters/network_filters.hpp"

#include "api/request.hpp"

namespace shoal::api {
namespace {

// Every value of a filter is tried on every network.
constexpr std::size_t max_patterns = 4096;
constexpr std::ptrdiff_t max_regular_expressions = 16;

Result<std::vector<Pattern>> compile_all(const Filters::Values& sources) {
  if (sources.size() > max_patterns ||
      std::ranges::count_if(sources, std::not_fn(is_literal_pattern)) > max_regular_expressions) {
    return fail(ErrorKind::invalid,
                "invalid filter: it can have at most {} names or IDs, of which {} may be regular expressions; ask for "
                "fewer at a time",
                max_patterns, max_regular_expressions);
  }
  std::vector<Pattern> patterns;
  for (const std::string& source : sources) {
    auto pattern = compile_pattern(source);
    if (!pattern) return propagate(pattern);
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
  constexpr Duration max_part = 24h * 365 * 50;
  Duration age{};
  for (const auto& [letter, unit] : units) {
    const auto [digits, rest] = cut(text, letter);
    if (!rest) continue;
    const auto count = parse_integer<std::uint32_t>(digits);
    if (!count) return std::nullopt;
    age += std::min<std::int64_t>(*count, max_part / unit) * unit;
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

bool has_attached_containers(const NetworkId& network, const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.network_index().leases_on(network),
                             [&](const LeaseId& id) { return is_active(*snapshot.find(id)); });
}

bool is_in_use(const Network& network, const Snapshot& snapshot) {
  if (has_attached_containers(network.id, snapshot)) return true;
  return network.spec.ingress ||
         std::ranges::any_of(snapshot.network_index().services_on(network.id), [&](const ServiceId& id) {
           const auto& attachments = networks_of(snapshot.find(id)->spec);
           return std::ranges::find(attachments, network.id, &NetworkAttachment::target) != attachments.end();
         });
}

Result<NetworkFilter> NetworkFilter::parse(std::string_view text) {
  auto filters = Filters::parse(text, {"name", "id", "driver", "scope", "label", "type", "dangling"});
  if (!filters) return propagate(filters);
  if (const auto known = filters->check_values("type", {"builtin", "custom"}); !known) return propagate(known);
  if (const auto known = filters->check_values("dangling", {"true", "false", "1", "0"}); !known)
    return propagate(known);
  auto names = compile_all(filters->values("name"));
  if (!names) return propagate(names);
  auto ids = compile_all(filters->values("id"));
  if (!ids) return propagate(ids);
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
         matches_any(ids_, to_string(network.id));
}

bool NetworkFilter::selects_stack() const {
  return std::ranges::any_of(filters_.values("label"),
                             [](const std::string& label) { return label.starts_with("com.docker.stack.namespace="); });
}

Result<PruneFilter> PruneFilter::parse(std::string_view text, Timestamp now) {
  auto filters = Filters::parse(text, {"label", "label!", "until"});
  if (!filters) return propagate(filters);
  PruneFilter filter;
  for (const std::string& value : filters->values("until")) {
    if (filter.until_) return fail(ErrorKind::invalid, "more than one until filter specified");
    const auto until = parse_until(value, now);
    if (!until) return propagate(until);
    filter.until_ = *until;
  }
  filter.filters_ = std::move(*filters);
  return filter;
}

bool PruneFilter::allows(const Labels& labels, Timestamp created) const {
  const bool spared = filters_.has("label!") && filters_.allows_labels("label!", labels);
  return !spared && filters_.allows_labels("label", labels) && (!until_ || created <= *until_);
}

}  // namespace shoal::api
