#include "council/roll.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace shoal::council {
namespace {

using enum Step::Kind;

const NodeId leader{"a"};

Colleague voter(const char* name, Shape shape = Shape::in_step, bool is_wanted = true) {
  return {{name}, is_wanted, Place::voter, shape};
}

std::pair<Step::Kind, std::string> step_in(const Roll& roll) {
  const Step step = next_step(roll, leader).value();
  return {step.kind, to_string(step.subject.node)};
}

TEST(Roll, AVoterIsSparedOnlyIfTheRestAreAQuorum) {
  const Roll roll{voter("a"), voter("b"), voter("c", Shape::silent), {{"d"}, true}};
  EXPECT_FALSE(can_spare(roll, {"b"}));
  EXPECT_TRUE(can_spare(roll, {"c"}));
  EXPECT_TRUE(can_spare(roll, {"d"}));
  EXPECT_FALSE(can_spare({voter("a")}, leader));
}

TEST(Roll, ADemotionThatWasCutShortDoesNotKeepADeadVoterIn) {
  const Roll roll{voter("a"), voter("b", Shape::in_step, false), voter("c", Shape::silent)};
  EXPECT_FALSE(next_step(roll, leader));
  EXPECT_TRUE(can_spare(roll, {"c"}));
}

TEST(Roll, AVoterThatHasLostItsDataIsRemovedAndComesBackNew) {
  EXPECT_EQ(step_in({voter("a"), voter("b"), voter("c", Shape::empty)}), std::pair(remove, std::string{"c"}));
  EXPECT_EQ(step_in({voter("a"), voter("b"), {{"c"}, true, Place::none, Shape::empty}}),
            std::pair(enrol, std::string{"c"}));
  EXPECT_FALSE(next_step({voter("a"), voter("b"), voter("c", Shape::silent)}, leader));
}

TEST(Roll, ALeaderHandsOverToOneThatIsInStep) {
  const Roll roll{voter("a", Shape::in_step, false), voter("b", Shape::behind), voter("c"), voter("d")};
  EXPECT_EQ(step_in(roll), std::pair(hand_over, std::string{"c"}));
}

TEST(Roll, ALearnerThatWasLeftBehindMakesWayForTheNext) {
  const Roll roll{voter("a"), {{"b"}, true, Place::none, Shape::empty}, {{"c"}, true, Place::learner, Shape::behind}};
  EXPECT_EQ(step_in(roll), std::pair(remove, std::string{"c"}));
}

bool has_quorum(const Roll& roll) {
  const auto votes = [](const Colleague& one) { return one.place == Place::voter && one.shape == Shape::in_step; };
  return std::ranges::count_if(roll, votes) > std::ranges::count(roll, Place::voter, &Colleague::place) / 2;
}

TEST(Roll, NoStepFromAnyRollOfFourCostsTheQuorum) {
  constexpr int states = 2 * 3 * 4;
  int steps = 0;
  for (int code = 0; code < 2 * states * states * states; ++code) {
    Roll roll{voter("a", Shape::in_step, code % 2 == 0)};
    int rest = code / 2;
    for (const char* name : {"b", "c", "d"}) {
      roll.push_back({{name}, rest % 2 == 0, static_cast<Place>(rest / 2 % 3), static_cast<Shape>(rest / 6 % 4)});
      rest /= states;
    }
    const auto step = has_quorum(roll) ? next_step(roll, leader) : std::nullopt;
    if (!step) continue;
    ++steps;
    Colleague& subject = *std::ranges::find(roll, step->subject.node, &Colleague::node);
    if (step->kind == remove) subject.place = Place::none;
    if (step->kind == hand_over) roll.front().place = Place::none;
    if (step->kind == enrol) subject = voter("new");
    ASSERT_TRUE(has_quorum(roll)) << code;
  }
  EXPECT_GT(steps, 1000);
}

}  // namespace
}  // namespace shoal::council
