#include "network/linux/host/bridge_watcher.hpp"

#include "io/async/loop.hpp"

namespace shoal::network {
namespace {

// The engine lists a network a moment after it has made the bridge, and can take over a bridge that exists.
constexpr Duration bridge_poll_interval = 2s;

}  // namespace

void BridgeWatcher::set_unknown_bridges(const std::set<std::string>& bridges) {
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
    auto request = engine_.call("GET", "/networks");
    const auto networks = co_await request;
    if (!networks) co_return;
    const std::set<std::string> chosen = chosen_bridge_names(*networks);
    for (const std::string& name : bridges) (chosen.contains(name) ? answer.of_engine : answer.of_host).insert(name);
  }
  if (std::exchange(answer_, answer) != answer) on_change_();
}

}  // namespace shoal::network
