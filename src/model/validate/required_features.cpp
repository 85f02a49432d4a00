#include "model/validate/required_features.hpp"

#include <algorithm>

#include "model/labels/autoscale.hpp"
#include "model/labels/cron.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"

namespace shoal {
namespace {

std::vector<Feature> leader_features_of_spec(const ServiceSpec& spec) {
  const std::vector<Mount>& mounts = spec.task.container.mounts;
  const bool has_only_binds =
      std::ranges::any_of(mounts, is_lasting_bind) && std::ranges::none_of(mounts, is_lasting_volume);
  std::vector<Feature> features;
  if (has_only_binds && spec.labels.contains(std::string{failover_label})) features.push_back(Feature::bind_failover);
  if (spec.labels.contains(std::string{discovery_label})) features.push_back(Feature::early_discovery);
  if (wants_read_only_api(spec.labels)) features.push_back(Feature::read_only_api);
  return features;
}

template <class... Commands>
bool is_any_command_of(const Command& command) {
  return (std::holds_alternative<Commands>(command) || ...);
}

bool has_volume_driver_options(const Mount& mount) {
  return is_named_volume(mount) && mount.volume && mount.volume->driver && !mount.volume->driver->options.empty();
}

}  // namespace

std::vector<Feature> leader_features(const Command& command) {
  if (std::holds_alternative<ReleaseVolumes>(command)) return {Feature::volume_release};
  if (std::holds_alternative<RollBackBlob>(command)) return {Feature::blob_rollback};
  if (is_any_command_of<CreateGrant, BeginVolumeMove, DeployStack, RollBackStack, RunJob, Rebalance>(command))
    return {Feature::store_format_5};
  if (const auto* create = std::get_if<CreateService>(&command)) return leader_features_of_spec(create->spec);
  // A rollback does not apply the spec that comes with it.
  const auto* update = std::get_if<UpdateService>(&command);
  if (update != nullptr && !update->rollback) return leader_features_of_spec(update->spec);
  return {};
}

std::vector<Feature> node_features(const TaskTemplate& task_template) {
  std::vector<Feature> features;
  if (std::ranges::any_of(task_template.spec.container.mounts, has_volume_driver_options))
    features.push_back(Feature::volume_options_check);
  if (wants_early_discovery(task_template.service_labels)) features.push_back(Feature::early_discovery);
  if (wants_read_only_api(task_template.service_labels)) features.push_back(Feature::read_only_api);
  if (host_options_of(task_template.service_labels) != HostOptions{}) features.push_back(Feature::host_options);
  if (!restricted_host_ports(task_template).empty()) features.push_back(Feature::restricted_ports);
  if (!local_image_of(task_template.service_labels, task_template.spec).empty())
    features.push_back(Feature::local_images);
  if (autoscale_policy_of(task_template.service_labels)) features.push_back(Feature::cpu_reports);
  return features;
}

bool needs_upgraded_managers(const Labels& service_labels) {
  constexpr std::array keys{after_label, autoscale_label,  cron_label,      devices_label,          gpus_label,
                            image_label, privileged_label, rebalance_label, security_options_label, shm_size_label};
  const auto is_set = [&](std::string_view key) { return service_labels.contains(std::string{key}); };
  return std::ranges::any_of(keys, is_set) || !PortRules{service_labels}.empty();
}

}  // namespace shoal
