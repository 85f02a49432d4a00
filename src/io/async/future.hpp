// One value, set once by a callback and awaited by one coroutine. This is the only place where a coroutine suspends.
#pragma once

#include <memory>
#include <utility>
#include <variant>

#include "io/async/loop.hpp"

namespace shoal::io {

namespace detail {

// Identifies the Job whose coroutine is executing on this thread, or is null between coroutines.
inline thread_local const void* running_job = nullptr;

// Marks a Job as the running one until the end of the scope, so that destroying it can be detected.
class RunningJobScope {
 public:
  explicit RunningJobScope(const void* job) : previous_(std::exchange(running_job, job)) {}
  RunningJobScope(const RunningJobScope&) = delete;
  RunningJobScope& operator=(const RunningJobScope&) = delete;
  ~RunningJobScope() { running_job = previous_; }

 private:
  const void* previous_;
};

}  // namespace detail

template <class T>
class Future;

// Setting it again, or after its Future has gone, does nothing. The waiter resumes from the loop, never inside `set`.
template <class T = std::monostate>
class Promise {
 public:
  void set(T value) const {
    const auto state = state_.lock();
    if (!state || state->value) return;
    state->value.emplace(std::move(value));
    if (!state->waiter) return;
    post([weak = state_] {
      const auto alive = weak.lock();
      if (!alive) return;
      const detail::RunningJobScope scope{alive->job};
      alive->waiter.resume();
    });
  }
  bool is_awaited() const { return !state_.expired(); }

 private:
  friend class Future<T>;
  struct State {
    std::optional<T> value;
    std::coroutine_handle<> waiter;
    const void* job = nullptr;  // The Job that owns the waiter.
  };
  explicit Promise(std::weak_ptr<State> state) : state_(std::move(state)) {}

  std::weak_ptr<State> state_;
};

// Keep it as a local of the coroutine that awaits it.
template <class T = std::monostate>
class Future {
  using State = typename Promise<T>::State;

 public:
  Future() = default;
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;

  Promise<T> promise() const { return Promise<T>{state_}; }

  struct Awaiter {
    State* state;

    bool await_ready() const noexcept { return state->value.has_value(); }
    void await_suspend(std::coroutine_handle<> waiter) const noexcept {
      state->waiter = waiter;
      state->job = detail::running_job;
    }
    T await_resume() const { return std::move(*state->value); }
  };
  Awaiter operator co_await() const { return {state_.get()}; }

 private:
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace shoal::io
