#include "model/port.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<PortConfig> PortConfig::fields() {
  return {
      field<&PortConfig::name>("Name"),         field<&PortConfig::protocol>("Protocol"),
      field<&PortConfig::target>("TargetPort"), field<&PortConfig::published>("PublishedPort"),
      field<&PortConfig::mode>("PublishMode"),
  };
}

Fields<EndpointSpec> EndpointSpec::fields() {
  return {field<&EndpointSpec::mode>("Mode"), field<&EndpointSpec::ports>("Ports")};
}

}  // namespace shoal
