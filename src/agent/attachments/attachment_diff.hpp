// Compares a node's leases with the plain containers that its engine has on the cluster's networks. Pure.
#pragma once

#include <set>

#include "base/json.hpp"
#include "model/view/view.hpp"

namespace shoal::agent {

// Whether a container, as the engine lists it, is on a network of ours and is no task.
bool is_guest(const Json& listed, const View& view);

struct Eviction {
  std::string container;
  std::string network;  // The engine's name.

  bool operator==(const Eviction&) const = default;
};

struct AttachmentDiff {
  std::map<LeaseId, std::optional<AttachedContainer>> news;  // For the manager.
  std::vector<Eviction> evictions;  // Running on an address that the cluster may give to another.
  // The resolver to put first in each resolv.conf, for containers that were connected after they were created.
  std::map<std::string, Ipv4> resolvers;
};

// `containers` are inspected guests. Only leases in `idle` are given back, as others' containers may be on their way.
AttachmentDiff compare_guests(const View& view, const std::vector<Json>& containers, const std::set<LeaseId>& idle);

}  // namespace shoal::agent
