// The leader's part in `shoal deploy` and `shoal rollback`.
#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "plan/stacks/deploy.hpp"
#include "plan/stacks/rollout.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using testing::HasSubstr;
using testing::Not;

struct StackDeploys : testing::Test {
  World world;
  const Labels in_shop{{"com.docker.stack.namespace", "shop"}};

  DeployStack stack(std::vector<ServiceSpec> services) const {
    for (ServiceSpec& spec : services) spec = with_labels(spec, in_shop);
    return {.stack = "shop", .services = std::move(services)};
  }
  static ServiceSpec of_image(const char* name, std::string_view image, std::string_view service = "") {
    return spec_of(name, service, "", fmt::format(R"("Image":"{}")", image));
  }
  static ServiceSpec publishing(const char* name, int port) {
    return spec_of(name, fmt::format(R"("EndpointSpec":{{"Ports":[{{"TargetPort":80,"PublishedPort":{}}}]}})", port));
  }
  Rollout rollout(const std::string& name) const {
    return rollout_of(world.state, world.service(name), world.context.now);
  }
  std::vector<const StackRevision*> revisions() const { return revisions_of(world.state.all<StackRevision>(), "shop"); }
};

TEST_F(StackDeploys, OneRefusalLeavesEverythingAsItWas) {
  world.create(publishing("other", 8080));
  DeployStack deploy = stack({spec_of("a"), publishing("z", 8080)});
  deploy.secrets.push_back({.name = "key", .labels = in_shop, .data = {"x"}});
  const Revision before = world.state.revision();
  EXPECT_THAT(world.refusal(deploy), HasSubstr("service z: "));
  EXPECT_EQ(world.state.revision(), before);
}

TEST_F(StackDeploys, ServicesSwapPortsButNeverShareOne) {
  world.run(stack({publishing("a", 1), publishing("b", 2)}));
  world.run(stack({publishing("a", 2), publishing("b", 1)}));
  EXPECT_EQ(world.service("a").ports.at(0).published, 2);
  EXPECT_EQ(world.service("b").ports.at(0).published, 1);
  EXPECT_NE(world.refusal(stack({publishing("a", 1), publishing("b", 1)})), "");
  EXPECT_NE(world.refusal(stack({publishing("a", 2), publishing("b", 2)})), "");
  EXPECT_NE(world.refusal(stack({publishing("a", 1)})), "");
}

TEST_F(StackDeploys, TheSameDeployAgainChangesNothing) {
  const DeployStack deploy = stack({publishing("a", 0), spec_of("b", replicas(2))});
  world.run(deploy);
  const Revision before = world.state.revision();
  EXPECT_EQ(world.run(deploy), "1");
  EXPECT_EQ(world.state.revision(), before);
}

TEST_F(StackDeploys, APreviewShowsWhatRestartsAndNoValueThatMayBeSecret) {
  const auto with_password = [this](std::string_view password) {
    DeployStack deploy = stack(
        {spec_of("a", replicas(2), "",
                 fmt::format(R"("Env":["PASSWORD={0}"],"Args":["--token={0}"],"Labels":{{"auth":"{0}"}})", password))});
    deploy.secrets.push_back({.name = "key", .labels = in_shop, .data = {std::string{password}}});
    return deploy;
  };
  world.run(with_password("hunter2"));
  const std::string plan =
      encode(preview_stack_command(world.state, {with_password("hunter3"), {}}, world.context).value());
  EXPECT_THAT(plan, HasSubstr("restarts 2 tasks"));
  EXPECT_THAT(plan, HasSubstr("Env.PASSWORD"));
  EXPECT_THAT(plan, Not(HasSubstr("hunter")));
}

TEST_F(StackDeploys, TheLastTenRevisionsOutlastAnElectionAndGoWithTheStack) {
  for (int version = 1; version <= 12; ++version) world.run(stack({of_image("a", fmt::format("v{}", version))}));
  world.restart_manager();
  EXPECT_EQ(revisions().size(), 10);
  EXPECT_NE(world.refusal(RollBackStack{"shop", 2}), "");
  EXPECT_EQ(world.run(RollBackStack{"shop", 3}), "13");
  world.wait(1min);
  EXPECT_EQ(world.images("a"), Strings{"v3"});
  world.run(RemoveService{"a"});
  EXPECT_TRUE(revisions().empty());
}

TEST_F(StackDeploys, ARollbackRestoresTheServicesAndRunsNoJobAgain) {
  const auto version = [](const char* image) {
    return std::vector{of_image("migrate", image, job_mode),
                       with_labels(of_image("app", image), {{"shoal.after", "migrate"}})};
  };
  for (const char* image : {"v1", "v2"}) {
    world.run(stack(version(image)));
    world.report(world.running("migrate").at(0), TaskState::complete);
  }
  world.run(RollBackStack{"shop"});
  world.wait(1min);
  EXPECT_EQ(world.images("app"), Strings{"v1"});
  EXPECT_TRUE(world.running("migrate").empty());
  EXPECT_EQ(rollout("migrate").state, RolloutState::done);
}

TEST_F(StackDeploys, ARollbackRunsNoJobThatItHasToCreateOrThatKeepsFailing) {
  world.run(stack({of_image("first", "v1", job_mode), of_image("retried", "v1", job_mode)}));
  for (const char* job : {"first", "retried"}) world.report(world.running(job).at(0), TaskState::complete);
  DeployStack second = stack({of_image("retried", "crash", job_mode)});
  second.prunes = true;
  world.run(second);
  world.run(RollBackStack{"shop"});
  world.wait(10min);
  EXPECT_TRUE(world.running("first").empty());
  EXPECT_TRUE(world.running("retried").empty());
  world.run(RunJob{"first"});
  EXPECT_EQ(world.images("first"), Strings{"v1"});
}

TEST_F(StackDeploys, ARolloutIsDoneOnlyAfterItsMonitorPeriod) {
  world.run(stack({spec_of("a"), of_image("b", "slow")}));
  EXPECT_EQ(rollout("a").state, RolloutState::under_way);
  world.wait(1min);
  EXPECT_EQ(rollout("a").state, RolloutState::done);
  EXPECT_EQ(rollout("b").state, RolloutState::under_way);
}

TEST_F(StackDeploys, ARolloutFailsOnCrashesRejectionsAndTheLackOfANode) {
  world.run(stack({of_image("a", "crash"), of_image("b", "bad"),
                   spec_of("c", "", R"("Placement":{"Constraints":["node.id==none"]})")}));
  world.wait(2min);
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(rollout(name).state, RolloutState::failed) << name;
}

TEST_F(StackDeploys, AnAutomaticRollbackIsAFailureUntilTheNextDeploy) {
  const char* rolls_back = R"("UpdateConfig":{"FailureAction":"rollback"})";
  for (const auto& [image, state] : {std::pair{"v1", RolloutState::done}, std::pair{"crash", RolloutState::failed},
                                     std::pair{"v1", RolloutState::done}}) {
    world.run(stack({of_image("a", image, rolls_back)}));
    world.wait(2min);
    EXPECT_EQ(world.images("a"), Strings{"v1"});
    EXPECT_EQ(rollout("a").state, state) << image;
  }
}

}  // namespace
}  // namespace shoal::plan
