// The label shoal.after.
#include <gmock/gmock.h>

#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using testing::HasSubstr;

struct Dependencies : testing::Test {
  World world{2};

  static ServiceSpec after(const char* name, const char* dependencies) {
    return with_labels(spec_of(name), {{"shoal.after", dependencies}});
  }
  std::string reason() const { return world.live("app").back().status.error; }
  void end_migration(TaskState state) { world.report(world.running("migrate").at(0), state); }
};

TEST_F(Dependencies, ATaskSaysWhatItWaitsForUntilAllAreMet) {
  world.create(after("app", "db,migrate"));
  EXPECT_THAT(reason(), HasSubstr("db, which does not exist"));
  world.create(spec_of("db", "", "", R"("Image":"slow")"));
  EXPECT_EQ(reason(), "waiting for service db to be healthy");
  world.create(spec_of("migrate", job_mode, no_restarts));
  world.set_image("db", "app");
  world.restart_manager();
  EXPECT_EQ(reason(), "waiting for job migrate to complete");
  EXPECT_TRUE(world.live("app").at(0).node.empty());
  end_migration(TaskState::complete);
  EXPECT_EQ(world.running("app").size(), 1);
  EXPECT_EQ(reason(), "");
}

TEST_F(Dependencies, AFailedMigrationHoldsTheUpdateWhileTheOldTaskServes) {
  world.create(spec_of("migrate", job_mode, no_restarts));
  end_migration(TaskState::complete);
  world.create(after("app", "migrate"));
  world.set_image("migrate", "v2");
  world.set_image("app", "v2");
  end_migration(TaskState::failed);
  world.wait(1min);
  EXPECT_EQ(world.images("app"), Strings{"app"});
  EXPECT_THAT(reason(), HasSubstr("job migrate, which has failed"));
  world.run(RunJob{"migrate"});
  end_migration(TaskState::complete);
  EXPECT_EQ(world.images("app"), Strings{"v2"});
}

TEST_F(Dependencies, AFailedMigrationDoesNotHoldARestartOfWhatRanBefore) {
  world.create(spec_of("migrate", job_mode, no_restarts));
  end_migration(TaskState::complete);
  world.create(after("app", "migrate"));
  world.set_image("migrate", "v2");
  end_migration(TaskState::failed);
  world.report(world.running("app").at(0), TaskState::failed);
  world.wait(1min);
  EXPECT_EQ(world.running("app").size(), 1);
}

TEST_F(Dependencies, RemovingTheLabelLetsTheTasksStart) {
  world.create(after("app", "db"));
  world.update("app", [](ServiceSpec& spec) { spec.labels.clear(); });
  EXPECT_EQ(world.running("app").size(), 1);
}

TEST_F(Dependencies, ANameMeansAServiceOfTheSameStackFirst) {
  const Labels in_shop{{"com.docker.stack.namespace", "shop"}};
  world.create(spec_of("db"));
  world.create(with_labels(spec_of("shop_db", "", "", R"("Image":"slow")"), in_shop));
  world.create(with_labels(after("app", "db"), in_shop));
  EXPECT_EQ(reason(), "waiting for service shop_db to be healthy");
}

TEST_F(Dependencies, ACycleIsRefusedWithItsPath) {
  world.create(after("a", "b"));
  world.create(after("b", "c"));
  EXPECT_THAT(world.refusal(CreateService{after("c", "x,a")}), HasSubstr("c after a after b after c"));
  EXPECT_THAT(world.refusal(CreateService{after("d", "d")}), HasSubstr("d after d"));
}

}  // namespace
}  // namespace shoal::plan
