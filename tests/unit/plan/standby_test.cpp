// An update prepares the next slot's task, and has all nodes pull its image, while it waits for the present slot.
#include "plan/doctor/diagnose.hpp"
#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

class Standby : public testing::Test, protected World {
 protected:
  void deploy(UpdateConfig config, std::string_view task = "", std::string_view container = "") {
    ServiceSpec spec = spec_of("web", replicas(3), task, container);
    spec.update = config;
    create(spec);
  }

  Tasks standbys() const {
    Tasks found = tasks("web");
    std::erase_if(found, [](const Task& task) { return !task.is_standby; });
    return found;
  }

  Strings next_images(const std::string& node) const {
    Strings found;
    for (const auto& [id, assignment] : derive_view(state, {node}).assignments) {
      if (!assignment->next_image.empty()) found.push_back(assignment->next_image);
    }
    return found;
  }
};

TEST_F(Standby, IsPreparedDuringTheDelayAndStartsOnlyInItsTurn) {
  for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
    deploy({.parallelism = 1, .delay = 10s, .order = order});
    set_image("web", "v2");
    wait(9s);
    ASSERT_EQ(standbys().size(), 1);
    const Task standby = standbys().front();
    EXPECT_EQ(std::pair(standby.slot, standby.status.state), std::pair(std::uint64_t{2}, TaskState::ready));
    EXPECT_EQ(images("web"), (Strings{"v2", "app", "app"}));
    restart_manager();
    wait(1s);
    EXPECT_EQ(running("web").at(1).id, standby.id);
    wait(1min);
    EXPECT_EQ(update_state("web"), "completed");
    EXPECT_EQ(tasks("web").size(), 6);
    run(RemoveService{"web"});
  }
}

TEST_F(Standby, WaitsForASlowStartWithoutAFindingOrADeadline) {
  deploy({.parallelism = 1});
  set_image("web", "slow");
  wait(1h);
  ASSERT_EQ(standbys().size(), 1);
  const TaskId standby = standbys().front().id;
  for (const Finding& finding : diagnose(state, context.now))
    EXPECT_FALSE(finding.subject.contains(to_string(standby)));
  report(live("web").front(), TaskState::running);
  wait(1min);
  EXPECT_EQ(update_state("web"), "updating");
  EXPECT_EQ(state.find(standby)->status.state, TaskState::starting);
}

TEST_F(Standby, LeavesNoTraceWhenTheUpdatePausesOrTheServiceShrinks) {
  deploy({.parallelism = 1});
  set_image("web", "crash");
  EXPECT_EQ(update_state("web"), "paused");
  EXPECT_EQ(standbys(), Tasks{});

  set_image("web", "slow");
  EXPECT_EQ(standbys().size(), 1);
  update("web", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 0; });
  EXPECT_EQ(tasks("web"), Tasks{});
}

TEST_F(Standby, ThatIsRejectedDoesNotCountAgainstTheUpdate) {
  deploy({.parallelism = 1, .delay = 10s});
  without_images = {"n1", "n2", "n3"};
  without_images.erase(to_string(running("web").front().node));
  set_image("web", "v2");
  EXPECT_EQ(standbys(), Tasks{});
  EXPECT_TRUE(service("web").update_tally.has_standby_failed);
  without_images.clear();
  wait(1min);
  EXPECT_EQ(update_state("web"), "completed");
  EXPECT_EQ(images("web"), Strings(3, "v2"));
}

TEST_F(Standby, DoesNotStartOnANodeThatWasPausedBeforeItsTurn) {
  deploy({.parallelism = 1, .delay = 10s});
  set_image("web", "v2");
  const NodeId paused = standbys().at(0).node;
  set_availability(to_string(paused), Availability::pause);
  wait(1min);
  EXPECT_EQ(images("web"), Strings(3, "v2"));
  EXPECT_NE(running("web").at(1).node, paused);
}

TEST_F(Standby, IsNotMadeIfItWouldHoldAReservationOrAVolume) {
  deploy({.parallelism = 1, .delay = 10s}, R"("Resources":{"Reservations":{"NanoCPUs":1000000}})");
  set_image("web", "v2");
  EXPECT_EQ(standbys(), Tasks{});
  run(RemoveService{"web"});
  deploy({.parallelism = 1, .delay = 10s}, "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])");
  set_image("web", "v2");
  EXPECT_EQ(standbys(), Tasks{});
}

TEST_F(Standby, NodesWithAnOldTaskAreToldTheNextImageUnlessThePlacementChanges) {
  deploy({.parallelism = 1, .delay = 1h});
  const std::string last = to_string(running("web").back().node);
  EXPECT_EQ(next_images(last), Strings{});
  set_image("web", "v2");
  EXPECT_EQ(next_images(last), Strings{"v2"});
  EXPECT_EQ(next_images(to_string(running("web").front().node)), Strings{});
  update("web", [&](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id!=" + last}}; });
  EXPECT_EQ(next_images(last), Strings{});
}

}  // namespace
}  // namespace shoal::plan
