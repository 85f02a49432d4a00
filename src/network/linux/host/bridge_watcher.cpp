#include "network/linux/host/bridge_watcher.hpp"

#include "io/async/loop.hpp"

namespace shoal::network {
namespace {

// The engine lists a network a moment after it has made the bridge, and can take over a bridge that exists.
constexpr Duration bridge_poll_interval = 2s;

}  // namespace

void BridgeWatcher::ask_about(const std::set<std::string>& bridges) {
  if (std::exchange(bridges_, bridges) != bridges) ask_now_.wake();
}

Async<> BridgeWatcher::run() {
  while (true) {
    auto waiting = bridges_.empty() ? ask_now_.wait() : ask_now_.wait_until(io::now() + bridge_poll_interval);
    co_await waiting;
    co_await ask(bridges_);
  }
}

// It takes a copy, because the reply says nothing about a bridge that appears while the request is under way.
Async<> BridgeWatcher::ask(std::set<std::string> bridges) {
  Bridges answer;
  if (!bridges.empty()) {
    auto listing = engine_.call("GET", "/networks");
    const auto networks = co_await listing;
    if (!networks) co_return;
    const std::set<std::string> chosen = chosen_bridge_names(*networks);
    for (const std::string& name : bridges) (chosen.contains(name) ? answer.of_engine : answer.of_host).insert(name);
  }
  if (std::exchange(answer_, answer) != answer) on_change_();
}

}  // namespace shoal::network
