#include "agent/workshop.hpp"

namespace shoal::agent {
namespace {

constexpr Duration settle_limit = 2s;
constexpr Duration longest_turn = 10s;

Async<> hold(io::Semaphore::Permit permit) {
  co_await io::sleep_for(longest_turn);
  permit.reset();
}

}  // namespace

Async<> Workshop::until_settled(Revision fence) {
  const Instant deadline = io::now() + settle_limit;
  while (std::min(settled, applied) < fence && io::now() < deadline) co_await progressed.wait_until(deadline);
}

Async<io::Job> Workshop::take_turn() {
  auto permit = co_await set_ups.acquire();
  co_return io::Job{hold(std::move(permit))};
}

}  // namespace shoal::agent
