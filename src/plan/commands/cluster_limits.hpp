// The limits on what the cluster's services ask for together.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

inline constexpr std::uint64_t max_cluster_tasks = 150'000;
inline constexpr std::uint64_t max_cluster_ports = 20'000;

// Refuses a command's batch that raises the cluster's tasks or published ports past the limit. One that adds none
// passes, even in a cluster that is past the limit already.
[[nodiscard]] Result<> check_cluster_limits(const Snapshot& snapshot, const Batch& batch);

}  // namespace shoal::plan
