#include "model/objects/port.hpp"

#include "base/codec.hpp"

namespace shoal {

std::optional<PortConfig> parse_target_port(std::string_view text) {
  const auto [digits, name] = cut(trim(text), '/');
  const auto number = parse_integer<std::uint16_t>(digits);
  const auto protocol = parse_enum<Protocol>(name.value_or("tcp"));
  if (number.value_or(0) == 0 || !protocol || protocol == Protocol::sctp) return std::nullopt;
  return PortConfig{.protocol = *protocol, .target = *number};
}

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
