// Polls the engine to learn which of the unknown bridges are its own, while there are any. See bridges.hpp.
#pragma once

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "network/linux/host/bridges.hpp"

namespace shoal::network {

class BridgeWatcher {
 public:
  BridgeWatcher(engine::Client& engine, std::function<void()> on_change)
      : engine_(engine), on_change_(std::move(on_change)), job_(run()) {}

  void set_unknown_bridges(const std::set<std::string>& bridges);
  // The engine's latest answer, which is kept while the engine is unreachable.
  const Bridges& answer() const { return answer_; }

 private:
  Async<> run();
  Async<> query_engine(std::set<std::string> bridges);

  engine::Client& engine_;
  std::function<void()> on_change_;
  std::set<std::string> bridges_;
  // When each bridge can first be taken for the host's. Nothing until the first set has been given.
  std::optional<std::map<std::string, Instant>> settled_at_;
  Bridges answer_;
  io::WakeSignal poll_now_;
  io::Job job_;
};

}  // namespace shoal::network
