#include "model/access/confinement.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/access/visibility.hpp"
#include "model/labels/autoscale.hpp"
#include "model/labels/cron.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"
#include "model/state/lookup.hpp"
#include "model/validate/labels.hpp"

namespace shoal {
namespace {

Failure needs_admin(std::string_view what) {
  return fail(ErrorKind::forbidden, "the role deploy may not use {}, which reaches into the host; ask an admin", what);
}

bool has_stack_prefix(std::string_view name, std::string_view stack) {
  return name.starts_with(stack) && name.substr(stack.size()).starts_with('_');
}

std::string capability_name(std::string_view given) {
  const std::string name = to_lower(trim(given));
  return name.starts_with("cap_") ? name.substr(4) : name;
}

// A container that drops all capabilities may add back those that every container has by default.
Result<> check_capabilities(const ContainerSpec& container) {
  constexpr std::array defaults{"audit_write", "chown",   "dac_override",     "fowner",    "fsetid",
                                "kill",        "mknod",   "net_bind_service", "net_raw",   "setfcap",
                                "setgid",      "setpcap", "setuid",           "sys_chroot"};
  const bool drops_all = std::ranges::count(container.capability_drop, "all", capability_name) > 0;
  for (const std::string& added : container.capability_add) {
    if (std::ranges::count(defaults, capability_name(added)) == 0) return needs_admin("the added capability " + added);
    if (drops_all) continue;
    return fail(ErrorKind::forbidden,
                "the role deploy may add {} only after dropping ALL; add `cap_drop: [ALL]`, or leave it out, since "
                "every container has it",
                added);
  }
  return {};
}

// Other drivers read the host's files, or write a container's output to any of the host's sockets. Options without a
// driver are for the engine's default one, which may be such a driver.
Result<> check_log_driver(const Driver& driver) {
  constexpr std::array drivers{"json-file", "local", "journald", "none"};
  constexpr std::array options{"compress",        "env",      "env-regex", "labels", "labels-regex",
                               "max-buffer-size", "max-file", "max-size",  "mode",   "tag"};
  if (std::ranges::count(drivers, driver.name) > 0) return {};
  if (!driver.name.empty()) return needs_admin("the log driver " + driver.name);
  for (const auto& [option, value] : driver.options) {
    if (std::ranges::count(options, option) == 0) return needs_admin("the log option " + option);
  }
  return {};
}

Result<> check_privileges(const TaskSpec& spec) {
  const Privileges privileges = spec.container.privileges.value_or(Privileges{});
  if (privileges.credential_spec.value_or(CredentialSpec{}) != CredentialSpec{})
    return needs_admin("a credential spec");
  if (privileges.selinux.value_or(SelinuxContext{}) != SelinuxContext{}) return needs_admin("an SELinux context");
  if (privileges.seccomp.value_or(Seccomp{}).mode != SeccompMode::standard) return needs_admin("a seccomp mode");
  if (privileges.apparmor.value_or(AppArmor{}) != AppArmor{}) return needs_admin("an AppArmor mode");
  if (spec.container.oom_score_adj < 0) return needs_admin("a negative OOM score");
  if (spec.resources && spec.resources->reservations && !spec.resources->reservations->generic.empty())
    return needs_admin("a generic resource, such as a GPU");
  const auto allowed = check_log_driver(spec.log_driver.value_or(Driver{}));
  return allowed ? check_capabilities(spec.container) : allowed;
}

// Labels are listed one by one, so that a new one is refused until somebody has judged it harmless.
Result<> check_shoal_labels(const Labels& labels) {
  constexpr std::array harmless{after_label,
                                autoscale_label,
                                cron_label,
                                cron_overlap_label,
                                cron_time_zone_label,
                                discovery_label,
                                failover_label,
                                forward_label,
                                ports_label,
                                publish_source_label,
                                rebalance_label,
                                replace_label,
                                security_options_label,
                                shm_size_label};
  if (const std::string_view label = root_equivalent_label(labels); !label.empty())
    return needs_admin(fmt::format("the label {}", label));
  for (const auto& [key, value] : labels) {
    if (key.starts_with("shoal.") && std::ranges::count(harmless, key) == 0 && !PortLabel::parse(key))
      return fail(ErrorKind::forbidden, "the role deploy may not use the label {}; ask an admin", key);
  }
  return {};
}

// The volumes that a mount's source can stand for: one name, or for a template all that start as it does.
class VolumePattern {
 public:
  VolumePattern(std::string source, const std::string& service) {
    constexpr std::string_view service_name = "{{.Service.Name}}";
    if (source.starts_with(service_name)) source.replace(0, service_name.size(), service);
    stem_ = source.substr(0, source.find("{{"));
    is_template_ = stem_.size() < source.size();
  }

  const std::string& stem() const { return stem_; }
  bool matches(std::string_view name) const { return is_template_ ? name.starts_with(stem_) : name == stem_; }
  bool overlaps(const VolumePattern& other) const { return matches(other.stem_) || other.matches(stem_); }

 private:
  std::string stem_;
  bool is_template_;
};

// A volume has no record in the cluster. Its name alone does not show its stack either, because app_prod_data may be
// the volume prod_data of the stack app. So the services that mount it decide, and failing those its label.
bool is_own_volume(const Rights& rights, const VolumePattern& volume, const Snapshot& snapshot) {
  const auto is_prefix = [&volume](const std::string& stack) { return has_stack_prefix(volume.stem(), stack); };
  if (std::ranges::none_of(rights.stacks, is_prefix)) return false;
  bool is_mounted_already = false;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    for (const Mount& mount : service->spec.task.container.mounts) {
      if (!is_named_volume(mount)) continue;
      const VolumePattern mounted{mount.source, service->spec.name};
      if (mounted.stem().empty() || !volume.overlaps(mounted)) continue;
      // An admin may have let another stack's service use a volume that is labelled as this one's.
      if (!may_see(rights, *service) && has_stack_prefix(mounted.stem(), stack_of(service->spec.labels))) return false;
      is_mounted_already = is_mounted_already || may_see(rights, *service);
    }
  }
  const auto is_foreign = [&](const NodeVolume& copy) {
    return volume.matches(copy.name) &&
           (copy.stack.empty() ? !is_mounted_already : !rights.stacks.contains(copy.stack));
  };
  return std::ranges::none_of(
      snapshot.all<Node>(), [&](const auto& entry) { return std::ranges::any_of(entry.second->volumes, is_foreign); });
}

Result<> check_mount(const Rights& rights, const Mount& mount, const std::string& service, const Snapshot& snapshot) {
  if (mount.type == MountType::tmpfs || mount.type == MountType::image) return {};
  if (mount.type != MountType::volume) return needs_admin(fmt::format("the {} mount of {}", mount.type, mount.source));
  const Driver driver = mount.volume.value_or(VolumeOptions{}).driver.value_or(Driver{});
  if (!driver.options.empty()) return needs_admin("driver options for the volume at " + mount.target);
  if (rights.volumes.contains(mount.source)) return {};
  if (is_shared_storage(driver)) return needs_naming("volume", mount.source);
  if (mount.source.empty() || is_own_volume(rights, {mount.source, service}, snapshot)) return {};
  return needs_naming("volume", mount.source);
}

// A reference to nothing is left for the command to refuse.
Result<> check_references(const Rights& rights, const TaskSpec& spec, const Snapshot& snapshot) {
  for (const NetworkAttachment& attachment : spec.networks) {
    const Network* network = snapshot.find(attachment.target);
    if (network == nullptr) network = look_up_network(snapshot, to_string(attachment.target)).value_or(nullptr);
    if (network == nullptr) continue;
    if (network->predefined) return needs_admin("the network " + network->spec.name);
    if (!may_see(rights, *network)) return needs_naming("network", network->spec.name);
  }
  for (const BlobReference* reference : blob_references(spec.container)) {
    const Blob* blob = snapshot.find(reference->id);
    if (blob != nullptr && !may_see(rights, *blob)) return needs_naming(to_string(blob->kind), blob->spec.name);
  }
  return {};
}

Result<> check_task_spec(const Rights& rights, const std::string& service, const TaskSpec& spec,
                         const Snapshot& snapshot) {
  auto allowed = check_privileges(spec);
  if (allowed) allowed = check_references(rights, spec, snapshot);
  for (const Mount& mount : spec.container.mounts) {
    if (allowed) allowed = check_mount(rights, mount, service, snapshot);
  }
  return allowed;
}

}  // namespace

Result<> check_belongs_to_stack(const Rights& rights, std::string_view kind, const std::string& name,
                                const Labels& labels) {
  const std::string stack = stack_of(labels);
  if (!rights.stacks.contains(stack)) {
    return fail(ErrorKind::forbidden,
                "{} {} is in no stack of this grant; use `docker stack deploy` with {}, or add the label {}={}", kind,
                name, join(rights.stacks, " or "), stack_label, *rights.stacks.begin());
  }
  if (has_stack_prefix(name, stack)) return {};
  return fail(ErrorKind::forbidden, "{0} {1} could take a name that another stack needs; name it {2}_{1}", kind, name,
              stack);
}

Result<> check_confined(const Rights& rights, const ServiceSpec& spec, const Snapshot& snapshot) {
  TaskSpec task = spec.task;
  task.networks.insert(task.networks.end(), spec.networks.begin(), spec.networks.end());
  const auto allowed = check_task_spec(rights, spec.name, task, snapshot);
  return allowed ? check_shoal_labels(spec.labels) : allowed;
}

Result<> check_confined(const Rights& rights, const TaskTemplate& task_template, const Snapshot& snapshot) {
  const auto allowed = check_task_spec(rights, task_template.service_name, task_template.spec, snapshot);
  return allowed ? check_shoal_labels(task_template.service_labels) : allowed;
}

}  // namespace shoal
