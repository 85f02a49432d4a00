#include "agent/tasks/task_context.hpp"

namespace shoal::agent {
namespace {

constexpr Duration longest_turn = 10s;

Async<> hold(io::Semaphore::Permit permit) {
  co_await io::sleep_for(longest_turn);
  permit.reset();
}

}  // namespace

Async<io::Job> TaskContext::take_turn() {
  auto permit = co_await set_ups.acquire();
  co_return io::Job{hold(std::move(permit))};
}

}  // namespace shoal::agent
