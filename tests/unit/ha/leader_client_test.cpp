#include "ha/leader_client.hpp"

#include <gtest/gtest.h>

namespace shoal::ha {
namespace {

TEST(LeaderClient, RefusesOnlyTheCommandsThatTheLeaderCannotRun) {
  Node leader;
  leader.description.hostname = "old-one";
  EXPECT_TRUE(check_leader_supports(leader, CreateNetwork{}));
  const auto refused = check_leader_supports(leader, RollBackBlob{});
  ASSERT_TRUE(failed_with(refused, ErrorKind::unsupported));
  EXPECT_EQ(refused.error().message,
            "the leader, old-one, runs an earlier release, which cannot do that (it lacks the feature blob_rollback); "
            "upgrade Shoal there");

  leader.release.features = {"blob_rollback"};
  EXPECT_TRUE(check_leader_supports(leader, RollBackBlob{}));
  EXPECT_FALSE(check_leader_supports(leader, ReleaseVolumes{}));
  leader.release = this_release();
  EXPECT_TRUE(check_leader_supports(leader, ReleaseVolumes{}));
}

}  // namespace
}  // namespace shoal::ha
