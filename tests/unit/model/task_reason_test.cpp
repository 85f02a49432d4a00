#include <gtest/gtest.h>

#include "base/codec.hpp"
#include "model/objects/task.hpp"

namespace shoal {
namespace {

TEST(TaskReason, IsStoredWithItsTime) {
  const Task task{.id = {"t1"}, .reason = TaskReason::failover_delay, .reason_since = Timestamp{90s}};
  const Task stored = decode<Task>(encode(task)).value();
  EXPECT_EQ(stored.reason, TaskReason::failover_delay);
  EXPECT_EQ(stored.reason_since, task.reason_since);
}

TEST(TaskReason, IsLeftOutWhenThereIsNone) { EXPECT_FALSE(encode(Task{.id = {"t1"}}).contains("Reason")); }

TEST(TaskReason, IsNoneForATaskThatHasOnlyAText) {
  EXPECT_EQ(decode<Task>(R"({"Status":{"Err":"no suitable node"}})").value().reason, TaskReason::none);
}

TEST(TaskReason, OfANewerReleaseIsReadAsNone) {
  EXPECT_EQ(decode<Task>(R"({"Reason":"not_known_yet"})").value().reason, TaskReason::none);
}

}  // namespace
}  // namespace shoal
