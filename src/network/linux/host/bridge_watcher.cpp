#include "network/linux/host/bridge_watcher.hpp"

#include "io/async/loop.hpp"

namespace shoal::network {
namespace {

// The engine can take over a bridge that exists, so it is asked again and again.
constexpr Duration bridge_poll_interval = 2s;
// The engine makes a bridge before it lists the network, so a new bridge that it does not list may still be its own.
constexpr Duration new_bridge_delay = 10s;

}  // namespace

void BridgeWatcher::set_unknown_bridges(const std::set<std::string>& bridges) {
  // The bridges that a daemon finds as it starts are not new, and tasks may be using them.
  const Instant settles_at = settled_at_ ? io::now() + new_bridge_delay : io::now();
  auto& settled_at = settled_at_ ? *settled_at_ : settled_at_.emplace();
  std::erase_if(settled_at, [&bridges](const auto& entry) { return !bridges.contains(entry.first); });
  for (const std::string& name : bridges) settled_at.try_emplace(name, settles_at);
  if (std::exchange(bridges_, bridges) != bridges) poll_now_.wake();
}

Async<> BridgeWatcher::run() {
  while (true) {
    auto next_poll = bridges_.empty() ? poll_now_.wait() : poll_now_.wait_until(io::now() + bridge_poll_interval);
    co_await next_poll;
    co_await query_engine(bridges_);
  }
}

// Takes a copy of the names, because the reply says nothing about a bridge that appears during the request.
Async<> BridgeWatcher::query_engine(std::set<std::string> bridges) {
  Bridges answer;
  if (!bridges.empty()) {
    const Instant asked_at = io::now();
    auto request = engine_.call("GET", "/networks");
    const auto networks = co_await request;
    if (!networks) co_return;
    const std::set<std::string> chosen = chosen_bridge_names(*networks);
    for (const std::string& name : bridges) {
      const auto settled = settled_at_->find(name);
      if (chosen.contains(name)) {
        answer.of_engine.insert(name);
      } else if (settled != settled_at_->end() && settled->second <= asked_at) {
        answer.of_host.insert(name);
      }
    }
  }
  if (std::exchange(answer_, answer) != answer) on_change_();
}

}  // namespace shoal::network
