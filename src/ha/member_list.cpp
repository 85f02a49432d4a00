#include "ha/member_list.hpp"

#include <algorithm>
#include <utility>

namespace shoal::ha {
namespace {

bool is_healthy_voter(const MemberStatus& member_status) {
  return member_status.raft_role == RaftRole::voter && member_status.health == MemberHealth::in_step;
}

std::optional<Step> step_for(const MemberStatus& member_status, const MemberList& member_list, const NodeId& leader) {
  using enum Step::Kind;
  switch (member_status.raft_role) {
    case RaftRole::learner: return Step{remove, member_status};  // Left by an add that failed.
    case RaftRole::voter:
      // A voter that has lost its data has forgotten its votes too, and must come back as a new member.
      if (member_status.is_wanted && member_status.health != MemberHealth::empty) return std::nullopt;
      if (!can_spare(member_list, member_status.node)) return std::nullopt;
      if (member_status.node != leader) return Step{remove, member_status};
      if (const MemberStatus* successor = successor_to(member_list, leader)) return Step{hand_over, *successor};
      return std::nullopt;
    case RaftRole::none:
      if (!member_status.is_wanted) return Step{release, member_status};
      if (member_status.health == MemberHealth::empty && !member_status.is_backing_off)
        return Step{add_member, member_status};
      return std::nullopt;
  }
  std::unreachable();
}

}  // namespace

bool can_spare(const MemberList& member_list, const NodeId& node) {
  int voters = 0;
  int dependable = 0;
  for (const MemberStatus& other : member_list) {
    if (other.node == node && other.raft_role != RaftRole::voter) return true;
    if (other.node == node || other.raft_role != RaftRole::voter) continue;
    ++voters;
    if (is_healthy_voter(other)) ++dependable;
  }
  return dependable > voters / 2;
}

bool has_quorum_without(const MemberList& member_list, const NodeId& node) {
  const auto present = std::ranges::count_if(
      member_list, [&](const MemberStatus& other) { return other.node != node && is_healthy_voter(other); });
  return present > std::ranges::count(member_list, RaftRole::voter, &MemberStatus::raft_role) / 2;
}

const MemberStatus* successor_to(const MemberList& member_list, const NodeId& leader) {
  const auto found = std::ranges::find_if(member_list, [&](const MemberStatus& other) {
    return other.node != leader && other.is_wanted && is_healthy_voter(other);
  });
  return found != member_list.end() ? &*found : nullptr;
}

// Step::Kind is in order of priority. etcd accepts one learner at a time, so adding a member comes last.
std::optional<Step> next_step(const MemberList& member_list, const NodeId& leader) {
  std::optional<Step> first;
  for (const MemberStatus& member_status : member_list) {
    auto step = step_for(member_status, member_list, leader);
    if (step && (!first || step->kind < first->kind)) first = std::move(step);
  }
  return first;
}

}  // namespace shoal::ha
