// Finds a local container's interface in the topology by its address, and derives its gateway and routes. Pure.
#pragma once

#include "network/linux/plugin.hpp"

namespace shoal::network {

// Points into the topology.
struct LocalInterface {
  const Endpoint* endpoint = nullptr;
  const Interface* interface = nullptr;
  const Network* network = nullptr;
};

// `topology` is null on a node that is in no cluster.
[[nodiscard]] Result<LocalInterface> find_local_interface(Ipv4 address, const Topology* topology);

// What the plugin tells the engine about the interface. `link` is the container's end of its veth pair.
Attachment make_attachment(const LocalInterface& local, std::string link);

}  // namespace shoal::network
