#include "model/objects/task.hpp"

#include "base/codec.hpp"
#include "model/objects/health.hpp"

namespace shoal {

bool is_serving(const Task& task) {
  return task.status.state == TaskState::running && is_wanted(task.desired) && !task.status.unhealthy;
}

bool is_starting(const Task& task) {
  return task.desired >= TaskState::running && is_wanted(task.desired) && task.status.state < TaskState::running &&
         !task.status.unhealthy;
}

std::string task_name(const Task& task, const TaskTemplate& task_template) {
  const std::string place = task.slot != 0 ? std::to_string(task.slot) : to_string(task.node);
  return fmt::format("{}.{}.{}", task_template.service_name, place, task.id);
}

Fields<ContainerStatus> ContainerStatus::fields() {
  return {
      field<&ContainerStatus::container_id>("ContainerID", always),
      field<&ContainerStatus::pid>("PID", always),
      field<&ContainerStatus::exit_code>("ExitCode", always),
  };
}

Fields<TaskStatus> TaskStatus::fields() {
  // Shoal 0.1.0 marks an unhealthy task only by its error text. "Err" is earlier in the table, so it has been read.
  Field<TaskStatus> health = field<&TaskStatus::unhealthy>("Unhealthy");
  health.read = [](JsonReader& in, const Json& json, TaskStatus& status) {
    status.unhealthy = status.error == unhealthy_error;
    read_json(in, json, status.unhealthy);
  };
  return {
      field<&TaskStatus::timestamp>("Timestamp"),
      field<&TaskStatus::state>("State"),
      field<&TaskStatus::message>("Message"),
      field<&TaskStatus::error>("Err"),
      field<&TaskStatus::container>("ContainerStatus"),
      field<&TaskStatus::exposed_ports>("ExposedPorts"),
      health,
  };
}

Fields<TaskTemplate> TaskTemplate::fields() {
  return {
      field<&TaskTemplate::id>("ID"),
      field<&TaskTemplate::service>("ServiceID"),
      field<&TaskTemplate::service_name>("ServiceName"),
      field<&TaskTemplate::service_labels>("ServiceLabels"),
      field<&TaskTemplate::spec>("Spec"),
      field<&TaskTemplate::endpoint>("EndpointSpec"),
      field<&TaskTemplate::pins>("Pins"),
  };
}

Fields<Interface> Interface::fields() {
  return {
      field<&Interface::network>("NetworkID"),
      field<&Interface::address>("Address"),
      field<&Interface::primary>("Primary"),
      field<&Interface::encrypted>("Encrypted"),
  };
}

Fields<Task> Task::fields() {
  // Most tasks have no reason, so it is left out. A reason that only a newer release knows is read as none.
  Field<Task> reason_field = field<&Task::reason>("Reason");
  reason_field.write = [](JsonWriter& out, const Field<Task>& self, const Task& task) {
    if (task.reason != TaskReason::none) write_member(out, self.name, task.reason);
  };
  reason_field.read = [](JsonReader& in, const Json& json, Task& task) {
    std::string name;
    read_json(in, json, name);
    task.reason = parse_enum<TaskReason>(name).value_or(TaskReason::none);
  };
  return {
      field<&Task::id>("ID"),
      field<&Task::meta>("Meta"),
      field<&Task::service>("ServiceID"),
      field<&Task::task_template>("BlueprintID"),
      field<&Task::slot>("Slot"),
      field<&Task::node>("NodeID"),
      field<&Task::desired>("DesiredState"),
      field<&Task::status>("Status"),
      field<&Task::interfaces>("Interfaces"),
      field<&Task::host_ports>("HostPorts"),
      field<&Task::generic_resources>("GenericResources"),
      field<&Task::job_iteration>("JobIteration"),
      field<&Task::barrier_revision>("Fence"),
      field<&Task::created_revision>("Born"),
      field<&Task::origin>("Origin"),
      field<&Task::start_after>("StartAfter"),
      field<&Task::running_since>("RunningSince"),
      field<&Task::reserved_nano_cpus>("ReservedNanoCPUs"),
      field<&Task::reserved_memory_bytes>("ReservedMemoryBytes"),
      field<&Task::has_egress>("MayLeave"),
      field<&Task::blocked>("Blocked"),
      field<&Task::restarts_exhausted>("GivenUp"),
      field<&Task::crashes>("Crashes"),
      field<&Task::failures>("Failures"),
      field<&Task::is_abandoned>("Disowned"),
      reason_field,
      field<&Task::reason_since>("ReasonSince"),
      field<&Task::had_no_volume>("HadNoVolume"),
      field<&Task::has_local_networks>("HasLocalNetworks"),
      field<&Task::yields_default_route>("YieldsDefaultRoute"),
      field<&Task::predecessor>("Predecessor"),
      field<&Task::stops_first>("StopsFirst"),
      field<&Task::is_displacing>("Displacing"),
      field<&Task::is_overdue>("Overdue"),
      field<&Task::slot_was_unplaced>("SlotWasUnplaced"),
      field<&Task::is_rebalancing>("Rebalancing"),
      field<&Task::is_standby>("Standby"),
      field<&Task::stop_requested_at>("StopRequestedAt"),
      field<&Task::rejected_by>("RejectedBy"),
      field<&Task::rejection_rounds>("RejectionRounds"),
  };
}

}  // namespace shoal
