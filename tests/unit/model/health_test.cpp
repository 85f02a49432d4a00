#include "model/objects/health.hpp"

#include <gtest/gtest.h>

#include "base/codec.hpp"
#include "model/objects/task.hpp"

namespace shoal {
namespace {

bool serves_with_status(std::string_view json) { return is_serving(Task{.status = decode<TaskStatus>(json).value()}); }

TEST(TaskHealth, DecidesWhetherATaskServesWhateverItsErrorSays) {
  EXPECT_TRUE(serves_with_status(R"({"State":"running","Err":"the engine does not answer"})"));
  EXPECT_FALSE(serves_with_status(R"({"State":"running","Err":"the engine does not answer","Unhealthy":true})"));
}

TEST(TaskHealth, IsReadFromTheErrorTextThatOlderNodesSend) {
  EXPECT_FALSE(serves_with_status(R"({"State":"running","Err":"unhealthy; stopping it"})"));
}

TEST(TaskHealth, IsWrittenOnlyWhenUnhealthy) {
  EXPECT_EQ(encode(TaskStatus{.state = TaskState::running}), R"({"State":"running"})");
  const TaskStatus sick{.state = TaskState::running, .error = std::string{unhealthy_error}, .unhealthy = true};
  EXPECT_EQ(encode(sick), R"({"State":"running","Err":"unhealthy; stopping it","Unhealthy":true})");
}

}  // namespace
}  // namespace shoal
