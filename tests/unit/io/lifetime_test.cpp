// The lifetime rules of Job and DetachedCalls.
#include "io/async/detached_calls.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

constexpr const char* own_job_assertion = "does not destroy its own Job";

Async<> destroy_job(std::optional<Job>& job, bool waits_first) {
  if (waits_first) co_await sleep_for(0s);
  job.reset();
}

Async<> replace_job(std::optional<Job>& job) {
  co_await sleep_for(0s);
  *job = Job{};
}

// Runs `work` as the Job in `job`, until that Job finishes.
Async<> run_in(std::optional<Job>& job, Async<> work) {
  const Future<> finished;
  job.emplace(std::move(work), [promise = finished.promise()] { promise.set({}); });
  co_await finished;
}

class JobDeathTest : public ::testing::Test {
 protected:
  // A plain fork would share the loop's epoll instance with the child.
  JobDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  std::optional<Job> job;
};

TEST_F(JobDeathTest, ACoroutineCannotDestroyItsJobBeforeItsFirstWait) {
  EXPECT_DEATH(testing::run(run_in(job, destroy_job(job, false))), own_job_assertion);
}

TEST_F(JobDeathTest, ACoroutineCannotDestroyItsJobAfterAWait) {
  EXPECT_DEATH(testing::run(run_in(job, destroy_job(job, true))), own_job_assertion);
}

TEST_F(JobDeathTest, ACoroutineCannotReplaceItsJob) {
  EXPECT_DEATH(testing::run(run_in(job, replace_job(job))), own_job_assertion);
}

TEST_F(JobDeathTest, AChildOfARaceCannotDestroyItsParentsJob) {
  EXPECT_DEATH(testing::run(run_in(job, race(destroy_job(job, true), sleep_until(Instant::max())))), own_job_assertion);
}

Async<> destroys_job_on_finish() {
  const Future<> finished;
  std::optional<Job> job;
  const auto on_finish = [&job, promise = finished.promise()] {
    job.reset();
    promise.set({});
  };
  job.emplace(sleep_for(0s), on_finish);
  co_await finished;
  EXPECT_FALSE(job.has_value());
}
TEST(Job, OnFinishMayDestroyTheJob) { testing::run(destroys_job_on_finish()); }

Error owner_gone() { return {ErrorKind::unavailable, "the owner has gone"}; }

Async<Result<int>> count_call(int& calls) {
  co_await sleep_for(0s);
  co_return ++calls;
}

Async<> returns_the_result() {
  int calls = 0;
  DetachedCalls owner{owner_gone()};
  auto call = owner.run(count_call(calls));
  const auto result = co_await call;
  EXPECT_EQ(result.value_or(0), 1);
}
TEST(DetachedCalls, ReturnsTheResultOfTheWork) { testing::run(returns_the_result()); }

Async<> runs_without_a_caller() {
  int calls = 0;
  DetachedCalls owner{owner_gone()};
  std::ignore = owner.run(count_call(calls));
  co_await owner.until_idle();
  EXPECT_EQ(calls, 1);
}
TEST(DetachedCalls, RunsWorkWhoseResultIsNeverAwaited) { testing::run(runs_without_a_caller()); }

Async<> outlives_the_owner() {
  int calls = 0;
  auto owner = std::make_unique<DetachedCalls>(owner_gone());
  auto call = with_timeout(20s, "the call", owner->run(count_call(calls)));
  auto idle = owner->until_idle();
  owner.reset();
  const auto result = co_await call;
  co_await idle;
  EXPECT_EQ(result.error(), owner_gone());
  EXPECT_EQ(calls, 0);
}
TEST(DetachedCalls, ATimeoutAroundACallMayOutliveTheOwner) { testing::run(outlives_the_owner()); }

}  // namespace
}  // namespace shoal::io
