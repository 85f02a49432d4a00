#include "agent/agent_state.hpp"

namespace shoal::agent {
namespace {

constexpr Duration settle_timeout = 2s;

}  // namespace

Async<> AgentState::until_settled(Revision barrier_revision) const {
  const Instant deadline = io::now() + settle_timeout;
  while (std::min(settled, applied) < barrier_revision && io::now() < deadline)
    co_await progressed.wait_until(deadline);
}

}  // namespace shoal::agent
