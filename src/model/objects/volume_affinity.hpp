// The node on which a slot last wrote to its named volumes or bind mounts.
#pragma once

#include <vector>

#include "model/objects/object.hpp"

namespace shoal {

// It goes by the service's name, and so outlasts the service: a stack that is deployed again finds its data. It also
// outlasts the node, because removing a node does not say that its data is no longer wanted.
struct VolumeAffinity {
  VolumeAffinityId id;  // "<service>.<slot>"
  NodeId node;
  std::vector<std::string> volumes;  // As the spec names them, sorted.
  Timestamp since;
  Revision created_revision =
      0;                 // Of the slot's newest task that has run. An older one in the slot's history cannot undo that.
  std::string hostname;  // The node's. Empty until the fields below have been filled in.
  std::vector<std::string> volume_names;  // `volumes`, with their templates expanded.
  std::vector<std::string> bind_sources;
  std::vector<std::string> former_hosts;  // Where moves of the slot have left copies of its volumes, the latest last.
  bool is_released = false;               // The operator has let the slot start without this data.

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
