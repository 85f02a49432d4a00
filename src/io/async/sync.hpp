// Ways for coroutines on the control thread to wait for each other.
#pragma once

#include <vector>

#include "io/async/future.hpp"

namespace shoal::io {

// Wakes everyone who is waiting at that moment. Wait in a loop that tests what you are waiting for.
class Condition {
 public:
  void notify_all();
  Async<> wait();
  // As `wait`, but also ends at the deadline.
  Async<> wait_until(Instant deadline);

 private:
  std::vector<Promise<>> waiters_;
};

// Wakes one loop. A wake-up that arrives while the loop is busy is kept, and several count as one.
class WakeSignal {
 public:
  void wake();
  Async<> wait();
  // As `wait`, but also ends at the deadline.
  Async<> wait_until(Instant deadline);

 private:
  bool is_pending_ = false;
  Condition changed_;
};

// Caps how many coroutines do something at once.
class Semaphore {
  struct Release {
    void operator()(Semaphore* semaphore) const;
  };

 public:
  using Permit = std::unique_ptr<Semaphore, Release>;

  explicit Semaphore(std::size_t permits) : free_(permits) {}
  Async<Permit> acquire();

 private:
  std::size_t free_;
  Condition released_;
};

// Pauses between retries, doubling up to a limit.
class Backoff {
 public:
  Backoff(Duration first, Duration max) : first_(first), max_(max), next_(first) {}
  Duration next() { return std::exchange(next_, std::min(next_ * 2, max_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration max_;
  Duration next_;
};

}  // namespace shoal::io
