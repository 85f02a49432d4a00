#include "model/validate/label_effects.hpp"

#include <algorithm>

#include "model/validate/api_mounts.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"

namespace shoal {
namespace {

// What the label needs and the spec lacks, or "".
std::string_view unmet_need(std::string_view key, const ServiceSpec& spec) {
  const std::vector<Mount>& mounts = spec.task.container.mounts;
  const EndpointSpec endpoint = endpoint_of(spec);
  const bool has_networks = !networks_of(spec).empty();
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
    if (const std::string_view need = unmet_need(label.first, spec); !need.empty())
      return fail(ErrorKind::invalid, "label {} would have no effect, as it needs {}; remove it", label.first, need);
  }
  return check_api_mounts(spec);
}

}  // namespace shoal
