// Asks the engine whose the unknown bridges are, for as long as the host has any. See bridges.hpp.
#pragma once

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "network/linux/host/bridges.hpp"

namespace shoal::network {

class BridgeWatcher {
 public:
  BridgeWatcher(engine::Client& engine, std::function<void()> on_change)
      : engine_(engine), on_change_(std::move(on_change)), job_(run()) {}

  void ask_about(const std::set<std::string>& bridges);
  // The latest, which stands while the engine is away.
  const Bridges& answer() const { return answer_; }

 private:
  Async<> run();
  Async<> ask(std::set<std::string> bridges);

  engine::Client& engine_;
  std::function<void()> on_change_;
  std::set<std::string> bridges_;
  Bridges answer_;
  io::WakeSignal ask_now_;
  io::Job job_;
};

}  // namespace shoal::network
