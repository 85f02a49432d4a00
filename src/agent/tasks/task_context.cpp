#include "agent/tasks/task_context.hpp"

namespace shoal::agent {
namespace {

constexpr Duration settle_limit = 2s;
constexpr Duration longest_turn = 10s;

Async<> hold(io::Semaphore::Permit permit) {
  co_await io::sleep_for(longest_turn);
  permit.reset();
}

}  // namespace

Async<> TaskContext::until_settled(Revision barrier_revision) {
  const Instant deadline = io::now() + settle_limit;
  while (std::min(settled, applied) < barrier_revision && io::now() < deadline)
    co_await progressed.wait_until(deadline);
}

Async<io::Job> TaskContext::take_turn() {
  auto permit = co_await set_ups.acquire();
  co_return io::Job{hold(std::move(permit))};
}

}  // namespace shoal::agent
