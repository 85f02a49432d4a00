#include "api/render/log_merger.hpp"

#include <gtest/gtest.h>

namespace shoal::api {
namespace {

TEST(LogMerger, HoldsALineUntilNoOtherLogCanHaveAnEarlierOne) {
  LogMerger merger;
  const auto one = merger.open();
  const auto other = merger.open();
  merger.add(one, Timestamp{2s}, "b");
  merger.add(one, Timestamp{4s}, "d");
  EXPECT_EQ(merger.take({}), "");
  merger.add(other, Timestamp{1s}, "a");
  merger.add(other, Timestamp{3s}, "c");
  EXPECT_EQ(merger.take({}), "abc");
  merger.close(one);
  merger.close(other);
  EXPECT_FALSE(merger.is_finished());
  EXPECT_EQ(merger.take({}), "d");
  EXPECT_TRUE(merger.is_finished());
}

TEST(LogMerger, WaitsForASilentLogOnlyUntilItsDeadline) {
  LogMerger merger;
  const auto busy = merger.open();
  merger.wait_for(merger.open(), Instant{1s});
  while (!merger.is_full(busy)) merger.add(busy, Timestamp{}, "line");
  EXPECT_EQ(merger.take({}), "");
  EXPECT_EQ(merger.next_due(), Instant{1s});
  EXPECT_NE(merger.take(Instant{1s}), "");
  EXPECT_FALSE(merger.is_full(busy));
}

}  // namespace
}  // namespace shoal::api
