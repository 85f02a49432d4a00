#include <set>

#include "model/state/node_load.hpp"
#include "model/validate/constraint.hpp"
#include "model/validate/labels.hpp"
#include "model/validate/name.hpp"
#include "model/validate/validate.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_networks = 64;
constexpr std::size_t max_constraints = 256;
constexpr std::size_t max_preferences = 16;
constexpr std::size_t max_generic_requests = 100'000;
constexpr std::int64_t max_generic_units = 1'000'000'000'000;
constexpr std::int64_t min_memory_bytes = std::int64_t{4} << 20;
constexpr std::int64_t min_nano_cpus = 1'000'000;

Result<> first_error(std::initializer_list<Result<>> results) {
  for (const Result<>& result : results) {
    if (!result) return result;
  }
  return {};
}

Result<> check_limit(std::uint64_t count, std::uint64_t limit, std::string_view what) {
  if (count <= limit) return {};
  return fail(ErrorKind::invalid, "a service can have at most {} {}, not {}", limit, what, count);
}

Result<> check_not_negative(std::optional<Duration> duration, std::string_view what) {
  if (duration.value_or(0s) >= 0s) return {};
  return fail(ErrorKind::invalid, "{} cannot be negative", what);
}

Result<> check_mode(const ServiceSpec& spec) {
  const auto& [replicated, global, job, global_job] = spec.mode;
  if (int{replicated.has_value()} + int{global.has_value()} + int{job.has_value()} + int{global_job.has_value()} != 1) {
    return fail(ErrorKind::invalid, "must specify only one service mode");
  }
  if (is_job(spec.mode) && spec.update) {
    return fail(ErrorKind::invalid, "Jobs may not have an update config; remove it");
  }
  if (replicated) return check_limit(replicated->replicas, max_replicas, "replicas");
  if (!job) return {};
  return first_error({check_limit(job->max_concurrent.value_or(0), max_replicas, "concurrent tasks"),
                      check_limit(job->total_completions.value_or(0), max_replicas, "completions")});
}

Result<> check_amounts(std::int64_t nano_cpus, std::int64_t memory_bytes) {
  if (nano_cpus != 0 && nano_cpus < min_nano_cpus) {
    return fail(ErrorKind::invalid, "invalid cpu value {:g}: Must be at least 0.001",
                static_cast<double>(nano_cpus) / 1e9);
  }
  if (memory_bytes != 0 && memory_bytes < min_memory_bytes) {
    return fail(ErrorKind::invalid, "invalid memory value {}: Must be at least 4MiB", memory_bytes);
  }
  return {};
}

Result<> check_generic(const std::vector<GenericResource>& resources) {
  for (const auto& [named, discrete] : resources) {
    if (named.has_value() != discrete.has_value() &&
        (named || (discrete->value >= 0 && discrete->value <= max_generic_units)))
      continue;
    return fail(ErrorKind::invalid,
                "invalid generic resource request; ask for a number of units, such as gpu=2, or for one by its name");
  }
  return check_limit(resources.size(), max_generic_requests, "generic resource requests");
}

Result<> check_resources(const ResourceRequirements& resources) {
  const ResourceLimits limits = resources.limits.value_or(ResourceLimits{});
  const Resources reserved = resources.reservations.value_or(Resources{});
  if (resources.swap_bytes.value_or(0) < -1 || (resources.swap_bytes && limits.memory_bytes == 0)) {
    return fail(ErrorKind::invalid, "memory swap must be -1 or more, and needs a memory limit");
  }
  if (const std::int64_t swappiness = resources.memory_swappiness.value_or(0); swappiness < -1 || swappiness > 100) {
    return fail(ErrorKind::invalid, "invalid memory swappiness {}: Must be between 0 and 100, or -1", swappiness);
  }
  return first_error({check_amounts(limits.nano_cpus, limits.memory_bytes),
                      check_amounts(reserved.nano_cpus, reserved.memory_bytes), check_generic(reserved.generic)});
}

Result<> check_restart(const RestartPolicy& policy) {
  return first_error({check_not_negative(policy.delay, "TaskSpec: restart-delay"),
                      check_not_negative(policy.window, "TaskSpec: restart-window")});
}

Result<> check_update(const UpdateConfig& config) {
  if (config.max_failure_ratio < 0 || config.max_failure_ratio > 1) {
    return fail(ErrorKind::invalid, "TaskSpec: update-maxfailureratio cannot be less than 0 or bigger than 1");
  }
  return first_error({check_not_negative(config.delay, "TaskSpec: update-delay"),
                      check_not_negative(config.monitor, "TaskSpec: update-monitor")});
}

Result<> check_placement(const Placement& placement) {
  for (const std::string& text : placement.constraints) {
    if (const auto constraint = Constraint::parse(text); !constraint) return propagate(constraint);
  }
  return first_error({check_limit(placement.constraints.size(), max_constraints, "constraints"),
                      check_limit(placement.preferences.size(), max_preferences, "placement preferences")});
}

Result<> check_endpoint(const EndpointSpec& endpoint) {
  std::set<PortKey> published;
  for (const PortConfig& port : endpoint.ports) {
    if (port.protocol == Protocol::sctp) {
      return fail(ErrorKind::unsupported, "SCTP ports are not supported; attach the service to the host network");
    }
    if (port.target == 0) return fail(ErrorKind::invalid, "EndpointSpec: a port needs a target from 1 to 65535");
    if (endpoint.mode == ResolutionMode::dnsrr && port.mode == PublishMode::ingress) {
      return fail(ErrorKind::invalid,
                  "EndpointSpec: port published with ingress mode can't be used with dnsrr mode; publish it with "
                  "mode=host, or use the endpoint mode vip");
    }
    if (port.published != 0 && !published.insert(key_of(port)).second) {
      return fail(ErrorKind::invalid, "EndpointSpec: duplicate published ports provided; publish {}/{} once",
                  port.published, port.protocol);
    }
  }
  return {};
}

Result<> check_mounts(const std::vector<Mount>& mounts) {
  std::set<std::string_view> targets;
  for (const Mount& mount : mounts) {
    if (mount.type == MountType::cluster) {
      return fail(ErrorKind::unsupported, "cluster (CSI) volumes are not supported; use a volume plugin for {}",
                  mount.target);
    }
    if (!targets.insert(mount.target).second) {
      return fail(ErrorKind::invalid, "ContainerSpec: duplicate mount point: {}", mount.target);
    }
  }
  return {};
}

Result<> check_health(const Healthcheck& health) {
  for (const auto& [name, duration] :
       {std::pair{"Interval", health.interval}, std::pair{"Timeout", health.timeout},
        std::pair{"StartPeriod", health.start_period}, std::pair{"StartInterval", health.start_interval}}) {
    if (duration != 0s && duration < 1ms) {
      return fail(ErrorKind::invalid, "ContainerSpec: {} in HealthConfig cannot be less than 1ms", name);
    }
  }
  if (health.retries < 0) return fail(ErrorKind::invalid, "ContainerSpec: Retries in HealthConfig cannot be negative");
  return {};
}

bool is_runtime(const SecretReference& /*reference*/) { return false; }
bool is_runtime(const ConfigReference& reference) { return reference.runtime.has_value(); }

template <class Reference>
Result<> check_references(const std::vector<Reference>& references, BlobKind kind) {
  std::map<std::string_view, std::string_view> owners;
  for (const Reference& reference : references) {
    if (reference.id.empty() || reference.name.empty()) {
      return fail(ErrorKind::invalid, "malformed {} reference; give both its ID and its name", kind);
    }
    if (reference.file.has_value() == is_runtime(reference)) {
      return fail(ErrorKind::invalid, "malformed {} reference, no target provided; give exactly one", kind);
    }
    if (!reference.file) continue;
    const std::string& target = reference.file->name;
    if (target.empty())
      return fail(ErrorKind::invalid, "malformed file {} reference, invalid target file name provided", kind);
    if (const auto [owner, is_new] = owners.emplace(target, reference.name); !is_new) {
      return fail(ErrorKind::invalid, "{} references '{}' and '{}' have a conflicting target: '{}'", kind,
                  owner->second, reference.name, target);
    }
  }
  return {};
}

Result<> check_credentials(const ContainerSpec& container) {
  if (!container.privileges || !container.privileges->credential_spec) return {};
  const auto& [config, file, registry] = *container.privileges->credential_spec;
  if (int{!config.empty()} + int{!file.empty()} + int{!registry.empty()} > 1) {
    return fail(ErrorKind::invalid, "invalid CredentialSpec: give only one of Config, File and Registry");
  }
  if (config.empty()) return {};
  for (const ConfigReference& reference : container.configs) {
    if (reference.runtime && to_string(reference.id) == config) return {};
  }
  return fail(ErrorKind::invalid,
              "CredentialSpec references config '{}', but that config isn't in config references with RuntimeTarget",
              config);
}

Result<> check_container(const ContainerSpec& container) {
  if (container.image.empty()) return fail(ErrorKind::invalid, "ContainerSpec: image reference must be provided");
  if (!is_image_reference(container.image)) {
    return fail(ErrorKind::invalid, "ContainerSpec: \"{}\" is not a valid repository/tag", container.image);
  }
  return first_error({check_labels(container.labels, LabelSite::container), check_mounts(container.mounts),
                      check_health(container.healthcheck.value_or(Healthcheck{})),
                      check_not_negative(container.stop_grace_period, "ContainerSpec: StopGracePeriod"),
                      check_references(container.secrets, BlobKind::secret),
                      check_references(container.configs, BlobKind::config), check_credentials(container)});
}

}  // namespace

Result<> validate(const ServiceSpec& spec) {
  const TaskSpec& task = spec.task;
  if (task.runtime != Runtime::container) {
    return fail(ErrorKind::unsupported, "the runtime \"{}\" is not supported; a service must run containers",
                task.runtime);
  }
  return first_error({
      check_dns_name(spec.name),
      check_labels(spec.labels, LabelSite::service),
      check_resources(task.resources.value_or(ResourceRequirements{})),
      check_restart(task.restart_policy.value_or(RestartPolicy{})),
      check_placement(task.placement.value_or(Placement{})),
      check_container(task.container),
      check_mode(spec),
      check_update(spec.update.value_or(UpdateConfig{})),
      check_update(spec.rollback.value_or(UpdateConfig{})),
      check_endpoint(endpoint_of(spec)),
      check_limit(std::max(task.networks.size(), spec.networks.size()), max_networks, "networks"),
  });
}

}  // namespace shoal
