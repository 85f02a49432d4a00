#include "io/async/sync.hpp"

#include "io/async/job.hpp"

namespace shoal::io {

void Condition::notify_all() {
  for (const auto& waiter : std::exchange(waiters_, {})) waiter.set({});
}

Async<> Condition::wait() { return wait_until(Instant::max()); }

Async<> Condition::wait_until(Instant deadline) {
  const Future<> woken;
  // Clearing out cancelled waiters only when the vector would grow keeps the cost constant for each wait.
  if (waiters_.size() == waiters_.capacity()) {
    std::erase_if(waiters_, [](const auto& waiter) { return !waiter.is_awaited(); });
  }
  waiters_.push_back(woken.promise());
  Job timer;
  if (deadline != Instant::max()) timer = Job{sleep_until(deadline), [promise = woken.promise()] { promise.set({}); }};
  co_await woken;
}

void WakeSignal::wake() {
  is_pending_ = true;
  changed_.notify_all();
}

Async<> WakeSignal::wait() { return wait_until(Instant::max()); }

Async<> WakeSignal::wait_until(Instant deadline) {
  if (!is_pending_) co_await changed_.wait_until(deadline);
  is_pending_ = false;
}

Async<Semaphore::Permit> Semaphore::acquire() {
  while (free_ == 0) co_await released_.wait();
  --free_;
  co_return Permit{this};
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->released_.notify_all();
}

}  // namespace shoal::io
