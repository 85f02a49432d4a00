// The node on which a slot last wrote to its named volumes or bind mounts.
#pragma once

#include <vector>

#include "model/objects/object.hpp"

namespace shoal {

// An affinity is keyed by the service's name, so it outlasts the service, and a stack that is deployed again finds its
// data. It also outlasts the node, because removing a node does not mean that its data is no longer wanted.
struct VolumeAffinity {
  VolumeAffinityId id;  // "<service>.<slot>"
  NodeId node;
  std::vector<std::string> volumes;  // As the spec names them, sorted.
  Timestamp since;
  // The `created_revision` of the slot's newest task that has run. An older task cannot move the affinity back.
  Revision created_revision = 0;
  std::string hostname;                   // The node's host name. Empty until the fields below have been filled in.
  std::vector<std::string> volume_names;  // `volumes`, with their templates expanded.
  std::vector<std::string> bind_sources;
  // Hosts on which the slot has left old copies of its volumes, the latest last.
  std::vector<std::string> former_hosts;
  bool is_released = false;  // The operator has let the slot start without this data.

  bool operator==(const VolumeAffinity&) const = default;
  static Fields<VolumeAffinity> fields();
};

VolumeAffinityId affinity_id(std::string_view service, std::uint64_t slot);
std::string_view service_name_of(const VolumeAffinity& affinity);

// The names that the engine has for its volumes, as far as they are known.
inline const std::vector<std::string>& volume_names_of(const VolumeAffinity& affinity) {
  return affinity.hostname.empty() ? affinity.volumes : affinity.volume_names;
}

}  // namespace shoal
