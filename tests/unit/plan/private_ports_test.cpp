// What keeps a private port from becoming public by accident.
#include <gmock/gmock.h>

#include "plan/doctor/label_findings.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using testing::HasSubstr;

struct PrivatePortGuards : testing::Test {
  World world{2};
  const Labels on_loopback{{"shoal.publish.8080.address", "127.0.0.1,::1"}};

  static ServiceSpec publishing(int port, int target, std::string_view members = "", const char* mode = "ingress") {
    return spec_of("web", fmt::format(R"({}"EndpointSpec":{{"Ports":[{{"PublishedPort":{},"TargetPort":{},
                                         "PublishMode":"{}"}}]}})",
                                      members, port, target, mode));
  }
  std::string refusal_of(const ServiceSpec& spec, bool rollback = false) {
    return world.refusal(UpdateService{"web", world.service("web").meta.version, spec, rollback});
  }
};

TEST_F(PrivatePortGuards, AnUpdateCannotLeaveTheLabelOutOrBehind) {
  world.create(with_labels(publishing(8080, 80), on_loopback));
  EXPECT_THAT(refusal_of(publishing(8080, 81)), HasSubstr("make port 8080 public"));
  EXPECT_THAT(refusal_of(publishing(9090, 80)), HasSubstr("make port 9090 public"));
  EXPECT_THAT(refusal_of(with_labels(publishing(9090, 81), on_loopback)), HasSubstr("names no port any more"));
  EXPECT_EQ(refusal_of(with_labels(spec_of("web"), on_loopback)), "");
  EXPECT_THAT(refusal_of(with_labels(publishing(9090, 80), on_loopback)), HasSubstr("shoal.publish.9090.address"));
  EXPECT_EQ(refusal_of(publishing(9090, 80)), "");
}

TEST_F(PrivatePortGuards, ARollbackKeepsThePortPrivate) {
  const ServiceSpec open = publishing(8080, 80, R"("UpdateConfig":{"FailureAction":"rollback"},)");
  for (const bool is_automatic : {false, true}) {
    world.create(open);
    ServiceSpec closed = with_labels(open, on_loopback);
    closed.task.container.image = is_automatic ? "crash" : "newer";
    EXPECT_EQ(refusal_of(closed), "");
    if (!is_automatic) refusal_of(closed, true);
    world.wait(1min);
    EXPECT_EQ(world.images("web"), Strings{"app"});
    EXPECT_EQ(world.service("web").spec.labels, on_loopback);
    world.run(RemoveService{"web"});
  }
}

TEST_F(PrivatePortGuards, TheDoctorReportsAHostModePortUntilItsTaskIsReplaced) {
  for (const char* id : {"n1", "n2"}) world.edit_node(id, [](Node& node) { node.release = this_release(); });
  const ServiceSpec open =
      publishing(8080, 80, R"("Mode":{"Global":{}},"UpdateConfig":{"Parallelism":1,"Delay":60000000000},)", "host");
  world.create(open);
  EXPECT_EQ(refusal_of(with_labels(open, on_loopback)), "");
  EXPECT_THAT(label_findings(world.state).at(0).cause, HasSubstr("not yet as private"));
  world.wait(5min);
  EXPECT_TRUE(label_findings(world.state).empty());
}

}  // namespace
}  // namespace shoal::plan
