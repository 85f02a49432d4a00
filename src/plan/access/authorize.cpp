#include "plan/access/authorize.hpp"

#include "model/access/authentication.hpp"
#include "model/access/confinement.hpp"
#include "model/access/visibility.hpp"
#include "model/state/lookup.hpp"
#include "plan/replace/generations.hpp"

namespace shoal::plan {
namespace {

// The rules of the role `deploy`, one for each command that it may run.
class DeployPolicy {
 public:
  DeployPolicy(const Rights& rights, const Snapshot& snapshot) : rights_(rights), snapshot_(snapshot) {}

  Result<> operator()(const CreateService& command) const {
    const auto allowed = check_new("service", Service{.spec = command.spec});
    return allowed ? check_confined(rights_, command.spec, snapshot_) : allowed;
  }

  // Only the new spec is judged, so a deploy can also take a privilege away.
  Result<> operator()(const UpdateService& command) const {
    const Service* service = look_up_service(snapshot_, command.reference).value_or(nullptr);
    if (service == nullptr) return {};
    ServiceSpec spec = command.rollback ? service->previous_spec.value_or(service->spec) : command.spec;
    spec.name = service->spec.name;
    auto allowed = check_own("service", service);
    if (allowed) allowed = check_stays_in_stack("service", *service, spec.labels);
    return allowed ? check_confined(rights_, spec, snapshot_) : allowed;
  }

  Result<> operator()(const RemoveService& command) const {
    const Service* exact = snapshot_.find(ServiceId{command.reference});
    return check_own("service",
                     exact != nullptr ? exact : look_up_service(snapshot_, command.reference).value_or(nullptr));
  }

  Result<> operator()(const CreateNetwork& command) const {
    const NetworkSpec& spec = command.spec;
    if (spec.driver == overlay_driver && !spec.ingress && spec.config_from.value_or(ConfigSource{}).network.empty())
      return check_new("network", Network{.spec = spec});
    return fail(
        ErrorKind::forbidden,
        "the role deploy may create only ordinary overlay networks; ask an admin to create {0}, and for a grant "
        "with `--network {0}`",
        spec.name);
  }

  Result<> operator()(const RemoveNetwork& command) const {
    return check_own("network", look_up_network(snapshot_, command.reference).value_or(nullptr));
  }

  Result<> operator()(const CreateBlob& command) const {
    return check_new(to_string(command.kind), Blob{.kind = command.kind, .spec = command.spec});
  }

  Result<> operator()(const UpdateBlob& command) const {
    const Blob* blob = find_blob(command);
    if (blob == nullptr) return {};
    auto allowed = check_own(to_string(blob->kind), blob);
    if (allowed) allowed = check_stays_in_stack(to_string(blob->kind), *blob, command.spec.labels);
    const bool keeps_content = command.spec.data.empty() || (command.spec.data == blob->spec.data &&
                                                             command.spec.templating == blob->spec.templating);
    return allowed && !keeps_content ? check_users(*blob) : allowed;
  }

  Result<> operator()(const RollBackBlob& command) const {
    const Blob* blob = find_blob(command);
    const auto allowed = check_own(to_string(command.kind), blob);
    return allowed && blob != nullptr ? check_users(*blob) : allowed;
  }

  Result<> operator()(const RemoveBlob& command) const {
    return check_own(to_string(command.kind), find_blob(command));
  }

  Result<> operator()(const RunJob& command) const { return check_runnable(command.reference); }

  Result<> operator()(const Rebalance& command) const {
    for (const std::string& reference : command.references) {
      if (auto allowed = check_runnable(reference); !allowed) return allowed;
    }
    return {};
  }

  // Each edit that these two make is checked too, as a command of its own.
  Result<> operator()(const DeployStack& command) const { return check_stack(command.stack); }
  Result<> operator()(const RollBackStack& command) const {
    return revisions_of(snapshot_.all<StackRevision>(), command.stack).empty() ? Result<>{}
                                                                               : check_stack(command.stack);
  }

  Result<> operator()(const auto& /*other*/) const {
    return fail(ErrorKind::forbidden, "only an admin may do that, and this client's role is deploy");
  }

 private:
  const Blob* find_blob(const auto& command) const {
    return look_up_blob(snapshot_, command.kind, command.reference).value_or(nullptr);
  }

  Result<> check_stack(const std::string& stack) const {
    return rights_.stacks.contains(stack) ? Result<>{} : outside_grant(rights_, "stack", stack);
  }

  Result<> check_runnable(const std::string& reference) const {
    const Service* service = look_up_service(snapshot_, reference).value_or(nullptr);
    const auto allowed = check_own("service", service);
    return allowed && service != nullptr ? check_confined(rights_, service->spec, snapshot_) : allowed;
  }

  Result<> check_own(std::string_view kind, const auto* object) const {
    if (object == nullptr || rights_.stacks.contains(stack_of(object->spec.labels))) return {};
    return outside_grant(rights_, kind, object->spec.name);
  }

  // A new object may replace the holder of its name.
  Result<> check_new(std::string_view kind, const auto& object) const {
    const auto allowed = check_belongs_to_stack(rights_, kind, object.spec.name, object.spec.labels);
    return allowed ? check_own(kind, find_name_conflict(snapshot_, object)) : allowed;
  }

  static Result<> check_stays_in_stack(std::string_view kind, const auto& object, const Labels& labels) {
    if (stack_of(labels) == stack_of(object.spec.labels)) return {};
    return fail(ErrorKind::forbidden, "the role deploy may not move {} {} to another stack; keep its label {}", kind,
                object.spec.name, stack_label);
  }

  // A config may be a script, so whoever sets its content has the privileges of the services that use it.
  Result<> check_users(const Blob& blob) const {
    for (const auto& [id, service] : snapshot_.all<Service>()) {
      if (!refers_to(service->spec.task, blob.id)) continue;
      if (may_see(rights_, *service) && check_confined(rights_, service->spec, snapshot_)) continue;
      return fail(ErrorKind::forbidden, "{} {} is used by service {}, which this grant could not deploy; ask an admin",
                  blob.kind, blob.spec.name, service->spec.name);
    }
    return {};
  }

  const Rights& rights_;
  const Snapshot& snapshot_;
};

}  // namespace

Result<> authorize(const Submission& submission, const Snapshot& snapshot, const Context& context) {
  const auto rights = rights_of(submission.actor, snapshot, context.wall_time());
  if (!rights) return propagate(rights);
  if (is_admin(*rights)) return {};
  if (rights->role == Role::deploy) return std::visit(DeployPolicy{*rights, snapshot}, submission.command);
  return fail(ErrorKind::forbidden, "the role {} changes nothing; ask an admin for the role deploy", rights->role);
}

}  // namespace shoal::plan
