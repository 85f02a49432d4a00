// The first batch of a new cluster.
#pragma once

#include "model/state/batch.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// Checks the cluster's settings and gives the zero ones their defaults, makes the CA and the join tokens, and adds the
// `ingress` network, clear of `to_avoid`, and the stand-ins for `host` and `bridge`.
[[nodiscard]] Result<Batch> bootstrap_cluster(Cluster cluster, const Context& context,
                                              const std::vector<Cidr>& to_avoid = {});

}  // namespace shoal::plan
