#include "model/labels/autoscale.hpp"

#include <set>

#include "model/labels/label_text.hpp"
#include "model/validate/validate.hpp"

namespace shoal {
namespace {

constexpr Duration max_cooldown = 1h;
constexpr std::uint64_t max_cpu_percent = 10'000;

Result<> set_autoscale_option(AutoscalePolicy& policy, std::string_view name, std::string_view value) {
  if (name == "cooldown") {
    policy.cooldown = parse_duration(value).value_or(Duration::max());
    if (policy.cooldown <= max_cooldown) return {};
    return fail(ErrorKind::invalid, "cooldown takes a duration of up to an hour, such as 90s");
  }
  if (name != "min" && name != "max" && name != "cpu")
    return fail(ErrorKind::invalid, "\"{}\" is none of min, max, cpu and cooldown", name);
  if (name == "cpu" && value.ends_with('%')) value = trim(value.substr(0, value.size() - 1));
  const std::uint64_t limit = name == "cpu" ? max_cpu_percent : max_replicas;
  const std::uint64_t number = parse_integer<std::uint64_t>(value).value_or(0);
  if (number == 0 || number > limit)
    return fail(ErrorKind::invalid, "{} takes a whole number from 1 to {}", name, limit);
  if (name == "min") policy.min = number;
  if (name == "max") policy.max = number;
  if (name == "cpu") policy.cpu_percent = number;
  return {};
}

}  // namespace

Result<AutoscalePolicy> AutoscalePolicy::parse(std::string_view text) {
  AutoscalePolicy policy;
  const std::string lower = to_lower(text);
  std::set<std::string_view> given;
  for (const std::string_view item : split(lower, ',')) {
    if (trim(item).empty()) continue;
    const auto [name, value] = cut(item, '=');
    if (!given.insert(trim(name)).second) return fail(ErrorKind::invalid, "it has {} twice", trim(name));
    if (const auto set = set_autoscale_option(policy, trim(name), trim(value.value_or(""))); !set)
      return propagate(set);
  }
  if (policy.max == 0 || policy.cpu_percent == 0) return fail(ErrorKind::invalid, "it needs both max and cpu");
  if (policy.min > policy.max) return fail(ErrorKind::invalid, "min is more than max");
  return policy;
}

std::optional<AutoscalePolicy> autoscale_policy_of(const Labels& service_labels) {
  const std::string_view text = label_text(service_labels, autoscale_label);
  if (text.empty()) return std::nullopt;
  const auto policy = AutoscalePolicy::parse(text);
  return policy ? std::optional{*policy} : std::nullopt;
}

CpuTarget cpu_target_of(const AutoscalePolicy& policy, const TaskSpec& task) {
  constexpr double nano_cpus_per_core = 1e9;
  const ResourceRequirements resources = task.resources.value_or(ResourceRequirements{});
  const double reserved =
      static_cast<double>(resources.reservations.value_or(Resources{}).nano_cpus) / nano_cpus_per_core;
  const double limit = static_cast<double>(resources.limits.value_or(ResourceLimits{}).nano_cpus) / nano_cpus_per_core;
  double basis = limit > 0 ? limit : 1;
  if (reserved > 0) basis = reserved;
  return {basis * static_cast<double>(policy.cpu_percent) / 100, limit > 0 ? std::optional{limit} : std::nullopt};
}

}  // namespace shoal
