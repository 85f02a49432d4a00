#include "network/relay/isolation_keeper.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr Duration isolation_interval = 10s;
constexpr Duration task_firewall_timeout = 30s;

}  // namespace

void IsolationKeeper::set(Isolation isolation) {
  if (isolation_ == isolation) return;
  isolation_ = std::move(isolation);
  changed_.wake();
}

Async<Result<>> IsolationKeeper::clear() {
  isolation_.reset();
  const auto turn = co_await firewall_turn_.acquire();
  outcome_ = {};
  const auto remove = [this] { return firewall_->remove(); };
  auto removed = co_await worker_.run(remove);
  co_return removed;
}

Async<Result<>> IsolationKeeper::start_task(Ipv4 address, Async<Result<>> start) {
  const auto turn = co_await start_turn_.acquire();
  co_await enforce();
  if (isolation_ && !std::ranges::includes(isolation_->peers_of(address), outcome_.unguarded)) {
    co_return fail(ErrorKind::unavailable, "this node cannot keep it apart from the tasks of other networks: {}",
                   outcome_.result.error().message);
  }
  auto started = co_await start;
  co_await enforce();
  co_return started;
}

Async<> IsolationKeeper::enforce() {
  const auto turn = co_await firewall_turn_.acquire();
  if (!isolation_) co_return;
  const Isolation isolation = *isolation_;
  const auto apply = [this, isolation] { return Result<TaskFirewall::Outcome>{firewall_->enforce(isolation)}; };
  auto applying = io::with_timeout(task_firewall_timeout, "setting the tasks' rules", worker_.run(apply));
  const auto applied = co_await applying;
  outcome_ = applied ? *applied : TaskFirewall::Outcome{propagate(applied), isolation.tasks};
}

// A start that has timed out may still take effect later.
Async<> IsolationKeeper::keep_enforcing() {
  while (true) {
    co_await changed_.wait_until(io::now() + isolation_interval);
    co_await enforce();
  }
}

}  // namespace shoal::network
