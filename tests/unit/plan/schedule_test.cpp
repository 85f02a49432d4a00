// Jobs with the label shoal.cron, and `shoal job run`.
#include <gmock/gmock.h>

#include "plan/doctor/label_findings.hpp"
#include "plan/world.hpp"
#include "time_zones.hpp"

namespace shoal::plan {
namespace {

using testing::HasSubstr;

struct ScheduledJob : testing::Test {
  World world{1};

  void create(const Labels& labels, std::string_view now = "2030-01-01T00:00") {
    world.context.now = at_minute(now);
    world.create(with_labels(spec_of("job", job_mode, no_restarts), labels));
  }
  std::uint64_t runs() const { return world.service("job").job_status->iteration; }
  void complete() {
    for (const Task& task : world.running("job")) world.report(task, TaskState::complete);
  }
};

TEST_F(ScheduledJob, RunsAtEachTickAndNotWhenItIsDeployed) {
  create({{"shoal.cron", "0 * * * *"}});
  world.wait(30min);
  world.set_image("job", "newer");
  EXPECT_TRUE(world.tasks("job").empty());
  world.wait(30min);
  EXPECT_EQ(world.images("job"), Strings{"newer"});
  complete();
  world.set_image("job", "newest");
  EXPECT_TRUE(world.running("job").empty());
  EXPECT_EQ(runs(), 1);
}

TEST_F(ScheduledJob, RunsOnceADayThroughElectionsAndBothChangesOfTheClocks) {
  for (const char* start : {"2030-03-29T12:00", "2030-10-25T12:00"}) {
    create({{"shoal.cron", "30 2 * * *"}, {"shoal.cron.timezone", "Europe/Berlin"}}, start);
    for (int step = 0; step < 4 * 24 * 4; ++step) {
      world.wait(15min);
      world.restart_manager();
      complete();
    }
    EXPECT_EQ(runs(), 4) << start;
    world.run(RemoveService{"job"});
  }
}

TEST_F(ScheduledJob, ALeaderWhoseClockIsBehindRepeatsNoTick) {
  create({{"shoal.cron", "0 * * * *"}});
  world.wait(1h);
  complete();
  world.context.clock_offset = -10min;
  world.restart_manager();
  world.wait(69min);
  EXPECT_EQ(runs(), 1);
  world.wait(1min);
  EXPECT_EQ(runs(), 2);
}

TEST_F(ScheduledJob, TheTicksThatPassWithoutALeaderGiveOneRun) {
  create({{"shoal.cron", "* * * * *"}, {"shoal.cron.overlap", "queue"}});
  world.context.now += 1h;
  world.restart_manager();
  world.settle();
  complete();
  EXPECT_EQ(runs(), 1);
}

TEST_F(ScheduledJob, SkipsATickDuringARunAndTheDoctorSaysSo) {
  create({{"shoal.cron", "* * * * *"}});
  world.wait(3min);
  EXPECT_THAT(label_findings(world.state).at(0).cause, HasSubstr("skipped 2 ticks"));
  EXPECT_THAT(world.refusal(RunJob{"job"}), HasSubstr("still running"));
  complete();
  EXPECT_EQ(runs(), 1);
  EXPECT_TRUE(label_findings(world.state).empty());
}

TEST_F(ScheduledJob, QueuesOneRunBehindTheCurrentOne) {
  create({{"shoal.cron", "* * * * *"}, {"shoal.cron.overlap", "Queue"}});
  world.wait(3min);
  complete();
  EXPECT_EQ(world.running("job").size(), 1);
  complete();
  EXPECT_TRUE(world.running("job").empty());
  EXPECT_EQ(runs(), 2);
}

TEST_F(ScheduledJob, AReplacingRunStartsOnlyOnceTheLastHasStopped) {
  create({{"shoal.cron", "* * * * *"}, {"shoal.cron.overlap", "replace"}});
  world.wait(1min);
  const Task first = world.running("job").at(0);
  world.silent = {"n1"};
  world.wait(1min);
  for (const Task& task : world.tasks("job")) EXPECT_NE(task.desired, TaskState::complete);
  world.silent.clear();
  world.settle();
  EXPECT_NE(world.running("job").at(0).id, first.id);
}

TEST_F(ScheduledJob, AFailedRunDoesNotStopTheNextAndAManualOneKeepsTheSchedule) {
  create({{"shoal.cron", "@hourly"}});
  world.run(RunJob{"job"});
  world.report(world.running("job").at(0), TaskState::failed);
  world.wait(1h);
  EXPECT_EQ(world.running("job").size(), 1);
  EXPECT_EQ(runs(), 2);
}

TEST_F(ScheduledJob, NeedsAJobModeAndAKnownTimeZone) {
  EXPECT_THAT(world.refusal(CreateService{with_labels(spec_of("web"), {{"shoal.cron", "@daily"}})}), HasSubstr("job"));
  const Labels labels{{"shoal.cron", "@daily"}, {"shoal.cron.timezone", "Europe/Atlantis"}};
  EXPECT_THAT(world.refusal(CreateService{with_labels(spec_of("job", job_mode), labels)}), HasSubstr("Atlantis"));
}

}  // namespace
}  // namespace shoal::plan
