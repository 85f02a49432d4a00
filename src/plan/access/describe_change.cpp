#include "plan/access/describe_change.hpp"

#include "base/text.hpp"
#include "model/access/visibility.hpp"

namespace shoal::plan {
namespace {

using Details = std::vector<std::string>;

AuditEntry change_entry(std::string action, std::string target, const Details& details = {}) {
  return {.action = std::move(action), .target = std::move(target), .detail = join(details, ", ")};
}

void note_if(Details& details, bool has_happened, std::string what) {
  if (has_happened) details.push_back(std::move(what));
}

// Gives the image and the number of replicas. Any other part of a spec is only named, as it could hold a secret.
Details describe_service_edit(const ServiceSpec& before, const ServiceSpec& after) {
  const ContainerSpec& was = before.task.container;
  const ContainerSpec& is = after.task.container;
  Details details;
  note_if(details, was.image != is.image, "image " + is.image);
  if (after.mode.replicated && before.mode != after.mode)
    details.push_back(counted(after.mode.replicated->replicas, "replica"));
  note_if(details, was.env != is.env, "environment");
  note_if(details, was.command != is.command || was.args != is.args, "command");
  note_if(details, was.user != is.user, "user");
  note_if(details, before.task.resources != after.task.resources, "resources");
  note_if(details, before.task.placement != after.task.placement, "placement");
  note_if(details, was.mounts != is.mounts, "mounts");
  note_if(details, was.secrets != is.secrets, "secrets");
  note_if(details, was.configs != is.configs, "configs");
  note_if(details, was.capability_add != is.capability_add || was.privileges != is.privileges, "privileges");
  note_if(details, networks_of(before) != networks_of(after), "networks");
  note_if(details, endpoint_of(before).ports != endpoint_of(after).ports, "ports");
  note_if(details, before.labels != after.labels, "labels");
  note_if(details, before.task.force_update != after.task.force_update, "forced");
  return details;
}

class ChangeDescriber {
 public:
  ChangeDescriber(const Edit& edit, const Snapshot& snapshot) : edit_(edit), snapshot_(snapshot) {}

  using Described = std::optional<AuditEntry>;

  Described operator()(const CreateService& /*command*/) const {
    const ServiceSpec& spec = after<Service>().spec;
    return change_entry("service create", spec.name, {"image " + spec.task.container.image});
  }
  Described operator()(const UpdateService& command) const {
    return change_entry(command.rollback ? "service rollback" : "service update", name_of<Service>(),
                        describe_service_edit(before<Service>().spec, after<Service>().spec));
  }
  Described operator()(const RemoveService& /*command*/) const {
    return change_entry("service rm", name_of<Service>());
  }
  Described operator()(const CreateNetwork& command) const { return change_entry("network create", command.spec.name); }
  Described operator()(const RemoveNetwork& /*command*/) const {
    return change_entry("network rm", name_of<Network>());
  }
  Described operator()(const CreateBlob& command) const {
    return change_entry(fmt::format("{} create", command.kind), command.spec.name);
  }
  Described operator()(const UpdateBlob& command) const {
    Details details;
    note_if(details, before<Blob>().edition != after<Blob>().edition, "content");
    return change_entry(fmt::format("{} update", command.kind), name_of<Blob>(), details);
  }
  Described operator()(const RollBackBlob& command) const {
    return change_entry(fmt::format("{} rollback", command.kind), name_of<Blob>(),
                        {fmt::format("edition {}", after<Blob>().edition)});
  }
  Described operator()(const RemoveBlob& command) const {
    return change_entry(fmt::format("{} rm", command.kind), name_of<Blob>());
  }

  Described operator()(const UpdateNode& command) const {
    const NodeSpec& was = before<Node>().spec;
    Details details;
    note_if(details, was.role != command.spec.role, fmt::format("role {}", command.spec.role));
    note_if(details, was.availability != command.spec.availability,
            fmt::format("availability {}", command.spec.availability));
    note_if(details, was.labels != command.spec.labels, "labels");
    return change_entry("node update", before<Node>().description.hostname, details);
  }
  Described operator()(const RemoveNode& /*command*/) const {
    return change_entry("node rm", before<Node>().description.hostname);
  }

  Described operator()(const UpdateCluster& command) const {
    const ClusterSpec& was = snapshot_.cluster().spec;
    Details details;
    note_if(details, command.rotate_worker_token, "new worker token");
    note_if(details, command.rotate_manager_token, "new manager token");
    note_if(details, command.rotate_unlock_key, "new unlock key");
    note_if(details, was.ca.force_rotate != command.spec.ca.force_rotate || !command.spec.ca.signing_key.empty(),
            "new CA");
    note_if(details, was.encryption != command.spec.encryption,
            command.spec.encryption.auto_lock_managers ? "autolock on" : "autolock off");
    return change_entry("swarm update", "", details);
  }
  Described operator()(const ChangeSettings& command) const {
    Details details;
    for (const auto& [name, value] : command.values) details.push_back(fmt::format("{}={}", name, value));
    return change_entry("settings set", "", details);
  }

  Described operator()(const ReleaseVolumes& command) const {
    const std::string service = name_of<Service>();
    return change_entry("volume release", command.slot ? to_string(affinity_id(service, *command.slot)) : service);
  }
  Described operator()(const BeginVolumeMove& /*command*/) const {
    const auto& move = after<VolumeMove>();
    return change_entry("volume move begin", join(move.volumes, ","),
                        {fmt::format("from {} to {}", snapshot_.find(move.from)->description.hostname,
                                     snapshot_.find(move.to)->description.hostname)});
  }
  Described operator()(const AdvanceVolumeMove& /*command*/) const { return std::nullopt; }

  Described operator()(const CreateGrant& command) const {
    const Rights& rights = command.grant.rights;
    Details details{fmt::format("role {}", rights.role)};
    note_if(details, !rights.stacks.empty(), "stacks " + join(rights.stacks, " "));
    std::ranges::copy(named_objects_of(rights), std::back_inserter(details));
    if (command.grant.expires_at) details.push_back("until " + format_timestamp(*command.grant.expires_at));
    return change_entry("access grant", edit_.receipt.id, details);
  }
  Described operator()(const RevokeGrant& /*command*/) const { return change_entry("access revoke", edit_.receipt.id); }

  Described operator()(const RunJob& /*command*/) const { return change_entry("job run", name_of<Service>()); }

  Described operator()(const Rebalance& /*command*/) const {
    Details names;
    for (const auto& [id, service] : edit_.batch.writes<Service>()) names.push_back(service->spec.name);
    return change_entry("rebalance", join(names, ","));
  }

  Described operator()(const DeployStack& command) const {
    return change_entry("stack deploy", command.stack, {edit_.summary});
  }

  Described operator()(const RollBackStack& command) const {
    return change_entry("stack rollback", command.stack, {edit_.summary});
  }

 private:
  template <class T>
  const T& before() const {
    return *snapshot_.find(Id<T>{edit_.receipt.id});
  }
  template <class T>
  const T& after() const {
    return *edit_.batch.writes<T>().at(Id<T>{edit_.receipt.id});
  }
  template <class T>
  std::string name_of() const {
    return shown_name(before<T>());
  }

  const Edit& edit_;
  const Snapshot& snapshot_;
};

}  // namespace

std::optional<AuditEntry> describe_change(const Command& command, const Edit& edit, const Snapshot& snapshot) {
  return std::visit(ChangeDescriber{edit, snapshot}, command);
}

}  // namespace shoal::plan
