#include "ha/leader_election.hpp"

#include <gtest/gtest.h>

#include "../support.hpp"

namespace shoal::ha {
namespace {

Async<Result<>> claim_that_times_out(Duration timeout) {
  co_await io::sleep_for(timeout);
  co_return fail(ErrorKind::timed_out, "etcd has dropped the claim");
}

Async<> abandons_a_dropped_claim() {
  int polls = 0;
  auto deposed = attempt_while_elected(claim_that_times_out(8s), [&polls] { return ++polls < 3; });
  const auto abandoned = co_await deposed;
  EXPECT_TRUE(abandoned) << "a failure would make this manager pass on a lead that it wins later";

  auto elected = attempt_while_elected(claim_that_times_out(50ms), [] { return true; });
  const auto failed = co_await elected;
  EXPECT_TRUE(failed_with(failed, ErrorKind::timed_out));
}
TEST(LeaderElection, WaitsForAClaimOnlyWhileItIsElected) { testing::run(abandons_a_dropped_claim()); }

}  // namespace
}  // namespace shoal::ha
