// How a service is reached: what its name resolves to, and its published ports.
#pragma once

#include <optional>
#include <vector>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

enum class Protocol { tcp, udp, sctp };
constexpr auto names(Protocol /*protocol*/) { return std::array{"tcp", "udp", "sctp"}; }

enum class PublishMode { ingress, host };
constexpr auto names(PublishMode /*mode*/) { return std::array{"ingress", "host"}; }

struct PortConfig {
  std::string name;
  Protocol protocol = Protocol::tcp;
  std::uint16_t target = 0;
  std::uint16_t published = 0;  // In a spec, 0 asks Shoal to choose.
  PublishMode mode = PublishMode::ingress;

  bool operator==(const PortConfig&) const = default;
  static Fields<PortConfig> fields();
};

// Parses a target port: "80", "80/tcp" or "53/udp".
std::optional<PortConfig> parse_target_port(std::string_view text);

enum class ResolutionMode { vip, dnsrr };
constexpr auto names(ResolutionMode /*mode*/) { return std::array{"vip", "dnsrr"}; }

struct EndpointSpec {
  ResolutionMode mode = ResolutionMode::vip;
  std::vector<PortConfig> ports;

  bool operator==(const EndpointSpec&) const = default;
  static Fields<EndpointSpec> fields();
};

}  // namespace shoal
