// A thread for calls that block, such as disk syncs and netlink, so that the control thread never does.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "io/async/future.hpp"

namespace shoal::io {

// Runs one call at a time, in order. Destroying it waits for the calls already queued, so declare it after what they
// use.
class Worker {
 public:
  Worker();
  ~Worker();

  // The call goes on even if the waiting coroutine is cancelled, so it must not refer to that coroutine's locals:
  // capture values. Name the lambda before the `co_await` that passes it.
  template <class Call>
  Async<std::invoke_result_t<Call>> run(Call call) {
    using T = std::invoke_result_t<Call>;
    const Future<T> finished;
    enqueue([call = std::move(call), promise = finished.promise()]() mutable {
      post([promise, value = std::make_shared<T>(call())] { promise.set(std::move(*value)); });
    });
    auto value = co_await finished;
    co_return value;
  }

 private:
  void enqueue(std::move_only_function<void()> call);
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::move_only_function<void()>> calls_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace shoal::io
