// Owners for coroutines that run side by side.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "io/async/future.hpp"

namespace shoal::io {

// Starts a coroutine from the loop, and cancels it when destroyed or replaced. Declare it after the members that the
// coroutine uses. A coroutine that destroys its own Job, or the Job of a coroutine that owns it, fails an assertion.
// `on_finish` is called from the loop, and may destroy the Job.
class Job {
 public:
  Job() = default;
  explicit Job(Async<> work, std::function<void()> on_finish = {});
  Job(Job&&) = default;
  Job& operator=(Job&& other) noexcept;
  ~Job();

 private:
  void expect_not_running() const;

  std::shared_ptr<std::optional<Async<>>> root_;  // Shared so that posted callbacks can see that it is gone.
};

// Any number of jobs, each dropped when it finishes.
class JobGroup {
 public:
  JobGroup() = default;
  JobGroup(const JobGroup&) = delete;
  JobGroup& operator=(const JobGroup&) = delete;

  void spawn(Async<> work);
  std::size_t size() const { return running_.size(); }

 private:
  std::map<std::uint64_t, Job> running_;
  std::uint64_t spawned_ = 0;
};

// Runs both, and gives the result of the first to finish. The other is cancelled, or its result is dropped.
Async<> race(Async<> first, Async<> second);

// Runs both to their end.
Async<> when_all(Async<> first, Async<> second);
Async<> when_all(std::vector<Async<>> works);

// Keeps the promise with the work's result.
template <class T>
Async<> deliver(Async<T> work, Promise<T> promise) {
  auto value = co_await work;
  promise.set(std::move(value));
}

namespace detail {

template <class T>
Async<Result<T>> time_out(Duration timeout, std::string what) {
  co_await sleep_for(timeout);
  co_return fail(ErrorKind::timed_out, "{} took longer than {}", what, format_duration(timeout));
}

}  // namespace detail

template <class T>
Async<T> race(Async<T> first, Async<T> second) {
  Future<T> winner;
  const Job one{deliver(std::move(first), winner.promise())};
  const Job other{deliver(std::move(second), winner.promise())};
  auto value = co_await winner;
  co_return value;
}

// The result of `work`, or once `timeout` has passed the error "<what> took longer than <limit>".
template <class T>
Async<Result<T>> with_timeout(Duration timeout, std::string_view what, Async<Result<T>> work) {
  return race(std::move(work), detail::time_out<T>(timeout, std::string{what}));
}

}  // namespace shoal::io
