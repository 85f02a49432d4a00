#include "model/validate/network_options.hpp"

#include <gmock/gmock.h>

#include "base/codec.hpp"

namespace shoal {
namespace {

std::string verdict_on_option(const std::string& name, const std::string& value, std::string driver = "overlay") {
  const auto checked = check_options({.driver = std::move(driver), .options = {{name, value}}});
  return checked ? "accepted" : checked.error().message;
}

TEST(NetworkOptions, AMisspeltNameIsRefusedWithTheRightOne) {
  for (const char* name : {"Encrypted", "ENCRYPTED", " encrypted", "encrypted ", "encrypt", "encrypted=true",
                           "com.docker.network.driver.encrypted"})
    EXPECT_THAT(verdict_on_option(name, "true"), testing::EndsWith("write \"encrypted\"")) << name;
  for (const char* name : {"mtu", "MTU", "com.docker.network.driver.MTU", "com.docker.network.mtu"})
    EXPECT_THAT(verdict_on_option(name, "1400"), testing::EndsWith("write \"com.docker.network.driver.mtu\"")) << name;
  EXPECT_THAT(verdict_on_option("Parent", "eth0", "macvlan"), testing::EndsWith("write \"parent\""));
  EXPECT_THAT(verdict_on_option("com.docker.network.bridge.Name", "br-app", "bridge"),
              testing::EndsWith("write \"com.docker.network.bridge.name\""));
}

TEST(NetworkOptions, AnAcceptedValueOfEncryptedMeansWhatItSays) {
  for (const char* value : {"", "true", "True", " true", "1", "yes"}) {
    EXPECT_EQ(verdict_on_option("encrypted", value), "accepted") << value;
    EXPECT_TRUE(is_encrypted({.spec = {.driver = "overlay", .options = {{"encrypted", value}}}})) << value;
  }
  EXPECT_EQ(verdict_on_option("encrypted", "false"), "accepted");
  for (const char* value : {"False", "false ", "0", "no", "abc"})
    EXPECT_THAT(verdict_on_option("encrypted", value), testing::EndsWith("write true or false")) << value;
  EXPECT_THAT(verdict_on_option("encrypted", "", "macvlan"), testing::HasSubstr("cannot be encrypted"));
}

TEST(NetworkOptions, AnMtuIsANumberThatCanBeUsed) {
  const std::string name{mtu_option};
  for (const char* value : {"0", "576", "1400", "65535"})
    EXPECT_EQ(verdict_on_option(name, value), "accepted") << value;
  for (const char* value : {"abc", "", " 1400", "-1", "575", "65536"})
    EXPECT_THAT(verdict_on_option(name, value), testing::HasSubstr("a number from 576 to 65535")) << value;
}

TEST(NetworkOptions, ThoseOfToolsAndPluginsPass) {
  EXPECT_EQ(verdict_on_option("com.example.Owner", "Ada"), "accepted");
  EXPECT_EQ(verdict_on_option("com.docker.network.driver.overlay.vxlanid_list", "4097"), "accepted");
  EXPECT_EQ(verdict_on_option("MTU", "auto", "example/plugin"), "accepted");
}

TEST(NetworkOptions, AStoredNetworkWithAnIgnoredOneLoadsAndStaysAsItWas) {
  const auto stored = decode<Network>(R"({"Spec": {"Driver": "overlay", "Options": {"Encrypted": "true"}}})");
  ASSERT_TRUE(stored);
  EXPECT_FALSE(is_encrypted(*stored));
  EXPECT_FALSE(check_options(stored->spec));
}

}  // namespace
}  // namespace shoal
