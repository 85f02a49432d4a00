#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

Async<int> at_once(int value) { co_return value; }

Async<Result<int>> never(std::shared_ptr<int> held) {
  co_await sleep_until(Instant::max());
  co_return *held;
}

Async<> next_turns() {
  for (int turn = 0; turn < 4; ++turn) co_await sleep_for(0s);
}

Async<> counts_without_waiting() {
  int sum = 0;
  for (int i = 0; i < 200'000; ++i) {
    const int one = co_await at_once(1);
    sum += one;
  }
  EXPECT_EQ(sum, 200'000);
}
TEST(Async, WorkThatNeverWaitsDoesNotGrowTheStack) { testing::run(counts_without_waiting()); }

Async<> times_out() {
  const auto held = std::make_shared<int>();
  auto limited = std::make_optional(with_timeout(1ms, "waiting", never(held)));
  const auto outcome = co_await *limited;
  limited.reset();
  EXPECT_EQ(outcome.error(), (Error{ErrorKind::timed_out, "waiting took longer than 1ms"}));
  EXPECT_EQ(held.use_count(), 1) << "the loser must have been destroyed";
}
TEST(Async, ADeadlineCancelsTheWork) { testing::run(times_out()); }

Async<> set_when_woken(Condition& condition, bool& woken) {
  co_await condition.wait();
  woken = true;
}

Async<> cancels_after_wake_up() {
  Condition condition;
  bool cancelled_woke = false;
  bool kept_woke = false;
  Job cancelled{set_when_woken(condition, cancelled_woke)};
  const Job kept{set_when_woken(condition, kept_woke)};
  co_await next_turns();
  condition.notify_all();
  cancelled = {};
  co_await next_turns();
  EXPECT_FALSE(cancelled_woke);
  EXPECT_TRUE(kept_woke);
}
TEST(Job, OneThatIsDestroyedNeverResumesEvenIfWoken) { testing::run(cancels_after_wake_up()); }

Async<> hold(Semaphore& semaphore, int& holders) {
  const auto permit = co_await semaphore.acquire();
  ++holders;
  co_await sleep_until(Instant::max());
}

Async<> passes_permits_on() {
  Semaphore semaphore{1};
  int holders = 0;
  Job first{hold(semaphore, holders)};
  const Job second{hold(semaphore, holders)};
  co_await next_turns();
  EXPECT_EQ(holders, 1);
  first = {};
  co_await next_turns();
  EXPECT_EQ(holders, 2);
}
TEST(Semaphore, ACancelledHolderGivesItsPermitBack) { testing::run(passes_permits_on()); }

Async<> keeps_an_early_wake_up() {
  WakeSignal wake;
  wake.wake();
  wake.wake();
  co_await wake.wait();
  const Instant deadline = now() + 5ms;
  co_await wake.wait_until(deadline);
  EXPECT_GE(now(), deadline) << "two wake-ups count as one";
}
TEST(WakeSignal, IsKeptUntilSomebodyWaits) { testing::run(keeps_an_early_wake_up()); }

Async<> runs_elsewhere() {
  Worker worker;
  auto call = worker.run([] { return std::this_thread::get_id(); });
  const auto thread = co_await call;
  EXPECT_NE(thread, std::this_thread::get_id());
}
TEST(Worker, RunsCallsOffTheControlThread) { testing::run(runs_elsewhere()); }

}  // namespace
}  // namespace shoal::io
