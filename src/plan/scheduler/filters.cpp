#include "plan/scheduler/filters.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/validate/required_features.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/scheduler/generic_resources.hpp"

namespace shoal::plan {
namespace {

std::string describe(FilterReason filter_reason, std::size_t count) {
  const std::string nodes = fmt::format("{} node{}", count, count == 1 ? "" : "s");
  switch (filter_reason) {
    case FilterReason::unavailable: return nodes + " not available for new tasks";
    case FilterReason::resources: return "insufficient resources on " + nodes;
    case FilterReason::plugin: return "missing plugin on " + nodes;
    case FilterReason::feature: return "Shoal is too old for this service on " + nodes;
    case FilterReason::constraints: return "scheduling constraints not satisfied on " + nodes;
    case FilterReason::platform: return "unsupported platform on " + nodes;
    case FilterReason::gpu: return "too few free GPUs on " + nodes;
    case FilterReason::device: return "missing device on " + nodes;
    case FilterReason::host_port: return "host-mode port already in use on " + nodes;
    case FilterReason::max_replicas: return "max replicas per node limit exceed";
  }
  std::unreachable();
}

std::vector<EnginePlugin> plugins_of(const Snapshot& snapshot, const TaskSpec& spec) {
  std::vector<EnginePlugin> plugins;
  for (const Mount& mount : spec.container.mounts) {
    if (mount.type != MountType::volume || !mount.volume || !mount.volume->driver) continue;
    const std::string& name = mount.volume->driver->name;
    if (!name.empty() && name != "local") plugins.push_back({"Volume", name});
  }
  for (const NetworkAttachment& attachment : spec.networks) {
    const Network* network = snapshot.find(attachment.target);
    if (network != nullptr && !is_overlay(*network) && !network->predefined)
      plugins.push_back({"Network", network->spec.driver});
  }
  if (spec.log_driver && !spec.log_driver->name.empty() && spec.log_driver->name != "none") {
    plugins.push_back({"Log", spec.log_driver->name});
  }
  return plugins;
}

}  // namespace

std::string describe_filter_reasons(const std::map<FilterReason, std::size_t>& counts) {
  if (counts.empty()) return "no suitable node";
  std::multimap<std::size_t, std::string, std::greater<>> by_count;
  for (const auto& [filter_reason, count] : counts) by_count.emplace(count, describe(filter_reason, count));
  std::vector<std::string_view> reasons;
  reasons.reserve(by_count.size());
  for (const auto& [count, reason] : by_count) reasons.push_back(reason);
  return fmt::format("no suitable node ({})", join(reasons, "; "));
}

bool has_older_manager(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.all<Node>(), [](const auto& entry) {
    return entry.second->manager_address && !has_feature(entry.second->release, Feature::prepared_successors);
  });
}

NodeFilter::NodeFilter(const Snapshot& snapshot, const TaskTemplate& task_template)
    : NodeFilter(snapshot, task_template, node_features(task_template)) {}

NodeFilter::NodeFilter(const Snapshot& snapshot, const TaskTemplate& task_template, std::vector<Feature> features)
    : task_template_(task_template),
      selector_(task_template.spec.placement),
      host_options_(host_options_of(task_template.service_labels)),
      plugins_(plugins_of(snapshot, task_template.spec)),
      features_(std::move(features)) {
  if (task_template.spec.resources) reservations_ = task_template.spec.resources->reservations.value_or(Resources{});
  const auto needs_number = [](const PortConfig& port) {
    return port.mode == PublishMode::host && port.published == 0;
  };
  if (std::ranges::any_of(task_template.endpoint.ports, needs_number)) ingress_ports_ = ingress_ports(snapshot);
  waits_for_host_ports_ = std::ranges::count(task_template.endpoint.ports, PublishMode::host, &PortConfig::mode) > 0 &&
                          has_older_manager(snapshot);
}

std::optional<FilterReason> NodeFilter::reason_against(const Node& node, const NodeLoad& load) const {
  if (node.status.state != NodeState::ready || node.spec.availability != Availability::active)
    return FilterReason::unavailable;
  if (host_options_.gpus && !generic_share({}, host_options_.gpus, node, load)) return FilterReason::gpu;
  if (!has_resources(node, load)) return FilterReason::resources;
  if (!has_plugins(node)) return FilterReason::plugin;
  if (lacks_required_feature(node)) return FilterReason::feature;
  if (!selector_.meets_constraints(node)) return FilterReason::constraints;
  if (!selector_.supports_platform(node)) return FilterReason::platform;
  if (!has_devices(node)) return FilterReason::device;
  if (!choose_host_ports(task_template_.endpoint.ports, load, ingress_ports_)) return FilterReason::host_port;
  const std::uint64_t limit = task_template_.spec.placement ? task_template_.spec.placement->max_replicas : 0;
  if (limit > 0 && std::cmp_greater_equal(load.replicas_of(task_template_.service), limit))
    return FilterReason::max_replicas;
  return std::nullopt;
}

bool NodeFilter::fits_only_without(const Task& other, const Node& node, const NodeLoad& load) const {
  if (other.node != node.id || !reason_against(node, load)) return false;
  if (waits_for_host_ports_ && is_live(other) &&
      !choose_host_ports(task_template_.endpoint.ports, load, ingress_ports_))
    return false;
  NodeLoad rest = load.as_seen_by({task_template_.service});
  rest.subtract(other);
  return !reason_against(node, rest);
}

bool NodeFilter::fits_only_once_stopped(const Snapshot& snapshot, const Node& node, const NodeLoad& load) const {
  if (load.stopping.empty() || !reason_against(node, load)) return false;
  NodeLoad rest = load.as_seen_by({task_template_.service});
  for (const TaskId& id : load.stopping) rest.subtract(*snapshot.find(id));
  return !reason_against(node, rest);
}

bool NodeFilter::lacks_preferred_feature(const Node& node) const {
  return std::ranges::any_of(features_, [&](Feature feature) { return !has_feature(node.release, feature); });
}

bool NodeFilter::lacks_required_feature(const Node& node) const {
  return std::ranges::any_of(
      features_, [&](Feature feature) { return is_required(feature) && !has_feature(node.release, feature); });
}

void NodeFilter::reserve(Task& task, const Node& node, const NodeLoad& load) const {
  task.reserved_nano_cpus = reservations_.nano_cpus;
  task.reserved_memory_bytes = reservations_.memory_bytes;
  task.generic_resources = *generic_share(reservations_, host_options_.gpus, node, load);
  task.host_ports = *choose_host_ports(task_template_.endpoint.ports, load, ingress_ports_);
}

bool NodeFilter::has_resources(const Node& node, const NodeLoad& load) const {
  const Resources& offered = node.description.resources;
  return fits(reservations_.nano_cpus, offered.nano_cpus, load.nano_cpus) &&
         fits(reservations_.memory_bytes, offered.memory_bytes, load.memory_bytes) &&
         generic_share(reservations_, host_options_.gpus, node, load);
}

bool NodeFilter::has_devices(const Node& node) const {
  return std::ranges::all_of(host_options_.devices, [&node](const Device& device) {
    const auto reported = node.devices.find(device.host_path);
    return reported != node.devices.end() && reported->second;
  });
}

bool NodeFilter::has_plugins(const Node& node) const {
  return std::ranges::all_of(plugins_, [&](const EnginePlugin& needed) {
    return std::ranges::any_of(node.description.engine.plugins, [&](const EnginePlugin& plugin) {
      return plugin.type == needed.type && (plugin.name == needed.name || plugin.name == needed.name + ":latest");
    });
  });
}

}  // namespace shoal::plan
