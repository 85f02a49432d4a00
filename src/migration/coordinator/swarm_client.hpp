// Reads and edits the Swarm, through the engine of one of its managers.
#pragma once

#include "engine/client.hpp"
#include "io/async/worker.hpp"
#include "migration/engine/swarm_directory.hpp"
#include "model/objects/task.hpp"
#include "swarm/export.hpp"

namespace shoal::migration {

using Availabilities = std::map<NodeId, Availability>;

struct SwarmTask {
  ServiceId service;
  NodeId node;
  TaskState desired = TaskState::running;
  TaskState state = TaskState::created;
};
using SwarmTasks = std::vector<SwarmTask>;

class SwarmClient {
 public:
  explicit SwarmClient(engine::Client& engine) : engine_(engine) {}

  // The API's objects and the Raft files, at one version.
  Async<Result<swarm::Export>> export_state(SwarmDirectory directory, io::Worker& worker);
  // Whether the tasks pass the test within the time.
  Async<Result<bool>> until_tasks(std::function<bool(const SwarmTasks&)> test, Duration timeout);
  Async<Result<std::set<NodeId>>> ready_nodes();

  // The nodes are edited side by side, so that Swarm spreads its waiting tasks over all that become active.
  Async<Result<>> set_availabilities(Availabilities wanted);
  Async<Result<>> scale(ServiceId service, std::uint64_t replicas);

 private:
  Async<Result<swarm::Export>> read_api();
  Async<Result<SwarmTasks>> tasks();
  // `edit` returns whether it has changed the spec. An object that is gone is left alone.
  Async<Result<>> update(std::string path, std::function<bool(Json& spec)> edit);
  Async<> set_availability(NodeId node, Availability availability, Result<>& outcome);

  engine::Client& engine_;
};

}  // namespace shoal::migration
