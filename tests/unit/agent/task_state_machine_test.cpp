#include "agent/tasks/task_state_machine.hpp"

#include <gtest/gtest.h>

#include "agent/engine/engine_health.hpp"
#include "agent/labels.hpp"

namespace shoal::agent {
namespace {

using engine::Container;
using engine::Health;
using engine::Phase;
using enum TaskState;

TEST(TaskStateMachine, SendsAStatusAgainThatARecoveryHasLost) {
  TaskStatus own{.state = assigned};
  EXPECT_FALSE(merge_stored_status(own, {.state = shutdown}, assigned)) << "a restarted daemon adopts the status";
  EXPECT_TRUE(merge_stored_status(own, {.state = running}, shutdown));
  EXPECT_EQ(own.state, shutdown);
  EXPECT_FALSE(merge_stored_status(own, {.state = running}, running)) << "the report is on its way";
  EXPECT_TRUE(merge_stored_status(own, {.state = assigned}, assigned));
}

TEST(TaskStateMachine, EndsATaskThatARecoveryNoLongerCallsOrphaned) {
  for (const TaskState stored : {assigned, running}) {
    TaskStatus own{.state = orphaned};
    merge_stored_status(own, {.state = stored}, orphaned);
    EXPECT_EQ(next_step({.desired = running, .reached = own.state}).state, failed);
    EXPECT_EQ(next_step({.desired = shutdown, .reached = own.state}).state, shutdown);
  }
}

TEST(TaskStateMachine, FollowsATaskThroughItsLife) {
  struct Case {
    const char* name;
    ObservedState observed;
    Step step;
    std::optional<TaskState> state;
  };
  const Container made{.phase = Phase::created};
  const Container up{.phase = Phase::running};
  const Container checking{.phase = Phase::running, .health = Health::starting};
  const Container sick{.phase = Phase::running, .health = Health::unhealthy};
  const Container done{.phase = Phase::exited, .health = Health::unhealthy};
  const Container crashed{.phase = Phase::exited, .exit_code = 1};
  const Case cases[] = {
      {"new", {running, assigned, {}}, Step::create, preparing},
      {"half connected", {running, preparing, made, true}, Step::connect, {}},
      {"held back", {ready, preparing, made}, Step::wait, ready},
      {"released", {running, ready, made}, Step::start, starting},
      {"a job's task", {complete, ready, made}, Step::start, starting},
      {"not healthy yet", {running, starting, checking}, Step::wait, starting},
      {"adopted after a restart", {running, assigned, up}, Step::wait, running},
      {"unhealthy", {running, running, sick}, Step::stop, running},
      {"stopped for that, with exit code 0", {running, running, done, false, true}, Step::release, failed},
      {"finished", {running, running, done}, Step::release, complete},
      {"ended by its engine's shutdown", {running, running, done, false, false, true}, Step::release, failed},
      {"its link was deleted", {running, running, up, false, false, false, true}, Step::relink, {}},
      {"told to stop while it may be starting", {shutdown, starting, made}, Step::remove, {}},
      {"crashed", {running, running, crashed}, Step::release, failed},
      {"removed by hand: it must not run twice", {running, running, {}}, Step::release, failed},
      {"told to stop", {shutdown, running, up}, Step::stop, {}},
      {"stopped", {TaskState::remove, running, crashed}, Step::release, shutdown},
      {"told to stop before it began", {shutdown, assigned, {}}, Step::release, shutdown},
      {"history keeps its container", {shutdown, failed, crashed}, Step::release, {}},
      {"history started by hand", {shutdown, failed, up}, Step::stop, {}},
      {"an unknown task that runs", {{}, assigned, up}, Step::stop, {}},
      {"an unknown task", {{}, assigned, done}, Step::remove, {}},
      {"gone", {{}, shutdown, {}}, Step::forget, {}}};
  for (const Case& c : cases) {
    const Decision decision = next_step(c.observed);
    EXPECT_EQ(decision.step, c.step) << c.name;
    EXPECT_EQ(decision.state, c.state) << c.name;
  }
}

TEST(TaskStateMachine, OnlyPullsWhileAnotherNodeMayHaveItsVolumeMounted) {
  ObservedState observed{.desired = ready, .takes_over_volume = true};
  EXPECT_EQ(next_step(observed).step, Step::pull);
  observed.reached = ready;
  EXPECT_EQ(next_step(observed).step, Step::wait);
  observed.desired = running;
  EXPECT_EQ(next_step(observed).step, Step::create);
}

TEST(TaskStateMachine, QuotesTheHealthCheckOnlyOnceTheContainerHasStopped) {
  ObservedState observed{running, running, Container{.phase = Phase::running}};
  observed.was_unhealthy = true;
  observed.check_output = "no database";
  EXPECT_EQ(next_step(observed).error, "unhealthy; stopping it") << "a leader of release 0.1 compares this text";
  observed.container = Container{.phase = Phase::exited, .exit_code = 137};
  EXPECT_EQ(next_step(observed).error, "task: non-zero exit (137): unhealthy container: no database");
}

TEST(TaskStateMachine, NeverReportsAnEndWhileTheContainerRuns) {
  for (const TaskState desired : {ready, running, complete, shutdown, TaskState::remove}) {
    for (const TaskState reached : {assigned, preparing, ready, starting, running}) {
      for (const Health health : {Health::unchecked, Health::starting, Health::healthy, Health::unhealthy}) {
        const auto state = next_step({desired, reached, Container{.phase = Phase::running, .health = health}}).state;
        EXPECT_FALSE(state && is_terminal(*state));
      }
    }
  }
}

TEST(EngineHealth, GivesUpSoonerOnAnEngineThatHasTakenItsContainersWithIt) {
  struct Case {
    ErrorKind failure;
    bool has_live_restore;
    Duration timeout;
  };
  const Case cases[] = {{ErrorKind::unavailable, false, 15s},
                        {ErrorKind::unavailable, true, 5min},
                        {ErrorKind::timed_out, false, 5min},
                        {ErrorKind::internal, false, 5min}};
  for (const Case& c : cases) {
    EngineHealth health{false};
    health.set_live_restore(c.has_live_restore);
    for (const Duration time : {0s, 2s}) health.note(fail(c.failure, "no answer"), Instant{time});
    EXPECT_TRUE(health.is_away());
    EXPECT_FALSE(health.is_lost(Instant{c.timeout}));
    EXPECT_TRUE(health.is_lost(Instant{c.timeout + 1s}));
    health.note_exit();
    EXPECT_EQ(health.shutdowns(), c.has_live_restore ? 0 : 1);
  }
}

TEST(EngineHealth, DoesNotTakeTheFirstStartAfterABootForAHang) {
  const auto says_it_hangs = [](EngineHealth& health, Duration time) {
    health.note(fail(ErrorKind::timed_out, "no answer"), Instant{time});
    return health.last_error().contains("hangs");
  };
  EngineHealth slow{true};
  EXPECT_FALSE(says_it_hangs(slow, 4s));
  EXPECT_FALSE(says_it_hangs(slow, 2min));
  EXPECT_TRUE(says_it_hangs(slow, 3min));
  EngineHealth started{true};
  started.note({}, Instant{1s});
  EXPECT_TRUE(says_it_hangs(started, 5s));
}

TEST(TaskLabel, ALabelInheritedFromAnImageClaimsNothing) {
  const Json labels = Json::Object{{task_label, "abc"}};
  EXPECT_EQ(task_of_container("/web.1.abc", labels), TaskId{"abc"});
  EXPECT_FALSE(task_of_container("/debugging", labels));
  EXPECT_FALSE(task_of_container("/web.1.", Json{}));
}

}  // namespace
}  // namespace shoal::agent
