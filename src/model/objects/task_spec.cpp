#include "model/objects/task_spec.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<RestartPolicy> RestartPolicy::fields() {
  return {
      field<&RestartPolicy::condition>("Condition"),
      field<&RestartPolicy::delay>("Delay"),
      field<&RestartPolicy::max_attempts>("MaxAttempts", always),
      field<&RestartPolicy::window>("Window"),
  };
}

Fields<Spread> Spread::fields() { return {field<&Spread::descriptor>("SpreadDescriptor", always)}; }

Fields<PlacementPreference> PlacementPreference::fields() { return {field<&PlacementPreference::spread>("Spread")}; }

Fields<Placement> Placement::fields() {
  return {
      field<&Placement::constraints>("Constraints"),
      field<&Placement::preferences>("Preferences"),
      field<&Placement::max_replicas>("MaxReplicas"),
      field<&Placement::platforms>("Platforms"),
  };
}

Fields<NetworkAttachment> NetworkAttachment::fields() {
  return {
      field<&NetworkAttachment::target>("Target"),
      field<&NetworkAttachment::aliases>("Aliases"),
      field<&NetworkAttachment::driver_options>("DriverOpts"),
  };
}

Fields<TaskSpec> TaskSpec::fields() {
  return {
      field<&TaskSpec::container>("ContainerSpec"),
      field<&TaskSpec::resources>("Resources"),
      field<&TaskSpec::restart_policy>("RestartPolicy"),
      field<&TaskSpec::placement>("Placement"),
      field<&TaskSpec::networks>("Networks"),
      field<&TaskSpec::log_driver>("LogDriver"),
      field<&TaskSpec::force_update>("ForceUpdate", always),
      field<&TaskSpec::runtime>("Runtime"),
  };
}

}  // namespace shoal
