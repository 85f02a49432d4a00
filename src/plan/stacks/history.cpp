#include "plan/stacks/history.hpp"

#include <algorithm>

#include "model/labels/autoscale.hpp"

namespace shoal::plan {
namespace {

// What a deploy never changes is left out, so that equal deploys give equal states.
ServiceSpec as_deployed(const Service& service, const Snapshot& snapshot) {
  ServiceSpec spec = with_network_names(service.spec, snapshot);
  spec.task.force_update = 0;
  if (const auto policy = autoscale_policy_of(spec.labels); policy && spec.mode.replicated)
    spec.mode.replicated->replicas = policy->min;
  return spec;
}

StackState state_of_stack(const Snapshot& snapshot, const std::string& stack) {
  StackState state;
  std::set<NetworkId> networks;
  for (const Service* service : services_of_stack(snapshot, stack)) {
    state.services.push_back(as_deployed(*service, snapshot));
    for (const NetworkAttachment& attachment : networks_of(service->spec)) {
      const Network* network = snapshot.find(attachment.target);
      if (network != nullptr && stack_of(network->spec.labels) == stack && networks.insert(network->id).second)
        state.networks.push_back(network->spec);
    }
    for (const BlobReference* reference : blob_references(service->spec.task.container)) {
      const Blob* blob = snapshot.find(reference->id);
      if (blob != nullptr && stack_of(blob->spec.labels) == stack)
        state.editions.emplace(blob->id, pinned_edition(service->pins, blob->id));
    }
  }
  return state;
}

std::string name_of_blob(const StackState& state, const BlobId& blob) {
  for (const ServiceSpec& spec : state.services) {
    for (const BlobReference* reference : blob_references(spec.task.container)) {
      if (reference->id == blob) return reference->name;
    }
  }
  return to_string(blob);
}

}  // namespace

ServiceSpec with_network_names(ServiceSpec spec, const Snapshot& snapshot) {
  spec.task.networks = networks_of(spec);
  spec.networks.clear();
  for (NetworkAttachment& attachment : spec.task.networks) {
    if (const Network* network = snapshot.find(attachment.target)) attachment.target = {network->spec.name};
  }
  return spec;
}

Batch record_revision(const Snapshot& snapshot, const std::string& stack, std::string author, std::string summary,
                      const Context& context) {
  const auto earlier = revisions_of(snapshot.all<StackRevision>(), stack);
  StackState state = state_of_stack(snapshot, stack);
  Batch batch;
  if (state.services.empty() || (!earlier.empty() && earlier.back()->spec == state)) return batch;
  const std::uint64_t number = earlier.empty() ? 1 : earlier.back()->number + 1;
  batch.put(StackRevision{stack_revision_id(stack, number), stack, number, context.wall_time(), std::move(author),
                          std::move(summary), std::move(state)});
  for (std::size_t i = 0; i + kept_stack_revisions <= earlier.size(); ++i) batch.erase(earlier[i]->id);
  return batch;
}

void forget_history_with_last_service(Batch& batch, const Service& removed, const Snapshot& snapshot) {
  const std::string stack = stack_of(removed.spec.labels);
  const auto remains = [&](const ServiceId& id) { return id != removed.id && !is_deleted(*snapshot.find(id)); };
  if (std::ranges::any_of(snapshot.label_index().in_stack(stack), remains)) return;
  for (const StackRevision* revision : revisions_of(snapshot.all<StackRevision>(), stack)) batch.erase(revision->id);
}

Result<const StackRevision*> find_revision(const Snapshot& snapshot, const RollBackStack& command) {
  const auto revisions = revisions_of(snapshot.all<StackRevision>(), command.stack);
  if (!command.revision && revisions.size() > 1) return revisions[revisions.size() - 2];
  for (const StackRevision* revision : revisions) {
    if (revision->number == command.revision) return revision;
  }
  return fail(ErrorKind::not_found, "stack {0} has no {1}; `shoal history {0}` lists what is kept", command.stack,
              command.revision ? fmt::format("revision {}", *command.revision) : "earlier revision");
}

Result<DeployStack> deploy_of_revision(const Snapshot& snapshot, const StackRevision& revision) {
  const StackState& state = revision.spec;
  DeployStack deploy{.stack = revision.stack, .networks = state.networks, .services = state.services, .prunes = true};
  for (const auto& [id, edition] : state.editions) {
    const Blob* current = snapshot.find(id);
    const Ptr<Blob> content = find_edition(snapshot, id, edition);
    if (current == nullptr || !holds_name(*current) || !content) {
      return fail(ErrorKind::conflict,
                  "revision {} needs {}, which has been removed; deploy that revision's files instead", revision.number,
                  name_of_blob(state, id));
    }
    BlobSpec& spec = (current->kind == BlobKind::secret ? deploy.secrets : deploy.configs).emplace_back(content->spec);
    spec.labels = current->spec.labels;
  }
  return deploy;
}

}  // namespace shoal::plan
