// One value, set once by a callback and awaited by one coroutine. This is the only place where a coroutine suspends.
#pragma once

#include <memory>
#include <variant>

#include "io/async/loop.hpp"

namespace shoal::io {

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
      if (const auto alive = weak.lock()) alive->waiter.resume();
    });
  }
  bool is_awaited() const { return !state_.expired(); }

 private:
  friend class Future<T>;
  struct State {
    std::optional<T> value;
    std::coroutine_handle<> waiter;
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
    void await_suspend(std::coroutine_handle<> waiter) const noexcept { state->waiter = waiter; }
    T await_resume() const { return std::move(*state->value); }
  };
  Awaiter operator co_await() const { return {state_.get()}; }

 private:
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace shoal::io
