#include "model/labels/port_access.hpp"

#include <algorithm>
#include <set>

#include "base/codec.hpp"
#include "base/text.hpp"

namespace shoal {
namespace {

constexpr std::string_view port_label_prefix = "shoal.publish.";
constexpr std::size_t max_ranges_in_rule = 1024;

bool is_empty_or_overlaps(const std::vector<IpRange>& ranges, const IpRange& other) {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const IpRange& range) { return range.overlaps(other); });
}

// A rule for one whole address family, such as 0.0.0.0, keeps nobody out.
bool is_private_rule(const std::vector<IpRange>* ranges) {
  return ranges != nullptr && !ranges->empty() && std::ranges::count(*ranges, 0, &IpRange::prefix) == 0;
}

// The ports of a spec that one rule keeps private, for finding the counterparts of another spec's ports.
class PrivatePorts {
 public:
  PrivatePorts(const ServiceSpec& spec, PortRule rule) : rules_(spec.labels) {
    for (const PortConfig& port : endpoint_of(spec).ports) {
      const std::vector<IpRange>* ranges = rules_.find(port, rule);
      if (!is_private_rule(ranges)) ranges = nullptr;
      if (port.published != 0) by_number_[{port.protocol, port.published}] = ranges;
      // A target that is public through any port stays so.
      if (const auto [entry, is_new] = by_target_.try_emplace({port.protocol, port.target}, ranges); ranges == nullptr)
        entry->second = nullptr;
    }
  }

  // The ranges of the port with the same published number, or else of the ports with the same target. Null if public.
  const std::vector<IpRange>* find(const PortConfig& port) const {
    if (const auto same = by_number_.find({port.protocol, port.published}); same != by_number_.end())
      return same->second;
    const auto renumbered = by_target_.find({port.protocol, port.target});
    return renumbered != by_target_.end() ? renumbered->second : nullptr;
  }

 private:
  const PortRules rules_;
  std::map<std::pair<Protocol, std::uint16_t>, const std::vector<IpRange>*> by_number_;
  std::map<std::pair<Protocol, std::uint16_t>, const std::vector<IpRange>*> by_target_;
};

// The labels that `spec` lacks for its ports to be as private as those of `current`.
std::map<PortLabel, std::vector<IpRange>> lifted_restrictions(const ServiceSpec& spec, const ServiceSpec& current) {
  std::map<PortLabel, std::vector<IpRange>> lifted;
  const PortRules rules{spec.labels};
  for (const PortRule rule : {PortRule::address, PortRule::allow}) {
    const PrivatePorts before{current, rule};
    for (const PortConfig& port : endpoint_of(spec).ports) {
      const std::vector<IpRange>* ranges = rules.find(port, rule) == nullptr ? before.find(port) : nullptr;
      if (ranges != nullptr) lifted.emplace(PortLabel::naming(port, rule), *ranges);
    }
  }
  return lifted;
}

// A new public port beside a label whose own port has gone is most likely that port, under other numbers.
Result<> check_no_label_is_left_behind(const ServiceSpec& spec, const ServiceSpec& current) {
  const auto numbers_of = [](const ServiceSpec& one) {
    std::set<std::uint16_t> numbers;
    for (const PortConfig& port : endpoint_of(one).ports) numbers.insert(PortLabel::naming(port, {}).number);
    return numbers;
  };
  std::set<std::uint16_t> unlabelled = numbers_of(spec);
  std::optional<PortLabel> left_behind;
  for (const std::set<std::uint16_t> published = unlabelled; const auto& [key, value] : spec.labels) {
    const auto label = PortLabel::parse(key);
    if (label && !published.contains(label->number)) left_behind = label;
    if (label) unlabelled.erase(label->number);
  }
  for (const std::uint16_t number : numbers_of(current)) unlabelled.erase(number);
  if (!left_behind || unlabelled.empty()) return {};
  return fail(ErrorKind::invalid,
              "label {0} names no port any more, and the new port {1} would be public; give that port the label {2}, "
              "or remove the old label",
              *left_behind, *unlabelled.begin(), PortLabel{*unlabelled.begin(), std::nullopt, left_behind->rule});
}

}  // namespace

bool PortAccess::listens_on(const IpRange& address) const { return is_empty_or_overlaps(addresses, address); }

bool PortAccess::admits(const IpRange& client) const { return is_empty_or_overlaps(clients, client); }

bool PortAccess::shares_address_with(const PortAccess& other) const {
  return addresses.empty() || std::ranges::any_of(addresses, [&](const IpRange& own) { return other.listens_on(own); });
}

std::optional<PortLabel> PortLabel::parse(std::string_view key) {
  if (!key.starts_with(port_label_prefix)) return std::nullopt;
  const auto [port_text, rule_name] = cut(key.substr(port_label_prefix.size()), '.');
  const auto port = parse_target_port(port_text);
  const auto rule = parse_enum<PortRule>(rule_name.value_or(""));
  if (!port || !rule) return std::nullopt;
  const PortLabel label{port->target, port_text.contains('/') ? std::optional{port->protocol} : std::nullopt, *rule};
  return to_string(label) == key ? std::optional{label} : std::nullopt;
}

PortLabel PortLabel::naming(const PortConfig& port, PortRule rule) {
  return {port.published != 0 ? port.published : port.target, std::nullopt, rule};
}

bool PortLabel::applies_to(const PortConfig& port) const {
  return number == naming(port, rule).number && protocol.value_or(port.protocol) == port.protocol;
}

std::string to_string(const PortLabel& label) {
  return fmt::format("{}{}{}.{}", port_label_prefix, label.number,
                     label.protocol ? fmt::format("/{}", *label.protocol) : "", label.rule);
}

Result<std::vector<IpRange>> parse_port_rule(std::string_view value) {
  std::vector<IpRange> ranges;
  if (equal_ignoring_case(trim(value), "all")) return ranges;
  const auto items = list_items(value);
  if (items.empty() || items.size() > max_ranges_in_rule)
    return fail(ErrorKind::invalid, "it takes from 1 to {} addresses or ranges", max_ranges_in_rule);
  for (const std::string_view item : items) {
    auto range = IpRange::parse(item);
    if (!range) return propagate(range);
    // As in `docker run -p`, 0.0.0.0 and :: stand for all addresses of their family.
    if (range->is_one_address() && range->bytes == IpRange{}.bytes) range->prefix = 0;
    ranges.push_back(*range);
  }
  std::ranges::sort(ranges);
  return ranges;
}

PortRules::PortRules(const Labels& service_labels) {
  for (auto at = service_labels.lower_bound(std::string{port_label_prefix});
       at != service_labels.end() && at->first.starts_with(port_label_prefix); ++at) {
    const auto label = PortLabel::parse(at->first);
    if (!label) continue;
    if (auto ranges = parse_port_rule(at->second)) rules_.emplace(*label, std::move(*ranges));
  }
}

const std::vector<IpRange>* PortRules::find(const PortConfig& port, PortRule rule) const {
  const PortLabel general = PortLabel::naming(port, rule);
  auto found = rules_.find({general.number, port.protocol, rule});
  if (found == rules_.end()) found = rules_.find(general);
  return found != rules_.end() ? &found->second : nullptr;
}

PortAccess PortRules::access_to(const PortConfig& port) const {
  PortAccess access;
  if (const auto* addresses = find(port, PortRule::address)) access.addresses = *addresses;
  if (const auto* clients = find(port, PortRule::allow)) access.clients = *clients;
  return access;
}

std::vector<RestrictedPort> restricted_ports(const Labels& service_labels, const EndpointSpec& endpoint,
                                             PublishMode mode, const std::vector<PortConfig>& numbered) {
  std::vector<RestrictedPort> restricted;
  const PortRules rules{service_labels};
  if (rules.empty()) return restricted;
  auto next = numbered.begin();
  for (const PortConfig& asked : endpoint.ports) {
    if (asked.mode != mode) continue;
    next = std::ranges::find(next, numbered.end(), mode, &PortConfig::mode);
    if (next == numbered.end()) break;
    if (PortAccess access = rules.access_to(asked); access.is_restricted())
      restricted.push_back({*next, std::move(access)});
    ++next;
  }
  return restricted;
}

Result<> check_ports_stay_private(const ServiceSpec& spec, const ServiceSpec& current) {
  if (PortRules{current.labels}.empty()) return {};
  if (const auto lifted = lifted_restrictions(spec, current); !lifted.empty()) {
    const auto& [label, ranges] = *lifted.begin();
    return fail(ErrorKind::invalid,
                "{0} has a private port, and this would make port {1} public; use `shoal deploy`, or give the service "
                "the label {2}, with a value such as {3} to keep it private, or with all to make it public",
                current.name, label.number, label, ranges.front());
  }
  return check_no_label_is_left_behind(spec, current);
}

void keep_ports_private(ServiceSpec& spec, const ServiceSpec& current) {
  for (const auto& [label, ranges] : lifted_restrictions(spec, current)) {
    std::vector<std::string> texts;
    std::ranges::transform(ranges, std::back_inserter(texts), [](const IpRange& range) { return to_string(range); });
    spec.labels[to_string(label)] = join(texts, ",");
  }
}

Fields<PortAccess> PortAccess::fields() {
  return {field<&PortAccess::addresses>("Addresses"), field<&PortAccess::clients>("Clients")};
}

Fields<RestrictedPort> RestrictedPort::fields() {
  return {field<&RestrictedPort::port>("Port"), field<&RestrictedPort::access>("Access")};
}

}  // namespace shoal
