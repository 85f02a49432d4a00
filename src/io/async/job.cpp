#include "io/async/job.hpp"

namespace shoal::io {
namespace {

Async<> run_job(Async<> work, std::weak_ptr<void> job, std::function<void()> on_finish) {
  co_await work;
  if (!on_finish) co_return;
  post([job, on_finish] {
    if (!job.expired()) on_finish();
  });
}

Job signal_when_done(Async<> work, const Future<>& done) {
  return Job{std::move(work), [promise = done.promise()] { promise.set({}); }};
}

}  // namespace

Job::Job(Async<> work, std::function<void()> on_finish) : root_(std::make_shared<std::optional<Async<>>>()) {
  root_->emplace(run_job(std::move(work), root_, std::move(on_finish)));
  post([job = std::weak_ptr{root_}] {
    const auto root = job.lock();
    if (!root) return;
    const detail::RunningJobScope scope{root.get()};
    (*root)->start();
  });
}

Job& Job::operator=(Job&& other) noexcept {
  expect_not_running();
  root_ = std::move(other.root_);
  return *this;
}

Job::~Job() { expect_not_running(); }

// Destroying the running Job would free the coroutine frame that is being executed.
void Job::expect_not_running() const {
  expect(!root_ || root_.get() != detail::running_job, "a coroutine does not destroy its own Job");
}

void JobGroup::spawn(Async<> work) {
  const std::uint64_t number = spawned_++;
  running_.emplace(number, Job{std::move(work), [this, number] { running_.erase(number); }});
}

Async<> race(Async<> first, Async<> second) {
  const Future<> done;
  const Job one = signal_when_done(std::move(first), done);
  const Job other = signal_when_done(std::move(second), done);
  co_await done;
}

Async<> when_all(Async<> first, Async<> second) {
  const Future<> done;
  const Job other = signal_when_done(std::move(second), done);
  co_await first;
  co_await done;
}

Async<> when_all(std::vector<Async<>> works) {
  if (works.empty()) co_return;
  const Future<> finished;
  std::size_t running = works.size();
  std::vector<Job> jobs;
  jobs.reserve(works.size());
  for (Async<>& work : works) {
    jobs.emplace_back(std::move(work), [&running, promise = finished.promise()] {
      if (--running == 0) promise.set({});
    });
  }
  co_await finished;
}

}  // namespace shoal::io
