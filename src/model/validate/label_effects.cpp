#include "model/validate/label_effects.hpp"

#include <algorithm>

#include "model/labels/autoscale.hpp"
#include "model/labels/cron.hpp"
#include "model/labels/port_access.hpp"
#include "model/validate/api_mounts.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"

namespace shoal {
namespace {

std::string_view unmet_need_of_port_label(const PortLabel& label, const ServiceSpec& spec) {
  const auto is_named = [&label](const PortConfig& port) { return label.applies_to(port); };
  return std::ranges::any_of(endpoint_of(spec).ports, is_named) ? "" : "a port with that published number and protocol";
}

std::string_view unmet_need_of_scheduling_label(std::string_view key, const ServiceSpec& spec) {
  if (key == cron_label && !is_job(spec.mode)) return "the mode replicated-job or global-job";
  if ((key == cron_overlap_label || key == cron_time_zone_label) && !has_schedule(spec.labels))
    return "the label shoal.cron";
  if (const auto policy = key == autoscale_label ? autoscale_policy_of(spec.labels) : std::nullopt) {
    const CpuTarget target = cpu_target_of(*policy, spec.task);
    if (target.limit && target.cores >= *target.limit) return "a CPU target below the tasks' CPU limit";
  }
  const bool needs_replicas = key == autoscale_label || (key == rebalance_label && wants_rebalancing(spec.labels));
  return needs_replicas && !spec.mode.replicated ? "the mode replicated" : "";
}

// What the label needs and the spec lacks, or "".
std::string_view unmet_need(std::string_view key, const ServiceSpec& spec) {
  const std::vector<Mount>& mounts = spec.task.container.mounts;
  const EndpointSpec& endpoint = endpoint_of(spec);
  const bool has_networks = !networks_of(spec).empty();
  if (const auto label = PortLabel::parse(key)) return unmet_need_of_port_label(*label, spec);
  if (const std::string_view need = unmet_need_of_scheduling_label(key, spec); !need.empty()) return need;
  if (key == image_label && !is_image_id(spec.task.container.image)) return "an image that is given by its whole ID";
  if (key == failover_label) {
    if (spec.mode.global || spec.mode.global_job) return "tasks that can move, and a global service's cannot";
    if (std::ranges::none_of(mounts, is_lasting_volume) && std::ranges::none_of(mounts, is_lasting_bind))
      return "a writable named volume or bind mount";
  }
  if (key == forward_label && forwarding_period(spec.labels, 0s) > 0s &&
      (is_job(spec.mode) || endpoint.mode != ResolutionMode::vip || !has_networks))
    return "a service that is no job, has the endpoint mode vip and is on a network";
  if (key == publish_source_label && wants_source_nat(spec.labels) &&
      std::ranges::count(endpoint.ports, PublishMode::ingress, &PortConfig::mode) == 0)
    return "a port that is published in ingress mode";
  const bool needs_network = key == ports_label || (key == discovery_label && wants_early_discovery(spec.labels));
  return needs_network && !has_networks ? "a network" : "";
}

bool is_in(const Labels& labels, const Labels::value_type& label) {
  const auto found = labels.find(label.first);
  return found != labels.end() && found->second == label.second;
}

}  // namespace

Result<> check_label_effects(const ServiceSpec& spec, const ServiceSpec* current) {
  for (const auto& label : spec.task.container.labels) {
    if (current != nullptr && is_in(current->task.container.labels, label)) continue;
    if (auto spelled = check_label_spelling(label.first); !spelled) return spelled;
  }
  for (const auto& label : spec.labels) {
    if (current != nullptr && is_in(current->labels, label)) continue;
    if (auto spelled = check_label_spelling(label.first); !spelled) return spelled;
    const std::string_view need = unmet_need(label.first, spec);
    if (need.empty()) continue;
    const bool has_ports = PortLabel::parse(label.first) && !endpoint_of(spec).ports.empty();
    const PortConfig example = has_ports ? endpoint_of(spec).ports.front() : PortConfig{};
    return fail(ErrorKind::invalid, "label {} would have no effect, as it needs {}; {}", label.first, need,
                has_ports ? fmt::format("name a published port, such as {}/{}", PortLabel::naming(example, {}).number,
                                        example.protocol)
                          : "remove it");
  }
  return check_api_mounts(spec);
}

}  // namespace shoal
