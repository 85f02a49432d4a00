#include "agent/workshop.hpp"

namespace shoal::agent {
namespace {

constexpr Duration settle_limit = 2s;

}  // namespace

Async<> Workshop::until_settled(Revision fence) {
  const Instant deadline = io::now() + settle_limit;
  while (std::min(settled, applied) < fence && io::now() < deadline) co_await progressed.wait_until(deadline);
}

}  // namespace shoal::agent
