// Keeps the list of the engine's named volumes that the node reports to the manager.
#pragma once

#include <functional>
#include "agent/engine/prune_tracker.hpp"

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "model/objects/volume.hpp"

namespace shoal::agent {

class VolumeInventory {
 public:
  VolumeInventory(engine::Client& engine, std::function<void()> on_change)
      : engine_(engine), on_change_(std::move(on_change)), job_(refresh_on_events()) {}

  // Nothing until the engine has listed its volumes.
  const std::optional<VolumeReport>& report() const { return report_; }
  // Why the report may be incomplete, or "".
  const std::string& problem() const { return problem_; }

  // Lists the volumes now. If that fails, the report stays as it was.
  Async<> refresh();
  // For the engine's events.
  void note_created(const std::string& name);
  void note_removed(const std::string& name);
  void note_pruned();
  void note_event_gap() { prunes_.reset(); }

 private:
  Async<> refresh_on_events();
  void add_removed(const std::string& name);
  void publish();

  engine::Client& engine_;
  std::function<void()> on_change_;
  std::optional<VolumeReport> report_;
  std::vector<std::string> removed_;
  PruneTracker prunes_;
  std::string problem_;
  io::Semaphore listing_{1};  // One at a time, so that an older list never replaces a newer one.
  io::WakeSignal refresh_due_;
  io::Job job_;
};

}  // namespace shoal::agent
