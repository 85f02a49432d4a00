// Who should be a manager, who is one to etcd, and what to do about the difference. Pure.
//
// Members change one at a time. A new one has no vote until it has caught up, and none is removed unless those who
// stay have just shown that they make a quorum.
#pragma once

#include <optional>
#include <vector>

#include "model/objects/object.hpp"

namespace shoal::ha {

enum class RaftRole { none, learner, voter };

enum class MemberHealth {
  silent,
  empty,  // It has no store that it can use.
  behind,
  in_step,
};

struct MemberStatus {
  NodeId node;
  bool is_wanted = false;  // Its role is manager.
  RaftRole place = RaftRole::none;
  MemberHealth shape = MemberHealth::silent;
  bool is_resting = false;  // It has just failed to be enrolled, and others should have their turn.
  std::string member;       // Its ID in etcd.
  std::string trouble;
};

// Every member of etcd, and every node that has a manager's address.
using MemberList = std::vector<MemberStatus>;

// Whether the other voters that are in step would be a quorum without it.
bool can_spare(const MemberList& roll, const NodeId& node);

// Who could take the lead from it. Null if nobody.
const MemberStatus* successor_to(const MemberList& roll, const NodeId& leader);

struct Step {
  enum class Kind {
    remove,     // From etcd.
    hand_over,  // To it, since a leader cannot remove itself.
    release,    // Its demotion is complete.
    enrol,
  };
  Kind kind;
  MemberStatus subject;
};

std::optional<Step> next_step(const MemberList& roll, const NodeId& leader);

}  // namespace shoal::ha
