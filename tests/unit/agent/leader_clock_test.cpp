#include "agent/session/leader_clock.hpp"

#include <gtest/gtest.h>

#include "io/async/loop.hpp"

namespace shoal::agent {
namespace {

protocol::Credentials credentials_issued_at(Timestamp time) {
  const pki::Authority authority = *pki::create_authority(time);
  return {.certificate = *pki::issue_certificate(authority, {.node = "node"}, pki::generate_key()->public_key, time,
                                                 std::chrono::days{90})};
}

TEST(LeaderClock, MakesANewCertificateUsableHoweverWrongThisNodeIs) {
  for (const std::chrono::days skew : {std::chrono::days{50}, std::chrono::days{-50}}) {
    const Timestamp leader_time = io::wall_time() - skew;
    const protocol::Credentials credentials = credentials_issued_at(leader_time);
    const UsablePeriod period = usable_period_of(credentials);
    LeaderClock by_heartbeat;
    LeaderClock by_certificate;
    EXPECT_FALSE(period.contains(by_heartbeat.now()));
    EXPECT_FALSE(by_heartbeat.skew());

    by_heartbeat.note(leader_time);
    by_certificate.note_issued(credentials.certificate);
    by_certificate.note(std::nullopt);
    EXPECT_TRUE(period.contains(by_heartbeat.now()));
    EXPECT_TRUE(period.contains(by_certificate.now()));
    EXPECT_EQ(std::chrono::round<std::chrono::days>(*by_heartbeat.skew()), skew);
  }
}

}  // namespace
}  // namespace shoal::agent
