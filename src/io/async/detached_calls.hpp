// Work that an object does for callers who may outlive it, or go away before it is done.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::io {

// Declare it after the members that the work uses.
class DetachedCalls {
 public:
  explicit DetachedCalls(Error if_cancelled) : if_cancelled_(std::move(if_cancelled)) {}

  // The work goes on if the caller is cancelled. If this object is destroyed instead, the caller gets the error.
  template <class T>
  Async<Result<T>> run(Async<Result<T>> work) {
    const Future<Result<T>> done;
    const auto on_end = [this, promise = done.promise()](void* /*nothing*/) {
      promise.set(Failure{if_cancelled_});
      if (--running_ == 0) became_idle_.notify_all();
    };
    ++running_;
    jobs_.spawn(attend(std::move(work), done.promise(), std::shared_ptr<void>{nullptr, on_end}));
    auto outcome = co_await done;
    co_return outcome;
  }

  Async<> until_idle() {
    while (running_ > 0) co_await became_idle_.wait();
  }

 private:
  // The last parameter lives as long as the frame, even if that never starts.
  template <class T>
  static Async<> attend(Async<T> work, Promise<T> promise, [[maybe_unused]] std::shared_ptr<void> guard) {
    auto outcome = co_await work;
    promise.set(std::move(outcome));
  }

  Error if_cancelled_;
  std::size_t running_ = 0;
  Condition became_idle_;
  JobGroup jobs_;
};

}  // namespace shoal::io
