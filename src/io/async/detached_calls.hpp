// Work that an object does for callers who may outlive it, or go away before it is done.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::io {

// Declare it after the members that the work uses. The Asyncs that it returns do not refer to it, so they may be
// awaited after it has been destroyed, as happens inside a race or a timeout.
class DetachedCalls {
 public:
  explicit DetachedCalls(Error if_cancelled) : if_cancelled_(std::move(if_cancelled)) {}

  // Takes over the work at once, whether or not the result is ever awaited. The work continues if the caller is
  // cancelled. If this object is destroyed first, the work is cancelled and the caller gets `if_cancelled`.
  template <class T>
  Async<Result<T>> run(Async<Result<T>> work) {
    auto result = std::make_unique<Future<Result<T>>>();
    const auto on_end = [this, promise = result->promise()](void* /*nothing*/) {
      promise.set(Failure{if_cancelled_});
      if (--activity_->running == 0) activity_->became_idle.notify_all();
    };
    ++activity_->running;
    jobs_.spawn(run_guarded(std::move(work), result->promise(), std::shared_ptr<void>{nullptr, on_end}));
    return await_result(std::move(result));
  }

  // Finishes when no call is running, which includes this object having been destroyed.
  Async<> until_idle() { return await_idle(activity_); }

 private:
  struct Activity {
    std::size_t running = 0;
    Condition became_idle;
  };

  // `guard` is released with the coroutine's frame, even if the coroutine never starts.
  template <class T>
  static Async<> run_guarded(Async<T> work, Promise<T> promise, [[maybe_unused]] std::shared_ptr<void> guard) {
    auto outcome = co_await work;
    promise.set(std::move(outcome));
  }

  template <class T>
  static Async<T> await_result(std::unique_ptr<Future<T>> result) {
    const Future<T>& future = *result;
    auto outcome = co_await future;
    co_return outcome;
  }

  static Async<> await_idle(std::shared_ptr<Activity> activity) {
    while (activity->running > 0) co_await activity->became_idle.wait();
  }

  Error if_cancelled_;
  std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();
  JobGroup jobs_;
};

}  // namespace shoal::io
