#include "io/async/worker.hpp"

namespace shoal::io {

Worker::Worker() : thread_(&Worker::work, this) {}

Worker::~Worker() {
  {
    const std::lock_guard lock{mutex_};
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Worker::enqueue(std::move_only_function<void()> call) {
  {
    const std::lock_guard lock{mutex_};
    calls_.push_back(std::move(call));
  }
  changed_.notify_one();
}

void Worker::work() {
  while (true) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return closing_ || !calls_.empty(); });
    if (calls_.empty()) return;
    auto call = std::move(calls_.front());
    calls_.pop_front();
    lock.unlock();
    call();
  }
}

}  // namespace shoal::io
