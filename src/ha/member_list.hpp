// Compares the nodes that should be managers with etcd's members, and decides the next step. Pure.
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
  RaftRole raft_role = RaftRole::none;
  MemberHealth health = MemberHealth::silent;
  bool is_backing_off = false;  // Adding it has just failed, so other nodes go first.
  std::string member;           // Its ID in etcd.
  std::string trouble;
};

// Every member of etcd, and every node that has a manager's address.
using MemberList = std::vector<MemberStatus>;

// Whether the other healthy voters would still be a quorum without this node.
bool can_spare(const MemberList& member_list, const NodeId& node);

// Whether the other healthy voters are a quorum while this node stays a voter, but is away.
bool has_quorum_without(const MemberList& member_list, const NodeId& node);

// A member that could take over from the leader, or null.
const MemberStatus* successor_to(const MemberList& member_list, const NodeId& leader);

struct Step {
  enum class Kind {
    remove,     // Remove it from etcd.
    hand_over,  // Transfer the lead to it, since a leader cannot remove itself.
    release,    // Record that its demotion is complete.
    add_member,
  };
  Kind kind;
  MemberStatus subject;
};

std::optional<Step> next_step(const MemberList& member_list, const NodeId& leader);

}  // namespace shoal::ha
