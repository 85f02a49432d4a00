// Follows the engine's events for the agent, and tells it when some may have been missed.
#pragma once

#include <functional>

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "model/objects/object.hpp"

namespace shoal::agent {

struct ContainerSummary {
  std::string container;  // Its ID.
  bool is_running = false;
};

// The container of each task that has one.
using ContainerList = std::map<TaskId, ContainerSummary>;

Async<Result<ContainerList>> list_task_containers(engine::Client& engine);

class EngineWatch {
 public:
  struct Listener {
    std::function<void(const TaskId&, const std::string& container)> task_changed;
    std::function<void()> other_container_changed;
    std::function<void()> network_created;
    std::function<void(const std::string& name)> volume_created;
    std::function<void(const std::string& name)> volume_removed;
    std::function<void()> volumes_pruned;
    std::function<void()> event_gap;  // The event stream has just started or ended.
    std::function<void()> engine_exited;
    std::function<void()> anything_may_have_changed;
  };

  EngineWatch(engine::Client& engine, Listener listener)
      : engine_(engine), listener_(std::move(listener)), job_(run()) {}

 private:
  Async<> run();
  Async<Result<>> follow_events();
  void dispatch(const Json& event) const;

  engine::Client& engine_;
  Listener listener_;
  io::Job job_;
};

}  // namespace shoal::agent
