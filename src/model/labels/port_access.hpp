// The labels shoal.publish.PORT.address and shoal.publish.PORT.allow: where a port is published, and for whom.
#pragma once

#include "base/ip_range.hpp"
#include "model/objects/service.hpp"
#include "model/objects/task.hpp"

namespace shoal {

// An empty list restricts nothing.
struct PortAccess {
  std::vector<IpRange> addresses;  // Of the node.
  std::vector<IpRange> clients;

  bool is_restricted() const { return !addresses.empty() || !clients.empty(); }
  bool listens_on(const IpRange& address) const;
  bool admits(const IpRange& client) const;
  bool shares_address_with(const PortAccess& other) const;

  bool operator==(const PortAccess&) const = default;
  static Fields<PortAccess> fields();
};

struct RestrictedPort {
  PortConfig port;
  PortAccess access;

  bool operator==(const RestrictedPort&) const = default;
  static Fields<RestrictedPort> fields();
};

enum class PortRule { address, allow };
constexpr auto names(PortRule /*rule*/) { return std::array{"address", "allow"}; }

// The key of such a label. Without a protocol, it is for TCP and UDP alike.
struct PortLabel {
  std::uint16_t number = 0;
  std::optional<Protocol> protocol;
  PortRule rule = PortRule::address;

  static std::optional<PortLabel> parse(std::string_view key);
  // `port` is as the spec has it. One without a published number goes by its target.
  static PortLabel naming(const PortConfig& port, PortRule rule);
  bool applies_to(const PortConfig& port) const;

  auto operator<=>(const PortLabel&) const = default;
};

std::string to_string(const PortLabel& label);

// The value of such a label. "all" gives an empty list.
[[nodiscard]] Result<std::vector<IpRange>> parse_port_rule(std::string_view value);

// All such labels of one service. Ports are given as the spec has them.
class PortRules {
 public:
  explicit PortRules(const Labels& service_labels);

  bool empty() const { return rules_.empty(); }
  // Null if no label sets that rule for the port.
  const std::vector<IpRange>* find(const PortConfig& port, PortRule rule) const;
  PortAccess access_to(const PortConfig& port) const;

 private:
  std::map<PortLabel, std::vector<IpRange>> rules_;
};

// The restricted ones among a spec's ports of one mode. `numbered` has all ports of that mode in the same order, each
// with its published number, and may have ports of the other mode too.
std::vector<RestrictedPort> restricted_ports(const Labels& service_labels, const EndpointSpec& endpoint,
                                             PublishMode mode, const std::vector<PortConfig>& numbered);

// Those of a task's host-mode ports, with the numbers that the spec gives them.
inline std::vector<RestrictedPort> restricted_host_ports(const TaskTemplate& task_template) {
  const EndpointSpec& endpoint = task_template.endpoint;
  return restricted_ports(task_template.service_labels, endpoint, PublishMode::host, endpoint.ports);
}

// Refuses a spec that would lift a restriction of the current one only by not mentioning it.
[[nodiscard]] Result<> check_ports_stay_private(const ServiceSpec& spec, const ServiceSpec& current);
// Gives such a spec those restrictions instead, for a rollback, which nobody can amend.
void keep_ports_private(ServiceSpec& spec, const ServiceSpec& current);

}  // namespace shoal
