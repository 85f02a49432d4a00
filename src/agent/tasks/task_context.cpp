#include "agent/tasks/task_context.hpp"

namespace shoal::agent {
namespace {

constexpr Duration max_permit_time = 10s;

Async<> hold(io::Semaphore::Permit permit) {
  co_await io::sleep_for(max_permit_time);
  permit.reset();
}

}  // namespace

Async<io::Job> TaskContext::acquire_setup_permit() {
  auto permit = co_await setup_permits.acquire();
  co_return io::Job{hold(std::move(permit))};
}

}  // namespace shoal::agent
