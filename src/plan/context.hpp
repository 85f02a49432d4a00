// All that a decision may know besides the snapshot. A test or a simulation supplies its own time and IDs.
#pragma once

#include <functional>
#include <string>

#include "model/objects/cluster.hpp"

namespace shoal::plan {

struct Context {
  Timestamp now;
  std::function<std::string()> mint_id;
  std::function<std::string(const Authority&)> generate_join_token;
  std::function<std::string()> generate_unlock_key;
  // Checks the CA that the settings supply, or makes one if they supply none.
  std::function<Result<Authority>(const CaConfig&)> make_authority;
  Timestamp awake_since;  // When this manager became the leader. No node could reconnect to it earlier.
};

}  // namespace shoal::plan
