// Shares out a node's generic resources, its GPUs included.
#pragma once

#include "model/labels/host_options.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// `offered` comes from the node unchecked, so the arithmetic must not overflow for any value.
inline bool fits(std::int64_t wanted, std::int64_t offered, std::int64_t used) {
  return wanted == 0 || (offered > used && wanted <= offered - used);
}

// What one task gets of them, or nothing if too few are free.
std::optional<std::vector<GenericResource>> generic_share(const Resources& wanted,
                                                          const std::optional<GpuRequest>& gpus, const Node& node,
                                                          const NodeLoad& load);

}  // namespace shoal::plan
