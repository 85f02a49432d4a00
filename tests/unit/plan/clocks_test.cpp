#include <gtest/gtest.h>

#include "plan/doctor/clock_findings.hpp"
#include "plan/nodes/clock_offset.hpp"

namespace shoal::plan {
namespace {

class RecordedClockOffsets : public ::testing::Test {
 protected:
  RecordedClockOffsets() {
    Batch batch;
    batch.put(Cluster{.id = {"cluster"}});
    state_.apply(batch);
  }

  // Whether anything is written when the leader finds this offset, a minute after it last looked.
  bool find_offset(Duration offset) {
    const Timestamp since = std::exchange(now_, now_ + 1min);
    const Batch batch = record_clock_offset(state_, since, {.now = now_, .clock_offset = offset});
    state_.apply(batch);
    return !batch.empty();
  }
  Duration shown_offset_at(Timestamp time) const { return to_wall_time(clock_offsets_of(state_), time) - time; }

  Snapshot state_;
  Timestamp now_{1000h};
};

TEST_F(RecordedClockOffsets, ShowEachTimestampByTheClockOfItsDay) {
  EXPECT_FALSE(find_offset(900ms));
  const Timestamp before_step = now_ - 1s;
  EXPECT_TRUE(find_offset(-1h));
  EXPECT_FALSE(find_offset(-1h + 900ms));
  const Timestamp between_steps = now_ - 1s;
  EXPECT_TRUE(find_offset(2h));
  EXPECT_EQ(shown_offset_at(before_step), 0s);
  EXPECT_EQ(shown_offset_at(between_steps), -1h);
  EXPECT_EQ(shown_offset_at(now_ - 1s), 2h);
}

TEST_F(RecordedClockOffsets, AreBoundedAndForgetTheSmallestSteps) {
  find_offset(1h);
  const Timestamp after_large_step = now_ - 1s;
  for (int step = 1; step < 200; ++step) find_offset(1h + step * 2s);
  EXPECT_EQ(clock_offsets_of(state_).size(), max_clock_offsets);
  EXPECT_EQ(shown_offset_at(after_large_step), 1h);
  EXPECT_EQ(shown_offset_at(now_), 1h + 199 * 2s);
}

std::string wrong_clocks_among(std::vector<NodeClock> clocks) {
  std::string text;
  for (const Finding& finding : examine_clocks(std::move(clocks))) text += finding.node + ": " + finding.cause + ".";
  return text;
}

TEST(ClockFindings, NameTheOddOneOut) {
  EXPECT_EQ(wrong_clocks_among({}), "");
  EXPECT_EQ(wrong_clocks_among({{"leader"}, {"a", 59s}, {"b", -59s}}), "");
  EXPECT_EQ(wrong_clocks_among({{"leader"}, {"a", 1200h}}), "a: it is 50 days ahead of that of leader.");
  EXPECT_EQ(wrong_clocks_among({{"leader"}, {"a", -90s}}), "a: it is 90 seconds behind that of leader.");
  EXPECT_EQ(wrong_clocks_among({{"leader"}, {"a", 1h}, {"b", 1h + 1s}}), "leader: it is 60 minutes behind that of a.");
  EXPECT_EQ(examine_clocks({{"leader"}, {"a", Duration::max()}, {"b", Duration::min()}}).size(), 2);
}

}  // namespace
}  // namespace shoal::plan
