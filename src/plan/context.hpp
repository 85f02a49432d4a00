// All that a decision may know besides the snapshot. A test or a simulation supplies its own time and IDs.
#pragma once

#include <functional>
#include <string>

#include "model/objects/audit_entry.hpp"
#include "model/objects/cluster.hpp"

namespace shoal::plan {

struct Context {
  Timestamp now;  // The cluster time; see model/objects/cluster_clock.hpp.
  std::function<std::string()> mint_id;
  std::function<std::string(const Authority&)> generate_join_token;
  std::function<std::string()> generate_unlock_key;
  // Checks the CA that the settings supply, or makes one if they supply none.
  std::function<Result<Authority>(const CaConfig&)> make_authority;
  Timestamp awake_since;    // When this manager became the leader. No node could reconnect to it earlier.
  Duration clock_offset{};  // How far this manager's wall clock is ahead of `now`.
  std::function<Result<TimeZone>(std::string_view name)> load_time_zone;
  Actor actor;  // While a command runs: who has asked for it.

  // Only for what is read outside the cluster's state, such as the dates in a certificate.
  Timestamp wall_time() const { return now + clock_offset; }
};

}  // namespace shoal::plan
