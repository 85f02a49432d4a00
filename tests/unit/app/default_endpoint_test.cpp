#include "app/cli/default_endpoint.hpp"

#include <gtest/gtest.h>

namespace shoal::app {
namespace {

TEST(DefaultEndpoint, IsIdempotentAndReversible) {
  for (const std::string_view before : {"", "LANG=C\n", "# DOCKER_HOST=old\r\n\r\nA=\"b\"\r\n", "\xef\xbb\xbfZ=1\n"}) {
    const std::string after = with_endpoint(before, "/run/s.sock").value();
    EXPECT_TRUE(after.starts_with(before) && after.ends_with("\nDOCKER_HOST=unix:///run/s.sock\n"));
    EXPECT_EQ(with_endpoint(after, "/run/s.sock").value(), after);
    EXPECT_EQ(without_endpoint(after + "LATER=1"), std::string{before} + "LATER=1");
  }
  EXPECT_EQ(without_endpoint(with_endpoint("A=1", "/s").value()), "A=1\n");
}

TEST(DefaultEndpoint, KeepsAnExistingDockerHostAndRefusesLineBreaks) {
  for (const std::string_view theirs : {"DOCKER_HOST=tcp://a:1\n", " export DOCKER_HOST=\"x\""}) {
    EXPECT_TRUE(failed_with(with_endpoint(theirs, "/s"), ErrorKind::conflict));
    EXPECT_EQ(without_endpoint(theirs), theirs);
  }
  EXPECT_TRUE(failed_with(with_endpoint("", "/s\nLD_PRELOAD=x"), ErrorKind::invalid));
}

}  // namespace
}  // namespace shoal::app
