#include "agent/tasks/volume_check.hpp"

#include <gmock/gmock.h>

namespace shoal::agent {
namespace {

std::string error_for(const Driver& wanted, const Driver& existing) {
  const Mount mount{.type = MountType::volume, .source = "data", .volume = VolumeOptions{.driver = wanted}};
  const auto compared = compare_volume(mount, {"data", existing});
  return compared ? "" : compared.error().message;
}

TEST(VolumeCheck, RefusesAnotherDriverOrOtherOptionsWithoutShowingTheirValues) {
  const Driver share{"local", {{"type", "cifs"}, {"o", "password=hunter2"}}};
  EXPECT_THAT(error_for(share, {"local"}), ::testing::HasSubstr("other driver options (o, type)"));
  EXPECT_THAT(error_for(share, {"local", {{"type", "cifs"}, {"o", "password=old"}}}),
              ::testing::AllOf(::testing::HasSubstr("options (o)"), ::testing::Not(::testing::HasSubstr("password"))));
  EXPECT_THAT(error_for({"rexray"}, {"local"}), ::testing::HasSubstr("with the driver local, not rexray"));
}

TEST(VolumeCheck, TakesAVolumeAsItIsWhereTheSpecOrTheEngineSaysNothing) {
  const Driver share{"local", {{"type", "nfs"}}};
  EXPECT_EQ(error_for(share, share), "");
  EXPECT_EQ(error_for({}, share), "");
  EXPECT_EQ(error_for({"local"}, share), "");
  EXPECT_EQ(error_for({"rexray", {{"size", "1"}}}, {"rexray:latest"}), "");
}

}  // namespace
}  // namespace shoal::agent
