#include "model/lookup.hpp"
#include "model/validate.hpp"
#include "plan/addresses.hpp"
#include "plan/adopt_spec.hpp"
#include "plan/commands.hpp"
#include "plan/homes.hpp"
#include "plan/refusal.hpp"

namespace shoal::plan {
namespace {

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
  if (!command.registry_auth.empty()) return adopt_spec(snapshot, service, std::move(spec), command.registry_auth);
  if (command.auth_source == AuthSource::spec)
    return adopt_spec(snapshot, service, std::move(spec), service.registry_auth);
  if (!service.previous_spec) return fail(ErrorKind::invalid, "service does not have a previous spec");
  return adopt_spec(snapshot, service, std::move(spec), service.previous_registry_auth);
}

Result<Service> rolled_back(const Snapshot& snapshot, const Service& service, const Context& context) {
  if (!service.previous_spec) {
    return refuse_for_now("service {} does not have a previous spec; use `docker service update` instead", service.id);
  }
  auto restored = adopt_spec(snapshot, service, *service.previous_spec, service.previous_registry_auth);
  if (restored && !is_job(service.spec.mode)) {
    restored->update_status =
        UpdateStatus{UpdateState::rollback_started, context.now, {}, "manually requested rollback"};
  }
  return restored;
}

// Every write of a job runs it again.
Edit storing_service(Service service, const Snapshot& snapshot, const Context& context) {
  if (is_job(service.spec.mode)) {
    service.job_status = JobStatus{service.job_status ? service.job_status->iteration + 1 : 0, context.now};
  }
  Edit edit = storing(service, snapshot, context);
  std::vector<std::string>& warnings = edit.receipt.warnings;
  if (const Network* full = network_lacking_virtual_ip(snapshot, service)) {
    warnings.push_back(fmt::format(
        "network {} is full, so the service gets its virtual IP there only when an address is free", full->spec.name));
  }
  return edit;
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateService& command, const Context& context) {
  const Service blank{.id = {context.mint_id()}, .meta = new_meta(snapshot, context)};
  auto spec = normalised(command.spec, "service_" + blank.id.text);
  if (!spec) return pass_on(spec);
  if (is_name_taken(snapshot.all<Service>(), spec->name)) {
    return refuse(
        ErrorKind::conflict,
        "name conflicts with an existing object: service {} already exists; update it, or choose another name",
        spec->name);
  }
  auto service = adopt_spec(snapshot, blank, std::move(*spec), command.registry_auth);
  if (!service) return pass_on(service);
  service->previous_spec.reset();
  return storing_service(std::move(*service), snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const UpdateService& command, const Context& context) {
  const auto found = look_up_service(snapshot, command.reference);
  if (!found) return pass_on(found);
  const Service& old = **found;
  auto spec = normalised(command.spec, old.spec.name);
  if (!spec) return pass_on(spec);
  if (command.version != old.meta.version) return out_of_sequence();
  auto service =
      command.rollback ? rolled_back(snapshot, old, context) : updated(snapshot, old, std::move(*spec), command);
  if (!service) return pass_on(service);
  return storing_service(std::move(*service), snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const RemoveService& command, const Context& /*context*/) {
  const auto service = look_up_service(snapshot, command.reference);
  if (!service) return pass_on(service);
  Edit edit = erasing((*service)->id);
  forget_oldest_homes(edit.batch, snapshot);
  return edit;
}

}  // namespace shoal::plan
