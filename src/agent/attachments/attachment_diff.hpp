// Compares a node's leases with the plain containers that its engine has on the cluster's networks. Pure.
#pragma once

#include <set>

#include "base/json.hpp"
#include "model/view/view.hpp"

namespace shoal::agent {

// Whether a container in the engine's listing is on a backing network and is not a task.
bool is_attached_container(const Json& listed, const View& view);

struct Eviction {
  std::string container;
  std::string network;  // The engine's name.

  bool operator==(const Eviction&) const = default;
};

struct AttachmentDiff {
  std::map<LeaseId, std::optional<AttachedContainer>> changes;  // Changed holders, to report. None releases the lease.
  std::vector<Eviction> evictions;                              // Containers that run on an address without a lease.
};

// `containers` are the inspected attached containers. Only leases in `idle` are released, because the container of any
// other lease may be about to be created.
AttachmentDiff diff_attachments(const View& view, const std::vector<Json>& containers, const std::set<LeaseId>& idle);

}  // namespace shoal::agent
