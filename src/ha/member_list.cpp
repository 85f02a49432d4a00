#include "ha/member_list.hpp"

#include <algorithm>
#include <utility>

namespace shoal::ha {
namespace {

bool is_dependable(const MemberStatus& member_status) {
  return member_status.place == RaftRole::voter && member_status.shape == MemberHealth::in_step;
}

std::optional<Step> step_for(const MemberStatus& member_status, const MemberList& roll, const NodeId& leader) {
  using enum Step::Kind;
  switch (member_status.place) {
    case RaftRole::learner: return Step{remove, member_status};  // An enrolment that ends leaves none.
    case RaftRole::voter:
      // One that has lost its data has forgotten its votes too, and must come back as a new member.
      if (member_status.is_wanted && member_status.shape != MemberHealth::empty) return std::nullopt;
      if (!can_spare(roll, member_status.node)) return std::nullopt;
      if (member_status.node != leader) return Step{remove, member_status};
      if (const MemberStatus* successor = successor_to(roll, leader)) return Step{hand_over, *successor};
      return std::nullopt;
    case RaftRole::none:
      if (!member_status.is_wanted) return Step{release, member_status};
      if (member_status.shape == MemberHealth::empty && !member_status.is_resting) return Step{enrol, member_status};
      return std::nullopt;
  }
  std::unreachable();
}

}  // namespace

bool can_spare(const MemberList& roll, const NodeId& node) {
  int voters = 0;
  int dependable = 0;
  for (const MemberStatus& other : roll) {
    if (other.node == node && other.place != RaftRole::voter) return true;
    if (other.node == node || other.place != RaftRole::voter) continue;
    ++voters;
    if (is_dependable(other)) ++dependable;
  }
  return dependable > voters / 2;
}

const MemberStatus* successor_to(const MemberList& roll, const NodeId& leader) {
  const auto found = std::ranges::find_if(
      roll, [&](const MemberStatus& other) { return other.node != leader && other.is_wanted && is_dependable(other); });
  return found != roll.end() ? &*found : nullptr;
}

// In the order of the kinds. etcd takes one learner at a time, so an enrolment comes last.
std::optional<Step> next_step(const MemberList& roll, const NodeId& leader) {
  std::optional<Step> first;
  for (const MemberStatus& member_status : roll) {
    auto step = step_for(member_status, roll, leader);
    if (step && (!first || step->kind < first->kind)) first = std::move(step);
  }
  return first;
}

}  // namespace shoal::ha
