// Coroutines on the control thread.
//
// An Async does nothing until it is awaited or given to a Job (io/async/job.hpp), and it owns its frame: destroying it
// cancels the work on the spot, running the destructors of its locals and never resuming it. So cancellation needs no
// cooperation, and a coroutine cannot outlive the object that owns its Job. Failures are values; an exception that
// escapes is a bug and ends the process.
//
// GCC 12 miscompiles richer forms (bugs 99576, 106188, 107288), so write `auto x = co_await f(named, locals);` as a
// statement of its own.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "base/error.hpp"

namespace shoal {

namespace detail {

template <class T>
struct Returned {
  std::optional<T> value;
  void return_value(T returned) { value.emplace(std::move(returned)); }
  T take() { return std::move(*value); }
};

template <>
struct Returned<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

template <class T = void>
class [[nodiscard]] Async {
 public:
  struct promise_type : detail::Returned<T> {
    struct ResumeWaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().waiter;
      }
    };

    std::coroutine_handle<> waiter = std::noop_coroutine();

    Async get_return_object() { return Async{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeWaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() noexcept { std::terminate(); }
  };

  Async(Async&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Async& operator=(Async&&) = delete;
  ~Async() {
    if (frame_) frame_.destroy();
  }

  struct Awaiter {
    std::coroutine_handle<promise_type> frame;

    bool await_ready() const noexcept { return false; }
    // Work that finishes without waiting returns here, so a loop over such work does not grow the stack, even where
    // the compiler makes no tail calls.
    bool await_suspend(std::coroutine_handle<> waiter) const {
      frame.resume();
      if (frame.done()) return false;
      frame.promise().waiter = waiter;
      return true;
    }
    T await_resume() const { return frame.promise().take(); }
  };
  Awaiter operator co_await() const { return {frame_}; }

  // Runs it up to its first wait, with nobody waiting for the result.
  void start() const { frame_.resume(); }

 private:
  explicit Async(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace shoal
