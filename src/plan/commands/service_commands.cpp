#include "base/codec.hpp"
#include "base/text.hpp"
#include "model/labels/autoscale.hpp"
#include "model/labels/port_access.hpp"
#include "model/state/lookup.hpp"
#include "model/validate/label_effects.hpp"
#include "model/validate/spec_sizes.hpp"
#include "model/validate/validate.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/commands/apply_spec.hpp"
#include "plan/commands/carry_over.hpp"
#include "plan/commands/cluster_limits.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/commands/volume_warnings.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/orchestrator/autoscaler.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/replace/generations.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/volume_affinity.hpp"
#include "plan/stacks/history.hpp"

namespace shoal::plan {
namespace {

// The store refuses a record that grows past this size.
constexpr std::size_t max_service_record_size = std::size_t{4} << 20;

Result<ServiceSpec> normalised(ServiceSpec spec, std::string_view default_name) {
  if (spec.name.empty()) spec.name = default_name;
  if (spec.mode == ServiceMode{}) spec.mode.replicated = Replicated{};
  if (auto& job = spec.mode.replicated_job) {
    job->max_concurrent = job->max_concurrent.value_or(1);
    job->total_completions = job->total_completions.value_or(*job->max_concurrent);
  }
  if (const auto valid = validate(spec); !valid) return as_rpc(valid.error());
  return spec;
}

Result<Service> updated(const Snapshot& snapshot, const Service& service, ServiceSpec spec,
                        const UpdateService& command) {
  if (spec.name != service.spec.name) {
    return refuse(ErrorKind::unsupported, "renaming services is not supported; create a new service instead");
  }
  if (kind_of(spec.mode) != kind_of(service.spec.mode)) {
    return refuse(ErrorKind::unsupported, "service mode change is not allowed; remove the service and create it again");
  }
  if (!command.registry_auth.empty()) return apply_spec(snapshot, service, std::move(spec), command.registry_auth);
  if (command.auth_source == AuthSource::spec)
    return apply_spec(snapshot, service, std::move(spec), service.registry_auth);
  if (!service.previous_spec) return fail(ErrorKind::invalid, "service does not have a previous spec");
  return apply_spec(snapshot, service, std::move(spec), service.previous_registry_auth);
}

// `written` is the spec before its networks were resolved.
void keep_network_names(Service& service, const ServiceSpec& written) {
  service.network_names.clear();
  const std::vector<NetworkAttachment>& resolved = networks_of(service.spec);
  if (resolved.size() != networks_of(written).size())
    return;  // One was listed twice, so it cannot read back as written.
  for (std::size_t i = 0; i < resolved.size(); ++i) {
    const NetworkId& given = networks_of(written).at(i).target;
    if (given != resolved[i].target) service.network_names[resolved[i].target] = to_string(given);
  }
}

// The CLI may change more than the number when it scales: it adds a missing tag to the image.
bool has_fewer_replicas(const Service& after, const Service& before) {
  return after.spec.mode.replicated && after.spec.mode.replicated->replicas < before.spec.mode.replicated->replicas;
}

// Scaling must always work, so a service that is too large to be stored with its spec twice gives up its rollback.
// Returns the warnings for the client.
std::vector<std::string> forget_previous_spec_if_too_large(Service& scaled) {
  constexpr std::size_t room_for_status = 1024;
  if (scaled.update_status || encode(scaled).size() + room_for_status <= max_service_record_size) return {};
  scaled.previous_spec.reset();
  scaled.previous_registry_auth.clear();
  scaled.previous_pins.clear();
  return {fmt::format(
      "service {} is too large to keep its previous spec, so it cannot be rolled back; move large values into configs",
      scaled.spec.name)};
}

// Every write of a job runs it again, unless it has a schedule.
Result<Edit> store_service(Service service, const Snapshot& snapshot, const Context& context) {
  const Service* before = snapshot.find(service.id);
  if (is_job(service.spec.mode)) {
    service.has_restored_spec = false;
    if (const auto started = start_or_schedule(service, before, context); !started) return as_rpc(started.error());
  }
  Edit edit = store_object(service, snapshot, context);
  std::vector<std::string>& warnings = edit.receipt.warnings;
  if (service.schedule && service.job_status->iteration == 0) {
    warnings.push_back(
        fmt::format("job {0} first runs at {1}, or with `shoal job run {0}`; pass --detach, or a Docker "
                    "command waits for that run",
                    service.spec.name, format_to_second(*service.schedule->next_tick)));
  }
  if (const Network* full = network_lacking_virtual_ip(snapshot, service)) {
    warnings.push_back(why_allocation_waits(snapshot).value_or(fmt::format(
        "network {} is full, so the service gets its virtual IP there only when an address is free", full->spec.name)));
  }
  return edit;
}

Result<Edit> within_cluster_limits(Result<Edit> edit, const Snapshot& snapshot) {
  if (!edit) return edit;
  if (const auto fits = check_cluster_limits(snapshot, edit->batch); !fits) return propagate(fits);
  return edit;
}

Result<Edit> roll_back_manually(const Snapshot& snapshot, const Service& service, const Context& context) {
  if (!service.previous_spec) {
    return refuse_for_now("service {} does not have a previous spec; use `docker service update` instead", service.id);
  }
  auto restored = apply_previous_spec(snapshot, service);
  if (!restored) return propagate(restored);
  if (!is_job(service.spec.mode)) {
    restored->update_status =
        UpdateStatus{UpdateState::rollback_started, context.now, {}, "manually requested rollback"};
  }
  return within_cluster_limits(store_service(std::move(*restored), snapshot, context), snapshot);
}

// Only a client that asks for nothing but another number overrules the autoscaler.
Result<> settle_autoscaled_count(ServiceSpec& spec, const ServiceSpec& current, bool is_deploy) {
  const auto policy = autoscale_policy_of(spec.labels);
  if (!policy || !spec.mode.replicated) return {};
  if (is_deploy || !is_scaling(spec, current)) {
    keep_autoscaled_count(spec, &current);
  } else if (const std::uint64_t count = spec.mode.replicated->replicas; count < policy->min || count > policy->max) {
    return refuse(ErrorKind::invalid, "label {} keeps {} between {} and {} replicas; change or remove that label first",
                  autoscale_label, spec.name, policy->min, policy->max);
  }
  return {};
}

void add_warnings(Edit& edit, const std::vector<std::string>& warnings) {
  edit.receipt.warnings.insert(edit.receipt.warnings.end(), warnings.begin(), warnings.end());
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateService& command, const Context& context) {
  Service blank{.id = {context.mint_id()}, .meta = new_meta(snapshot, context)};
  auto spec = normalised(command.spec, "service_" + to_string(blank.id));
  if (!spec) return propagate(spec);
  if (const auto fits = check_spec_sizes(*spec, snapshot.all<Blob>()); !fits) return as_rpc(fits.error());
  if (const auto effective = check_label_effects(*spec, nullptr); !effective) return as_rpc(effective.error());
  blank.spec.name = spec->name;
  const Service* holder = find_name_conflict(snapshot, blank);
  if (holder != nullptr) {
    if (!may_replace(command.replaces, *spec, *holder)) {
      return refuse(ErrorKind::conflict,
                    "name conflicts with an existing object: service {} already exists; update it, or {}", spec->name,
                    how_to_replace);
    }
    if (const auto kept = check_ports_stay_private(*spec, holder->spec); !kept && !command.may_widen_ports)
      return as_rpc(kept.error());
    // The new service keeps the port numbers that were chosen for the one that it replaces.
    blank.spec.endpoint = holder->spec.endpoint;
    blank.ports = holder->ports;
  }
  keep_autoscaled_count(*spec, holder != nullptr ? &holder->spec : nullptr);
  auto service = apply_spec(snapshot, blank, std::move(*spec), command.registry_auth);
  if (!service) return propagate(service);
  service->previous_spec.reset();
  if (command.keeps_network_names) keep_network_names(*service, command.spec);
  auto edit = store_service(*service, snapshot, context);
  if (!edit) return edit;
  add_warnings(*edit, volume_warnings(service->spec));
  if (holder != nullptr) mark_replaced(edit->batch, *holder, is_same_spec(holder->spec, service->spec), snapshot);
  return within_cluster_limits(std::move(edit), snapshot);
}

Result<Edit> run(const Snapshot& snapshot, const UpdateService& command, const Context& context) {
  const auto found = look_up_service(snapshot, command.reference);
  if (!found) return propagate(found);
  const Service& old = **found;
  if (is_replaced(old)) {
    return refuse_for_now("service {} has been replaced; update {}, or remove that to bring this one back",
                          shown_name(old), old.spec.name);
  }
  auto spec = normalised(command.spec, old.spec.name);
  if (!spec) return propagate(spec);
  if (command.version != old.meta.version) return out_of_sequence();
  if (command.rollback) return roll_back_manually(snapshot, old, context);
  if (const auto kept = check_ports_stay_private(*spec, old.spec); !kept && !command.may_widen_ports)
    return as_rpc(kept.error());
  if (const auto settled = settle_autoscaled_count(*spec, old.spec, command.is_deploy); !settled)
    return propagate(settled);
  const bool scales = is_scaling(*spec, old.spec);
  if (const auto fits = scales ? Result<>{} : check_spec_sizes(*spec, snapshot.all<Blob>()); !fits)
    return as_rpc(fits.error());
  if (const auto effective = check_label_effects(*spec, &old.spec); !effective) return as_rpc(effective.error());
  auto service = updated(snapshot, old, std::move(*spec), command);
  if (!service) return propagate(service);
  if (!command.is_deploy) carry_over(*service, old);
  if (command.keeps_network_names) keep_network_names(*service, command.spec);
  const bool must_fit = scales || has_fewer_replicas(*service, old);
  const auto size_warnings = must_fit ? forget_previous_spec_if_too_large(*service) : std::vector<std::string>{};
  auto edit = store_service(*service, snapshot, context);
  if (!edit) return edit;
  add_warnings(*edit, content_warnings(snapshot, *service, old));
  add_warnings(*edit, volume_warnings(service->spec));
  add_warnings(*edit, size_warnings);
  return within_cluster_limits(std::move(edit), snapshot);
}

Result<Edit> run(const Snapshot& snapshot, const RemoveService& command, const Context& /*context*/) {
  const Service* exact = snapshot.find(ServiceId{command.reference});
  const auto service =
      exact != nullptr && exact->replacement.was_repeated ? exact : look_up_service(snapshot, command.reference);
  if (!service) return propagate(service);
  Edit edit{delete_service(snapshot, **service), {to_string((*service)->id)}};
  forget_oldest_affinities(edit.batch, snapshot);
  forget_history_with_last_service(edit.batch, **service, snapshot);
  return edit;
}

}  // namespace shoal::plan
