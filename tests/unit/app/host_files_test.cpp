#include <gtest/gtest.h>

#include <filesystem>

#include "app/host/engine_service.hpp"
#include "app/host/login_environment.hpp"
#include "app/host/service_flags.hpp"
#include "io/os/file.hpp"

namespace shoal::app {
namespace {

TEST(LoginEnvironment, IsIdempotentAndReversible) {
  for (const std::string_view before : {"", "LANG=C\n", "# DOCKER_HOST=old\r\n\r\nA=\"b\"\r\n", "\xef\xbb\xbfZ=1\n"}) {
    const std::string after = with_endpoint(before, "/run/s.sock").value();
    EXPECT_TRUE(after.starts_with(before) && after.ends_with("\nDOCKER_HOST=unix:///run/s.sock\n"));
    EXPECT_EQ(with_endpoint(after, "/run/s.sock").value(), after);
    EXPECT_EQ(without_endpoint(after + "LATER=1"), std::string{before} + "LATER=1");
  }
  EXPECT_EQ(without_endpoint(with_endpoint("A=1", "/s").value()), "A=1\n");
}

TEST(LoginEnvironment, KeepsAnExistingDockerHost) {
  for (const std::string_view theirs : {"DOCKER_HOST=tcp://a:1\n", " export DOCKER_HOST=\"x\""}) {
    EXPECT_TRUE(failed_with(with_endpoint(theirs, "/s"), ErrorKind::conflict));
    EXPECT_EQ(without_endpoint(theirs), theirs);
  }
}

TEST(ServiceFlags, AreReadAsSystemdReadsThem) {
  for (const std::string_view text :
       {"SHOAL_FLAGS=\"--socket /s\"\n", "SHOAL_FLAGS='--socket /s'", "SHOAL_FLAGS=--socket /s\r\nOTHER=1\r\n",
        "  SHOAL_FLAGS = \"--socket /s\" \n", "SHOAL_FLAGS=\"--socket\n/s\"", "SHOAL_FLAGS=--socket\\\n/s\n",
        "SHOAL_FLAGS=--old\n#SHOAL_FLAGS=--commented\nSHOAL_FLAGS=--socket /s\n; SHOAL_FLAGS=--commented\n"}) {
    EXPECT_EQ(service_flags_in(text), "--socket /s") << text;
  }
  EXPECT_EQ(service_flags_in("SHOAL_FLAGS=\"--data-dir '/a b'\""), "--data-dir '/a b'");
  for (const std::string_view text :
       {"", "SHOAL_FLAGS=", "SHOAL_FLAGS=\nA=b", "MY_SHOAL_FLAGS=x", "export SHOAL_FLAGS=x"})
    EXPECT_EQ(service_flags_in(text), "") << text;
}

TEST(EngineService, HoldsCallsBackUnlessAnEngineHasMadeANewerSocket) {
  const std::string dir = fmt::format("{}engine-service-{}", testing::TempDir(), ::getpid());
  const std::string socket = dir + "/socket";
  const std::string state = dir + "/state";
  ASSERT_TRUE(io::make_dir(dir) && io::replace_file(socket, ""));
  EXPECT_TRUE(check_engine_service(socket, state));
  for (const std::string word : {"starting", "stopped"}) {
    ASSERT_TRUE(io::replace_file(state, word + "\n"));
    EXPECT_TRUE(check_engine_service(socket, state).error().message.contains(word));
  }
  std::filesystem::last_write_time(socket, std::filesystem::last_write_time(state) + std::chrono::seconds{1});
  EXPECT_TRUE(check_engine_service(socket, state));
  EXPECT_TRUE(io::remove_all(dir));
}

}  // namespace
}  // namespace shoal::app
