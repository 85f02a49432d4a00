#include "ha/member_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace shoal::ha {
namespace {

using enum Step::Kind;

const NodeId leader{"a"};

MemberStatus voter(const char* name, MemberHealth health = MemberHealth::in_step, bool is_wanted = true) {
  return {{name}, is_wanted, RaftRole::voter, health};
}

std::pair<Step::Kind, std::string> step_in(const MemberList& member_list) {
  const Step step = next_step(member_list, leader).value();
  return {step.kind, to_string(step.subject.node)};
}

TEST(MemberList, AVoterIsSparedOnlyIfTheRestAreAQuorum) {
  const MemberList member_list{voter("a"), voter("b"), voter("c", MemberHealth::silent), {{"d"}, true}};
  EXPECT_FALSE(can_spare(member_list, {"b"}));
  EXPECT_TRUE(can_spare(member_list, {"c"}));
  EXPECT_TRUE(can_spare(member_list, {"d"}));
  EXPECT_FALSE(can_spare({voter("a")}, leader));
}

TEST(MemberList, AVoterThatIsAwayStillCountsTowardsTheSizeOfAQuorum) {
  EXPECT_TRUE(has_quorum_without({voter("a"), voter("b"), voter("c"), {{"d"}, true}}, leader));
  EXPECT_FALSE(has_quorum_without({voter("a"), voter("b")}, leader));
  EXPECT_FALSE(has_quorum_without({voter("a"), voter("b"), voter("c", MemberHealth::behind)}, leader));
}

TEST(MemberList, ADemotionThatWasCutShortDoesNotKeepADeadVoterIn) {
  const MemberList member_list{voter("a"), voter("b", MemberHealth::in_step, false), voter("c", MemberHealth::silent)};
  EXPECT_FALSE(next_step(member_list, leader));
  EXPECT_TRUE(can_spare(member_list, {"c"}));
}

TEST(MemberList, AVoterThatHasLostItsDataIsRemovedAndComesBackNew) {
  EXPECT_EQ(step_in({voter("a"), voter("b"), voter("c", MemberHealth::empty)}), std::pair(remove, std::string{"c"}));
  EXPECT_EQ(step_in({voter("a"), voter("b"), {{"c"}, true, RaftRole::none, MemberHealth::empty}}),
            std::pair(add_member, std::string{"c"}));
  EXPECT_FALSE(next_step({voter("a"), voter("b"), voter("c", MemberHealth::silent)}, leader));
}

TEST(MemberList, ALeaderHandsOverToOneThatIsInStep) {
  const MemberList member_list{voter("a", MemberHealth::in_step, false), voter("b", MemberHealth::behind), voter("c"),
                               voter("d")};
  EXPECT_EQ(step_in(member_list), std::pair(hand_over, std::string{"c"}));
}

TEST(MemberList, ALearnerThatWasLeftBehindMakesWayForTheNext) {
  const MemberList member_list{voter("a"),
                               {{"b"}, true, RaftRole::none, MemberHealth::empty},
                               {{"c"}, true, RaftRole::learner, MemberHealth::behind}};
  EXPECT_EQ(step_in(member_list), std::pair(remove, std::string{"c"}));
}

bool has_quorum(const MemberList& member_list) {
  const auto votes = [](const MemberStatus& one) {
    return one.raft_role == RaftRole::voter && one.health == MemberHealth::in_step;
  };
  return std::ranges::count_if(member_list, votes) >
         std::ranges::count(member_list, RaftRole::voter, &MemberStatus::raft_role) / 2;
}

TEST(MemberList, NoStepFromAnyListOfFourCostsTheQuorum) {
  constexpr int states = 2 * 3 * 4;
  int steps = 0;
  for (int code = 0; code < 2 * states * states * states; ++code) {
    MemberList member_list{voter("a", MemberHealth::in_step, code % 2 == 0)};
    int add_member_backoff = code / 2;
    for (const char* name : {"b", "c", "d"}) {
      member_list.push_back({{name},
                             add_member_backoff % 2 == 0,
                             static_cast<RaftRole>(add_member_backoff / 2 % 3),
                             static_cast<MemberHealth>(add_member_backoff / 6 % 4)});
      add_member_backoff /= states;
    }
    const auto step = has_quorum(member_list) ? next_step(member_list, leader) : std::nullopt;
    if (!step) continue;
    ++steps;
    MemberStatus& subject = *std::ranges::find(member_list, step->subject.node, &MemberStatus::node);
    if (step->kind == remove) subject.raft_role = RaftRole::none;
    if (step->kind == hand_over) member_list.front().raft_role = RaftRole::none;
    if (step->kind == add_member) subject = voter("new");
    ASSERT_TRUE(has_quorum(member_list)) << code;
  }
  EXPECT_GT(steps, 1000);
}

}  // namespace
}  // namespace shoal::ha
