// The typed reason for which the planner holds a task back.
#include <gmock/gmock.h>

#include "plan/world.hpp"

namespace shoal::plan {
namespace {

constexpr std::string_view unmet_constraint = R"("Placement":{"Constraints":["node.id==n2"]})";

TEST(TaskReasons, KeepTheirTimeWhileTheTextChangesAndEndWithTheWait) {
  World world{1};
  world.create(spec_of("web", "", unmet_constraint));
  const Task first = world.live("web").at(0);
  EXPECT_EQ(first.reason, TaskReason::no_node);
  EXPECT_EQ(first.reason_since, world.context.now);

  world.wait(1min);
  world.set_availability("n1", Availability::pause);
  EXPECT_NE(world.live("web").at(0).status.error, first.status.error);
  EXPECT_EQ(world.live("web").at(0).reason_since, first.reason_since);

  world.add_node();
  EXPECT_EQ(world.running("web").at(0).reason, TaskReason::none);
}

TEST(TaskReasons, AreGivenOnceToTasksThatWereStoredWithout) {
  World world{1};
  world.create(spec_of("unplaced", "", unmet_constraint));
  world.run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  world.create(spec_of("crowded", replicas(6), R"("Networks":[{"Target":"net"}])"));
  world.create(spec_of("writer", "", "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])"));
  world.create(spec_of("crashing"));
  world.report(world.running("crashing").at(0), TaskState::failed);
  world.wait(5s);
  world.report(world.running("crashing").at(0), TaskState::failed);
  world.silent = {"n1"};
  world.set_image("writer", "v2");
  world.report(world.live("writer").back(), TaskState::ready);

  const auto reasons = [&world] {
    std::set<TaskReason> found;
    for (const auto& [id, task] : world.state.all<Task>()) found.insert(task->reason);
    return found;
  };
  const std::set all{TaskReason::none, TaskReason::no_address, TaskReason::no_node, TaskReason::waiting_for_task,
                     TaskReason::backing_off};
  EXPECT_EQ(reasons(), all);
  world.forget_reasons();
  world.restart_manager();
  EXPECT_EQ(reasons(), all);
  const Revision settled = world.state.revision();
  world.restart_manager();
  EXPECT_EQ(world.state.revision(), settled);
}

TEST(TaskReasons, EndWhenTheTaskIsToldToStop) {
  World world{1};
  world.create(spec_of("db", "", "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])"));
  world.silent = {"n1"};
  world.set_image("db", "v2");
  world.report(world.live("db").back(), TaskState::ready);
  const Task waiting = world.live("db").at(0);
  EXPECT_EQ(waiting.reason, TaskReason::waiting_for_task);
  world.run(RemoveService{"db"});
  EXPECT_EQ(world.state.find(waiting.id)->reason, TaskReason::none);
}

}  // namespace
}  // namespace shoal::plan
