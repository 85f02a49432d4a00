// A second event loop on a thread of its own, for I/O that must go on while the control thread is busy.
#pragma once

#include <functional>
#include <memory>

namespace shoal::io {

// A Job, timer or socket belongs to the loop on which it was made, and no other thread may touch it. So make, use and
// destroy such objects inside `call` or `post`. Code on this loop cannot use a Worker, which answers to the control
// thread.
class LoopThread {
 public:
  LoopThread();
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread();

  // Runs `action` on this loop, and blocks until it has returned.
  void call(const std::function<void()>& action) const;
  // Runs `action` on this loop, later. Actions run in the order in which they were given.
  void post(std::function<void()> action) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

// For code on a LoopThread: calls `action` from the control thread's loop, later.
void post_to_control_thread(std::function<void()> action);

}  // namespace shoal::io
