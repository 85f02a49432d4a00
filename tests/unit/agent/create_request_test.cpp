// The fields that only newer engines, or Windows ones, can show. Cluster tests look for the rest in real containers.
#include "agent/tasks/create_request.hpp"

#include <gtest/gtest.h>

#include "agent/tasks/task_files.hpp"
#include "base/codec.hpp"

namespace shoal::agent {
namespace {

Result<Json> body_for(std::string_view container, const NodeOverrides& overrides) {
  return create_request({}, {}, *decode<ContainerSpec>(container), overrides);
}

TEST(CreateRequest, AFieldGoesToAnEngineThatKnowsItAndIsRefusedOnAnOlderOne) {
  struct Case {
    const char* container;
    int since;
    const char* sent;
  };
  const Case cases[] = {
      {R"({"Healthcheck":{"StartInterval":5}})", 44, R"("StartInterval":5)"},
      {R"({"Mounts":[{"BindOptions":{"CreateMountpoint":true}}]})", 42, R"("CreateMountpoint":true)"},
      {R"({"Mounts":[{"BindOptions":{"ReadOnlyForceRecursive":true}}]})", 44, R"("ReadOnlyForceRecursive":true)"},
      {R"({"Mounts":[{"Type":"volume","VolumeOptions":{"Subpath":"a"}}]})", 45, R"("Subpath":"a")"},
      {R"({"Mounts":[{"Type":"tmpfs","TmpfsOptions":{"Options":[["exec"]]}}]})", 46, R"("Options":[["exec"]])"},
      {R"({"Mounts":[{"Type":"image","ImageOptions":{"Subpath":"a"}}]})", 48, R"("ImageOptions":{"Subpath":"a"})"}};
  for (const Case& c : cases) {
    EXPECT_TRUE(body_for(c.container, {.engine_version = {c.since}})->dump().contains(c.sent)) << c.container;
    EXPECT_TRUE(failed_with(body_for(c.container, {.engine_version = {c.since - 1}}), ErrorKind::unsupported))
        << c.container;
  }
}

TEST(CreateRequest, ACredentialSpecBecomesASecurityOption) {
  const auto body = body_for(R"({"Privileges":{"CredentialSpec":{"Config":"id"}}})", {.credential_spec = "{}"});
  EXPECT_EQ((*body)["HostConfig"]["SecurityOpt"].dump(), R"(["credentialspec=raw://{}"])");
}

TEST(CreateRequest, WindowsSettingsAndPathsArriveAsWritten) {
  const auto body = body_for(R"({"Isolation":"hyperv","Dir":"C:\\app",
      "Privileges":{"CredentialSpec":{"File":"web.json"}},
      "Mounts":[{"Type":"npipe","Source":"\\\\.\\pipe\\a","Target":"\\\\.\\pipe\\b"},
                {"Type":"bind","Source":"D:\\data","Target":"C:\\data"}]})",
                             {});
  const Json& host = (*body)["HostConfig"];
  EXPECT_EQ((*body)["WorkingDir"].string(), R"(C:\app)");
  EXPECT_EQ(host["Isolation"].string(), "hyperv");
  EXPECT_EQ(host["SecurityOpt"].dump(), R"(["credentialspec=file://web.json"])");
  EXPECT_EQ(host["Mounts"].items()[0]["Type"].string(), "npipe");
  EXPECT_EQ(host["Mounts"].items()[0]["Source"].string(), R"(\\.\pipe\a)");
  EXPECT_EQ(host["Mounts"].items()[1]["Target"].string(), R"(C:\data)");
}

TEST(TaskFiles, GoWhereEachSystemExpectsThem) {
  EXPECT_EQ(path_in_container("key", BlobKind::secret, "linux").value(), "/run/secrets/key");
  EXPECT_EQ(path_in_container("key", BlobKind::secret, "windows").value(), "/ProgramData/Docker/secrets/key");
  EXPECT_EQ(path_in_container("web.config", BlobKind::config, "windows").value(), "/web.config");
  EXPECT_EQ(path_in_container(R"(c:\inetpub\key)", BlobKind::secret, "windows").value(), "/inetpub/key");
  EXPECT_TRUE(failed_with(path_in_container(R"(D:\key)", BlobKind::secret, "windows"), ErrorKind::invalid));
}

}  // namespace
}  // namespace shoal::agent
