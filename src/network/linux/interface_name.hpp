// The endpoint option `com.docker.network.endpoint.ifname`, which names a container's link.
//
// The engine takes only a prefix from a plugin, and adds a number. So the link is renamed once the engine has
// configured it, and keeps the engine's name as an alternative one, by which the engine later removes it.
#pragma once

#include "network/linux/router/addressing.hpp"

namespace shoal::network {

struct InterfaceName {
  std::string sandbox;  // The container's network namespace.
  Ipv4 address;
  std::string name;
};

// The prefix to give the engine. It leads to the name itself where that is possible, and otherwise to one that is not
// in the way of any other link. Fails if Linux would not take the name.
[[nodiscard]] Result<std::string> prefix_for_interface(std::string_view name, Ipv4 address);

// Blocks. The link keeps its routes.
[[nodiscard]] Result<> rename_interface(const InterfaceName& wanted);

}  // namespace shoal::network
