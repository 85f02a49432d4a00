#include "io/async/loop.hpp"

#include "io/async/context.hpp"
#include "io/async/future.hpp"
#include "io/async/job.hpp"
#include "io/async/loop_thread.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <future>
#include <thread>

namespace shoal::io {

namespace asio = boost::asio;

namespace {

thread_local asio::io_context* loop_thread_context = nullptr;

asio::io_context& control_thread_context() {
  static asio::io_context instance{1};
  return instance;
}

}  // namespace

asio::io_context& context() { return loop_thread_context != nullptr ? *loop_thread_context : control_thread_context(); }

struct LoopThread::State {
  asio::io_context context{1};
  std::thread thread;
};

LoopThread::LoopThread() : state_(std::make_shared<State>()) {
  state_->thread = std::thread{[&own = state_->context] {
    loop_thread_context = &own;
    const auto busy = asio::make_work_guard(own);
    own.run();
  }};
}

LoopThread::~LoopThread() {
  state_->context.stop();
  state_->thread.join();
}

void LoopThread::call(const std::function<void()>& action) const {
  std::packaged_task<void()> task{action};
  const std::future<void> finished = task.get_future();
  asio::post(state_->context, [task = std::move(task)]() mutable { task(); });
  finished.wait();
}

void LoopThread::post(std::function<void()> action) const { asio::post(state_->context, std::move(action)); }

void post_to_control_thread(std::function<void()> action) { asio::post(control_thread_context(), std::move(action)); }

void run(Async<> main) {
  const auto busy = asio::make_work_guard(context());
  context().restart();
  const Job job{std::move(main), [] { context().stop(); }};
  context().run();
}

void post(std::function<void()> action) { asio::post(context(), std::move(action)); }

Instant now() { return std::chrono::steady_clock::now(); }

Timestamp wall_time() { return std::chrono::system_clock::now(); }

Async<> sleep_until(Instant when) {
  asio::steady_timer timer{context(), when};
  Future<> expired;
  timer.async_wait([promise = expired.promise()](auto /*error*/) { promise.set({}); });
  co_await expired;
}

Async<> until_shutdown_signal() {
  asio::signal_set signals{context(), SIGINT, SIGTERM};
  Future<> received;
  signals.async_wait([promise = received.promise()](auto /*error*/, int /*signal*/) { promise.set({}); });
  co_await received;
}

}  // namespace shoal::io
