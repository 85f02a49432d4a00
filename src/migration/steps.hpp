// The steps that the coordinator of an import has each node take. Each can be repeated, and ends in a phase.
//
//   step      what the node does                                                          phase
//   prepare   builds its router beside Swarm's networks, and saves its future identity    prepared
//   release   takes that back. No task has noticed anything                               enrolled
//   swap      moves each container to Shoal's networks, and takes over published ports    swapped
//   commit    restarts the engine without Swarm, while the containers run on              committed
//   join      becomes a member of the Shoal cluster                                       joined
//
//   leave     stops every task, and removes what Shoal made                               leaving
//   restore   restarts the engine with Swarm's directory                                  restored
//   resume    starts the plain containers that were running                               enrolled
#pragma once

#include "protocol/credentials.hpp"
#include "swarm/node_survey.hpp"
#include "swarm/way_back.hpp"

namespace shoal::migration {

using shoal::to_string;  // So that fmt finds it for this namespace's enums.

// The first three, `confirm` and `unlock` leave the phase as it is.
enum class Step {
  ping,
  survey,
  check_undo,
  prepare,
  release,
  swap,
  commit,
  join,
  confirm,
  leave,
  restore,
  unlock,
  resume
};
constexpr auto names(Step /*step*/) {
  return std::array{"ping", "survey",  "check-undo", "prepare", "release", "swap",  "commit",
                    "join", "confirm", "leave",      "restore", "unlock",  "resume"};
}

// The names are stored, so they must not change.
enum class Phase { none, enrolled, prepared, swapped, committing, committed, joined, leaving, restored };
constexpr auto names(Phase /*phase*/) {
  return std::array{"none",      "enrolled", "prepared", "swapped", "committing",
                    "committed", "joined",   "leaving",  "restored"};
}

// What a node needs in order to be a member of the imported cluster.
struct Admission {
  protocol::Credentials credentials;
  HostPort manager;
  HostPort listen;
  HostPort advertise;
  Ipv4 data_address;
  bool is_pinned = false;

  static Fields<Admission> fields();
};

struct Order {
  // For `prepare`.
  std::optional<Admission> admission;  // The coordinator saves its own, along with the store.
  std::string topology;
  std::vector<swarm::EngineContainer> kept;
  swarm::WayBack way_back;  // Only for managers.
  // For `unlock`.
  std::string unlock_key;

  static Fields<Order> fields();
};

struct Reply {
  std::vector<std::string> warnings;
  std::optional<swarm::NodeSurvey> survey;

  static Fields<Reply> fields();
};

}  // namespace shoal::migration
