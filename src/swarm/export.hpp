// A Swarm's whole state, as one of its managers gives it.
#pragma once

#include "base/json.hpp"
#include "swarm/raft/store.hpp"

namespace shoal::swarm {

// Each Json is the engine's reply to the GET of that name.
struct Export {
  Json swarm;
  Json nodes;
  Json networks;  // Those of the swarm scope, with the hidden `host` and `bridge`.
  Json secrets;
  Json configs;
  Json services;
  Json tasks;
  std::string unlock_key;
  RaftStore raft;
};

// The state of the Raft files whose objects have the IDs and versions that the API has shown. Fails if neither does, as
// when the Swarm was written to between the two readings.
[[nodiscard]] Result<RaftStore> match_with_api(RaftStates states, const Export& api);

}  // namespace shoal::swarm
