#include "model/objects/service.hpp"

#include "base/codec.hpp"

namespace shoal {

ModeKind kind_of(const ServiceMode& mode) {
  if (mode.global) return ModeKind::global;
  if (mode.replicated_job) return ModeKind::replicated_job;
  if (mode.global_job) return ModeKind::global_job;
  return ModeKind::replicated;
}

const std::vector<NetworkAttachment>& networks_of(const ServiceSpec& spec) {
  return spec.task.networks.empty() ? spec.networks : spec.task.networks;
}

std::string stack_of(const Labels& service_labels) {
  constexpr std::size_t max_name_size = 63;
  const auto found = service_labels.find(std::string{stack_label});
  return found != service_labels.end() ? found->second.substr(0, max_name_size) : "";
}

const EndpointSpec& endpoint_of(const ServiceSpec& spec) {
  static const EndpointSpec standard;
  return spec.endpoint ? *spec.endpoint : standard;
}

bool differ_only_in_wait_texts(const Service& before, const Service& after) {
  if (before.wait_texts == after.wait_texts) return false;
  Service reworded = before;
  reworded.wait_texts = after.wait_texts;
  return reworded == after;
}

Fields<Replicated> Replicated::fields() { return {field<&Replicated::replicas>("Replicas", always)}; }

Fields<ReplicatedJob> ReplicatedJob::fields() {
  return {field<&ReplicatedJob::max_concurrent>("MaxConcurrent"),
          field<&ReplicatedJob::total_completions>("TotalCompletions")};
}

Fields<ServiceMode> ServiceMode::fields() {
  return {
      field<&ServiceMode::replicated>("Replicated"),
      field<&ServiceMode::global>("Global"),
      field<&ServiceMode::replicated_job>("ReplicatedJob"),
      field<&ServiceMode::global_job>("GlobalJob"),
  };
}

Fields<UpdateConfig> UpdateConfig::fields() {
  return {
      field<&UpdateConfig::parallelism>("Parallelism", always),
      field<&UpdateConfig::delay>("Delay"),
      field<&UpdateConfig::failure_action>("FailureAction"),
      field<&UpdateConfig::monitor>("Monitor"),
      field<&UpdateConfig::max_failure_ratio>("MaxFailureRatio", always),
      field<&UpdateConfig::order>("Order"),
  };
}

Fields<ServiceSpec> ServiceSpec::fields() {
  return {
      field<&ServiceSpec::name>("Name"),           field<&ServiceSpec::labels>("Labels", always),
      field<&ServiceSpec::task>("TaskTemplate"),   field<&ServiceSpec::mode>("Mode"),
      field<&ServiceSpec::update>("UpdateConfig"), field<&ServiceSpec::rollback>("RollbackConfig"),
      field<&ServiceSpec::networks>("Networks"),   field<&ServiceSpec::endpoint>("EndpointSpec"),
  };
}

Fields<VirtualIp> VirtualIp::fields() {
  return {field<&VirtualIp::network>("NetworkID"), field<&VirtualIp::address>("Addr")};
}

Fields<UpdateStatus> UpdateStatus::fields() {
  return {
      field<&UpdateStatus::state>("State"),
      field<&UpdateStatus::started_at>("StartedAt"),
      field<&UpdateStatus::completed_at>("CompletedAt"),
      field<&UpdateStatus::message>("Message"),
  };
}

Fields<UpdateTally> UpdateTally::fields() {
  return {
      field<&UpdateTally::slots>("Slots"),
      field<&UpdateTally::failures>("Failures"),
      field<&UpdateTally::last_failure>("LastFailure"),
      field<&UpdateTally::began>("Began"),
      field<&UpdateTally::displaced>("Displaced"),
      field<&UpdateTally::has_standby_failed>("StandbyFailed"),
  };
}

Fields<JobStatus> JobStatus::fields() {
  return {field<&JobStatus::iteration>("Iteration"), field<&JobStatus::last_execution>("LastExecution")};
}

Fields<ScheduleStatus> ScheduleStatus::fields() {
  return {field<&ScheduleStatus::checked_until>("CheckedUntil"), field<&ScheduleStatus::next_tick>("NextTick"),
          field<&ScheduleStatus::is_running>("Running"), field<&ScheduleStatus::is_queued>("Queued"),
          field<&ScheduleStatus::skipped_ticks>("SkippedTicks")};
}

Fields<RebalanceStatus> RebalanceStatus::fields() {
  return {field<&RebalanceStatus::nodes>("Nodes"), field<&RebalanceStatus::began>("Began")};
}

Fields<WaitTexts> WaitTexts::fields() {
  return {field<&WaitTexts::no_address>("NoAddress"), field<&WaitTexts::no_node>("NoNode")};
}

Fields<Service> Service::fields() {
  return {
      field<&Service::id>("ID"),
      field<&Service::meta>("Meta"),
      field<&Service::spec>("Spec"),
      field<&Service::previous_spec>("PreviousSpec"),
      field<&Service::registry_auth>("RegistryAuth"),
      field<&Service::previous_registry_auth>("PreviousRegistryAuth"),
      field<&Service::ports>("Ports"),
      field<&Service::virtual_ips>("VirtualIPs"),
      field<&Service::update_status>("UpdateStatus"),
      field<&Service::job_status>("JobStatus"),
      field<&Service::update_tally>("UpdateTally"),
      field<&Service::pins>("Pins"),
      field<&Service::previous_pins>("PreviousPins"),
      field<&Service::network_names>("NetworkNames"),
      field<&Service::replacement>("Tenure"),
      field<&Service::is_retired>("Retired"),
      field<&Service::rollback_cause>("RollbackCause"),
      field<&Service::schedule>("Schedule"),
      field<&Service::rebalance>("Rebalance"),
      field<&Service::has_restored_spec>("RestoredSpec"),
      field<&Service::wait_texts>("WaitTexts"),
  };
}

}  // namespace shoal
