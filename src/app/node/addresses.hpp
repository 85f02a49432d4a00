// Resolves the address flags of `swarm init` and `swarm join`, and chooses defaults for those that were omitted.
#pragma once

#include "model/membership.hpp"

namespace shoal::app {

struct HostInterface {
  std::string name;
  Ipv4 address;
};

// This machine's IPv4 addresses on interfaces that are up.
std::vector<HostInterface> host_interfaces();

struct ManagerAddresses {
  HostPort listen;
  HostPort advertise;
  Ipv4 data_path;
};

[[nodiscard]] Result<ManagerAddresses> choose_manager_addresses(const NodeAddresses& given,
                                                                const std::vector<HostInterface>& interfaces);

// Nothing if the worker gave no address, and so is to use the one that the manager sees.
[[nodiscard]] Result<std::optional<Ipv4>> choose_worker_address(const NodeAddresses& given,
                                                                const std::vector<HostInterface>& interfaces);

// The addresses that a joining node would listen on and advertise if it were promoted. An empty host in `advertise`
// means the address that the leader sees.
struct CandidateAddresses {
  HostPort listen;
  HostPort advertise;
};
[[nodiscard]] Result<CandidateAddresses> choose_candidate_addresses(const NodeAddresses& given,
                                                                    const std::vector<HostInterface>& interfaces);

// Whether --data-path-addr names an address, which is then the only one that other nodes use.
bool pins_data_path(const NodeAddresses& given, const std::vector<HostInterface>& interfaces);

[[nodiscard]] Result<HostPort> parse_manager_address(std::string_view text);

}  // namespace shoal::app
