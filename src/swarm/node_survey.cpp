#include "swarm/node_survey.hpp"

#include "base/codec.hpp"

namespace shoal::swarm {

Fields<ContainerLink> ContainerLink::fields() {
  return {field<&ContainerLink::name>("Name"),       field<&ContainerLink::network>("NetworkID"),
          field<&ContainerLink::address>("Address"), field<&ContainerLink::is_static>("Static"),
          field<&ContainerLink::aliases>("Aliases"), field<&ContainerLink::driver_options>("DriverOpts")};
}

Fields<EngineContainer> EngineContainer::fields() {
  return {field<&EngineContainer::id>("ID"),
          field<&EngineContainer::name>("Name"),
          field<&EngineContainer::task>("TaskID"),
          field<&EngineContainer::is_running>("Running"),
          field<&EngineContainer::is_removed_on_exit>("AutoRemove"),
          field<&EngineContainer::network_mode>("NetworkMode"),
          field<&EngineContainer::links>("Links"),
          field<&EngineContainer::bound_addresses>("BoundAddresses"),
          field<&EngineContainer::has_net_admin>("NetAdmin"),
          field<&EngineContainer::mounts_engine_socket>("MountsEngineSocket"),
          field<&EngineContainer::mounts_socket_directory>("MountsSocketDirectory")};
}

Fields<NodeSurvey> NodeSurvey::fields() {
  return {field<&NodeSurvey::obstacles>("Obstacles"),      field<&NodeSurvey::etcd_problem>("EtcdProblem"),
          field<&NodeSurvey::listen>("ListenAddress"),     field<&NodeSurvey::advertise>("AdvertiseAddress"),
          field<&NodeSurvey::data_address>("DataAddress"), field<&NodeSurvey::is_pinned>("Pinned"),
          field<&NodeSurvey::network_info>("NetworkInfo"), field<&NodeSurvey::release>("Release"),
          field<&NodeSurvey::volumes>("Volumes"),          field<&NodeSurvey::containers>("Containers")};
}

}  // namespace shoal::swarm
