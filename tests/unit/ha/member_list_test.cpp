#include "ha/member_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace shoal::ha {
namespace {

using enum Step::Kind;

const NodeId leader{"a"};

MemberStatus voter(const char* name, MemberHealth shape = MemberHealth::in_step, bool is_wanted = true) {
  return {{name}, is_wanted, RaftRole::voter, shape};
}

std::pair<Step::Kind, std::string> step_in(const MemberList& roll) {
  const Step step = next_step(roll, leader).value();
  return {step.kind, to_string(step.subject.node)};
}

TEST(MemberList, AVoterIsSparedOnlyIfTheRestAreAQuorum) {
  const MemberList roll{voter("a"), voter("b"), voter("c", MemberHealth::silent), {{"d"}, true}};
  EXPECT_FALSE(can_spare(roll, {"b"}));
  EXPECT_TRUE(can_spare(roll, {"c"}));
  EXPECT_TRUE(can_spare(roll, {"d"}));
  EXPECT_FALSE(can_spare({voter("a")}, leader));
}

TEST(MemberList, ADemotionThatWasCutShortDoesNotKeepADeadVoterIn) {
  const MemberList roll{voter("a"), voter("b", MemberHealth::in_step, false), voter("c", MemberHealth::silent)};
  EXPECT_FALSE(next_step(roll, leader));
  EXPECT_TRUE(can_spare(roll, {"c"}));
}

TEST(MemberList, AVoterThatHasLostItsDataIsRemovedAndComesBackNew) {
  EXPECT_EQ(step_in({voter("a"), voter("b"), voter("c", MemberHealth::empty)}), std::pair(remove, std::string{"c"}));
  EXPECT_EQ(step_in({voter("a"), voter("b"), {{"c"}, true, RaftRole::none, MemberHealth::empty}}),
            std::pair(enrol, std::string{"c"}));
  EXPECT_FALSE(next_step({voter("a"), voter("b"), voter("c", MemberHealth::silent)}, leader));
}

TEST(MemberList, ALeaderHandsOverToOneThatIsInStep) {
  const MemberList roll{voter("a", MemberHealth::in_step, false), voter("b", MemberHealth::behind), voter("c"),
                        voter("d")};
  EXPECT_EQ(step_in(roll), std::pair(hand_over, std::string{"c"}));
}

TEST(MemberList, ALearnerThatWasLeftBehindMakesWayForTheNext) {
  const MemberList roll{voter("a"),
                        {{"b"}, true, RaftRole::none, MemberHealth::empty},
                        {{"c"}, true, RaftRole::learner, MemberHealth::behind}};
  EXPECT_EQ(step_in(roll), std::pair(remove, std::string{"c"}));
}

bool has_quorum(const MemberList& roll) {
  const auto votes = [](const MemberStatus& one) {
    return one.place == RaftRole::voter && one.shape == MemberHealth::in_step;
  };
  return std::ranges::count_if(roll, votes) > std::ranges::count(roll, RaftRole::voter, &MemberStatus::place) / 2;
}

TEST(MemberList, NoStepFromAnyRollOfFourCostsTheQuorum) {
  constexpr int states = 2 * 3 * 4;
  int steps = 0;
  for (int code = 0; code < 2 * states * states * states; ++code) {
    MemberList roll{voter("a", MemberHealth::in_step, code % 2 == 0)};
    int rest = code / 2;
    for (const char* name : {"b", "c", "d"}) {
      roll.push_back(
          {{name}, rest % 2 == 0, static_cast<RaftRole>(rest / 2 % 3), static_cast<MemberHealth>(rest / 6 % 4)});
      rest /= states;
    }
    const auto step = has_quorum(roll) ? next_step(roll, leader) : std::nullopt;
    if (!step) continue;
    ++steps;
    MemberStatus& subject = *std::ranges::find(roll, step->subject.node, &MemberStatus::node);
    if (step->kind == remove) subject.place = RaftRole::none;
    if (step->kind == hand_over) roll.front().place = RaftRole::none;
    if (step->kind == enrol) subject = voter("new");
    ASSERT_TRUE(has_quorum(roll)) << code;
  }
  EXPECT_GT(steps, 1000);
}

}  // namespace
}  // namespace shoal::ha
