#include "network/saved_topology.hpp"

#include "base/log.hpp"
#include "io/os/file.hpp"
#include "network/topology_log.hpp"

namespace shoal::network {

Result<Ptr<Topology>> read_topology(const std::string& path) {
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found)) return nullptr;
  if (!text) return propagate(text);
  auto topology = TopologyLogReader{}.read(*text);
  if (topology) return topology;
  if (failed_with(topology, ErrorKind::unsupported)) return propagate(topology, path);
  // The file is not synced to disk, so a power cut may corrupt it. The manager sends the topology again.
  log::warning("ignoring {}: {}", path, topology.error().message);
  return nullptr;
}

Failure refuse_to_switch(std::string_view former) {
  return fail(ErrorKind::conflict,
              "this node joined its cluster with --dataplane {0}; start with that again, and run `docker swarm leave` "
              "before you change it",
              former);
}

}  // namespace shoal::network
