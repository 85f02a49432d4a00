#include "plan/stacks/deploy.hpp"

#include <algorithm>

#include "model/labels/dependencies.hpp"
#include "model/labels/port_access.hpp"
#include "model/state/lookup.hpp"
#include "model/state/outdated.hpp"
#include "model/state/store_format.hpp"
#include "model/validate/name.hpp"
#include "model/validate/validate.hpp"
#include "plan/access/authorize.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/commands/volume_warnings.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/replace/generations.hpp"
#include "plan/stacks/history.hpp"
#include "plan/stacks/service_change.hpp"

namespace shoal::plan {
namespace {

template <class Spec>
Result<> check_belong_to(const std::string& stack, const std::vector<Spec>& specs) {
  std::set<std::string> names;
  for (const Spec& spec : specs) {
    if (stack_of(spec.labels) != stack)
      return fail(ErrorKind::invalid, "{} is not in the stack; give it the label {}={}", spec.name, stack_label, stack);
    if (spec.name.empty() || !names.insert(to_lower(spec.name)).second)
      return fail(ErrorKind::invalid, "the name \"{}\" is empty or is used twice; give each object its own", spec.name);
  }
  return {};
}

Result<> check_stack_objects(const DeployStack& command) {
  if (command.stack.empty() || !consists_of(command.stack, "_.-") ||
      stack_of({{std::string{stack_label}, command.stack}}) != command.stack)
    return fail(ErrorKind::invalid, "\"{}\" cannot name a stack; use up to 63 letters, digits, _ and -", command.stack);
  if (command.services.empty())
    return fail(ErrorKind::invalid, "the stack has no service; to remove it, run `docker stack rm {}`", command.stack);
  auto checked = check_belong_to(command.stack, command.services);
  if (checked) checked = check_belong_to(command.stack, command.networks);
  if (checked) checked = check_belong_to(command.stack, command.secrets);
  return checked ? check_belong_to(command.stack, command.configs) : checked;
}

// The settings that differ. A file that names no subnet is content with any.
std::vector<std::string> network_differences(const Network& existing, const NetworkSpec& wanted) {
  const auto subnets_of = [](const std::vector<IpamRange>& ranges) {
    std::set<Cidr> subnets;
    for (const IpamRange& range : ranges) {
      if (range.subnet) subnets.insert(range.subnet->subnet());
    }
    return subnets;
  };
  const auto options_of = [](Labels options) {
    options.erase("com.docker.network.driver.overlay.vxlanid_list");  // Swarm adds it, and an import keeps it.
    return options;
  };
  const NetworkSpec& spec = existing.spec;
  const std::set<Cidr> subnets = subnets_of(wanted.ipam.ranges);
  std::vector<std::string> differences;
  if (spec.driver != wanted.driver) differences.emplace_back("~ Driver");
  if (options_of(spec.options) != options_of(wanted.options)) differences.emplace_back("~ Options");
  if (spec.internal != wanted.internal) differences.emplace_back("~ Internal");
  if (spec.attachable != wanted.attachable) differences.emplace_back("~ Attachable");
  if (!subnets.empty() && subnets != subnets_of(is_overlay(existing) ? existing.ranges : spec.ipam.ranges))
    differences.emplace_back("~ IPAM");
  return differences;
}

template <class Reference>
Result<> resolve_by_name(const Snapshot& snapshot, BlobKind kind, std::vector<Reference>& references,
                         std::optional<Privileges>& privileges) {
  for (Reference& reference : references) {
    const Blob* blob = find_name_conflict(snapshot, Blob{.kind = kind, .spec = {.name = reference.name}});
    if (blob == nullptr || blob->spec.name != reference.name)
      return fail(ErrorKind::invalid, "{0} not found: {1}; create it with `docker {0} create`", kind, reference.name);
    if (privileges && privileges->credential_spec && privileges->credential_spec->config == to_string(reference.id))
      privileges->credential_spec->config = to_string(blob->id);
    reference.id = blob->id;
  }
  return {};
}

// The service without the ports and dependencies that it may be about to give up. While the others are in that form,
// services can swap ports, or reverse a dependency, in whatever order they are updated.
Service without_claims(Service service, const ServiceSpec* wanted) {
  std::set<PortKey> kept;
  if (wanted != nullptr && PortRules{service.spec.labels}.empty()) {
    for (const PortConfig& port : endpoint_of(*wanted).ports) kept.insert(key_of(port));
  }
  const std::vector<PortConfig>& asked = endpoint_of(service.spec).ports;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const bool may_keep_number = asked[i].published == 0 && wanted != nullptr;
    if (!may_keep_number && !kept.contains(key_of(service.ports.at(i)))) service.ports[i].published = 0;
  }
  service.spec.labels.erase(std::string{after_label});
  return service;
}

// A job runs at each deploy, as it does on Swarm. An update that changes nothing still resumes a paused one.
bool is_left_alone(const Service& before, const Service& after) {
  return is_same_spec(before.spec, after.spec) && before.pins == after.pins && before.job_status == after.job_status &&
         before.registry_auth == after.registry_auth && !is_paused(before) && before.rollback_cause.empty();
}

// The docker CLI labels a stack's own volumes. Swarm creates an external one that is missing, where Compose refuses.
std::vector<std::string> missing_volume_warnings(const Snapshot& snapshot, const ServiceSpec& spec) {
  std::vector<std::string> warnings;
  for (const Mount& mount : spec.task.container.mounts) {
    const bool is_external = mount.type == MountType::volume && !mount.source.empty() && !mount.source.contains("{{") &&
                             stack_of(mount.volume.value_or(VolumeOptions{}).labels).empty();
    const auto has_it = [&](const auto& entry) {
      return std::ranges::binary_search(entry.second->volumes, mount.source, {}, &NodeVolume::name);
    };
    if (is_external && std::ranges::none_of(snapshot.all<Node>(), has_it))
      warnings.push_back(
          fmt::format("no node has the external volume {}, so {} gets an empty one", mount.source, spec.name));
  }
  return warnings;
}

class StackDeployment {
 public:
  // `restored` is the revision that a rollback brings back.
  StackDeployment(const Snapshot& snapshot, DeployStack command, const Context& context, const StackRevision* restored)
      : before_(snapshot), command_(std::move(command)), context_(context), restored_(restored), state_(snapshot) {}

  Result<Edit> run() {
    auto done = check_store_format_5_is_allowed(before_);
    if (done) done = check_stack_objects(command_);
    if (!done) return propagate(done);
    if (revisions_of(before_.all<StackRevision>(), command_.stack).empty())
      write(record_revision(before_, command_.stack, "", "as it was before the first `shoal deploy`", context_));

    for (const NetworkSpec& spec : command_.networks) {
      if (done) done = about("network", spec.name, deploy_network(spec));
    }
    for (const BlobSpec& spec : command_.secrets) {
      if (done) done = about("secret", spec.name, deploy_blob(BlobKind::secret, spec));
    }
    for (const BlobSpec& spec : command_.configs) {
      if (done) done = about("config", spec.name, deploy_blob(BlobKind::config, spec));
    }
    if (done) done = deploy_services();
    for (const Network* network : replaced_networks_) {
      if (done) done = about("replacing network", network->spec.name, apply(RemoveNetwork{to_string(network->id)}));
    }
    if (!done) return propagate(done);

    edit_.summary = summarize_changes(changes_);
    if (restored_ != nullptr) edit_.summary = fmt::format("back to {}: {}", restored_->number, edit_.summary);
    write(record_revision(state_, command_.stack, describe_who(context_.actor), edit_.summary, context_));
    const auto revisions = revisions_of(state_.all<StackRevision>(), command_.stack);
    edit_.receipt.id = std::to_string(revisions.back()->number);
    return std::move(edit_);
  }

  std::vector<StackChange> take_changes() { return std::move(changes_); }

 private:
  static Result<> about(std::string_view kind, std::string_view name, const Result<>& outcome) {
    if (outcome) return outcome;
    return fail(outcome.error().kind, "{} {}: {}", kind, name, without_rpc_prefix(outcome.error().message));
  }

  // The revision stays the same, because all writes are stored as one.
  void pretend(const Batch& batch) { state_.apply(batch, before_.revision()); }

  void pretend(Service service) {
    Batch batch;
    batch.put(std::move(service));
    pretend(batch);
  }

  void write(const Batch& batch) {
    pretend(batch);
    edit_.batch.merge(batch);
  }

  Result<Edit> attempt(const Command& command) const {
    const auto allowed = authorize({command, context_.actor}, state_, context_);
    return allowed ? execute(state_, command, context_) : propagate(allowed);
  }

  Result<> apply(const Command& command) {
    const auto edit = attempt(command);
    if (!edit) return propagate(edit);
    write(edit->batch);
    std::ranges::copy(edit->receipt.warnings, std::back_inserter(edit_.receipt.warnings));
    return {};
  }

  // `docker stack deploy` leaves a network as it is. Here it is replaced, so that a new option does take effect.
  Result<> deploy_network(const NetworkSpec& spec) {
    const Network* existing = find_name_conflict(before_, Network{.spec = spec});
    StackChange& change = changes_.emplace_back("network", spec.name);
    if (existing == nullptr || stack_of(existing->spec.labels) != command_.stack) {
      change.action = StackAction::create;
      return apply(CreateNetwork{spec});
    }
    change.details = network_differences(*existing, spec);
    if (!change.details.empty()) {
      change.action = StackAction::replace;
      replaced_networks_.push_back(existing);
      return apply(CreateNetwork{spec, true});
    }
    if (existing->spec.labels == spec.labels) return {};
    change = {"network", spec.name, StackAction::update, "", {"~ Labels"}};
    Network relabelled = *existing;
    relabelled.spec.labels = spec.labels;
    if (auto valid = validate(relabelled.spec); !valid) return valid;
    write(store_object(std::move(relabelled), state_, context_).batch);
    return {};
  }

  Result<> deploy_blob(BlobKind kind, const BlobSpec& spec) {
    const Blob* existing = find_name_conflict(before_, Blob{.kind = kind, .spec = spec});
    StackChange& change = changes_.emplace_back(std::string{to_string(kind)}, spec.name);
    if (existing == nullptr || existing->spec.name != spec.name) {
      change.action = StackAction::create;
      return apply(CreateBlob{kind, spec});
    }
    // An update without data would keep the content, and hide that the file has been emptied.
    if (auto valid = validate(spec, kind); !valid) return valid;
    const Command update = UpdateBlob{kind, to_string(existing->id), existing->meta.version, spec};
    if (existing->spec.data != spec.data || existing->spec.templating != spec.templating)
      change.details.emplace_back("~ Data");
    if (existing->spec.labels != spec.labels) change.details.emplace_back("~ Labels");
    // Even "no change" tells a client what the content is, so it needs the right to make that update.
    if (change.details.empty()) return authorize({update, context_.actor}, state_, context_);
    change.action = StackAction::update;
    return apply(update);
  }

  Result<> deploy_services() {
    std::map<std::string_view, const ServiceSpec*> wanted;
    for (const ServiceSpec& spec : command_.services) wanted.emplace(spec.name, &spec);
    std::map<std::string_view, const Service*> existing;
    for (const Service* service : services_of_stack(before_, command_.stack)) {
      const auto spec = wanted.find(service->spec.name);
      if (spec == wanted.end() && !command_.prunes) {
        changes_.push_back(
            {"service", service->spec.name, StackAction::keep, "is not in the file; --prune removes it"});
        continue;
      }
      existing.emplace(service->spec.name, service);
      pretend(without_claims(*service, spec != wanted.end() ? spec->second : nullptr));
    }
    for (const auto& [name, spec] : wanted) {
      const auto old = existing.extract(name);
      if (auto done = about("service", name, deploy_service(*spec, old ? old.mapped() : nullptr)); !done) return done;
    }
    for (const auto& [name, service] : existing) {
      changes_.push_back(describe_service_change(state_, service, nullptr));
      if (auto done = about("service", name, apply(RemoveService{to_string(service->id)})); !done) return done;
    }
    return {};
  }

  Result<Command> command_for(ServiceSpec spec, const Service* old) const {
    ContainerSpec& container = spec.task.container;
    auto resolved = resolve_by_name(state_, BlobKind::secret, container.secrets, container.privileges);
    if (resolved) resolved = resolve_by_name(state_, BlobKind::config, container.configs, container.privileges);
    if (!resolved) return propagate(resolved);
    const auto given = command_.registry_auths.find(spec.name);
    std::string auth = old != nullptr ? old->registry_auth : "";
    if (given != command_.registry_auths.end()) auth = given->second;
    if (old == nullptr || kind_of(old->spec.mode) != kind_of(spec.mode))
      return CreateService{.spec = spec, .registry_auth = auth, .replaces = old != nullptr, .may_widen_ports = true};
    spec.task.force_update = old->spec.task.force_update;
    // Compose sorts these, and their order alone is no reason to restart.
    if (const auto& hosts = old->spec.task.container.hosts;
        std::multiset(hosts.begin(), hosts.end()) == std::multiset(container.hosts.begin(), container.hosts.end()))
      container.hosts = hosts;
    return UpdateService{.reference = to_string(old->id),
                         .version = old->meta.version,
                         .spec = spec,
                         .registry_auth = auth,
                         .may_widen_ports = true};
  }

  // A service that changes its mode is replaced by a new one, and serves until that is healthy.
  Result<> deploy_service(const ServiceSpec& spec, const Service* old) {
    if (old != nullptr) pretend(*old);
    const auto command = command_for(spec, old);
    auto edit = command ? attempt(*command) : propagate(command);
    if (!edit) return propagate(edit);
    Service service = *edit->batch.writes<Service>().at({edit->receipt.id});
    const bool is_update = old != nullptr && old->id == service.id;
    // An earlier migration could undo what a later one did to the data, so a rollback runs no job again.
    if (restored_ != nullptr && is_update) service.job_status = old->job_status;
    const bool changes = !is_update || !is_left_alone(*old, service);
    if (!changes) {
      changes_.push_back({"service", spec.name});
      if (restored_ == nullptr) return {};
      service = *old;
    }
    service.has_restored_spec = restored_ != nullptr;
    if (changes) changes_.push_back(describe_service_change(state_, old, &service));
    std::ranges::copy(volume_warnings(service.spec), std::back_inserter(edit_.receipt.warnings));
    std::ranges::copy(missing_volume_warnings(state_, service.spec), std::back_inserter(edit_.receipt.warnings));
    edit->batch.put(std::move(service));
    write(edit->batch);
    return old != nullptr && !is_update ? apply(RemoveService{to_string(old->id)}) : Result<>{};
  }

  const Snapshot& before_;
  const DeployStack command_;
  const Context& context_;
  const StackRevision* restored_;
  Snapshot state_;
  Edit edit_;
  std::vector<StackChange> changes_;
  std::vector<const Network*> replaced_networks_;
};

Result<StackDeployment> deployment_of(const Snapshot& snapshot, const RollBackStack& command, const Context& context) {
  const auto revision = find_revision(snapshot, command);
  auto deploy = revision ? deploy_of_revision(snapshot, **revision) : propagate(revision);
  if (!deploy) return propagate(deploy);
  return Result<StackDeployment>{std::in_place, snapshot, std::move(*deploy), context, *revision};
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const DeployStack& command, const Context& context) {
  return StackDeployment{snapshot, command, context, nullptr}.run();
}

Result<Edit> run(const Snapshot& snapshot, const RollBackStack& command, const Context& context) {
  auto deployment = deployment_of(snapshot, command, context);
  return deployment ? deployment->run() : propagate(deployment);
}

Result<StackPlan> preview_stack_command(const Snapshot& snapshot, const Submission& submission, Context context) {
  if (const auto allowed = authorize(submission, snapshot, context); !allowed) return propagate(allowed);
  context.actor = submission.actor;
  const auto* deploy = std::get_if<DeployStack>(&submission.command);
  auto deployment = deploy != nullptr ? Result<StackDeployment>{std::in_place, snapshot, *deploy, context, nullptr}
                                      : deployment_of(snapshot, std::get<RollBackStack>(submission.command), context);
  const auto edit = deployment ? deployment->run() : propagate(deployment);
  if (!edit) return propagate(edit);
  return StackPlan{deployment->take_changes()};
}

}  // namespace shoal::plan
