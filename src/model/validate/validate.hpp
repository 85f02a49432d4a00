// Checks of a spec that need no cluster state. The messages start with Swarm's wording. A mistake is `invalid`, and a
// feature that Shoal lacks is `unsupported`.
#pragma once

#include "model/objects/blob.hpp"
#include "model/objects/cluster.hpp"
#include "model/objects/network.hpp"
#include "model/objects/service.hpp"

namespace shoal {

inline constexpr std::uint64_t max_replicas = 100'000;

// These take specs that have been given their defaults.
[[nodiscard]] Result<> validate(const ServiceSpec& spec);
[[nodiscard]] Result<> validate(const NetworkSpec& spec);
[[nodiscard]] Result<> validate(const BlobSpec& spec, BlobKind kind);
[[nodiscard]] Result<> validate(const ClusterSpec& spec);

// Checks a range that overlay addresses are to come from.
[[nodiscard]] Result<> validate_subnet(Cidr subnet);

}  // namespace shoal
