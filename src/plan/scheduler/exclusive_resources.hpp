// The host ports and volumes that a task has to wait for.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/volumes/storage.hpp"

namespace shoal::plan {

// Whether the template's tasks have host ports or named volumes.
bool needs_exclusive_use(const TaskTemplate& task_template);

// The task's named volumes, and whether it writes to each.
std::map<std::string, bool> volumes_of(const Snapshot& snapshot, const Task& task, const Node& node);

// The host ports and writable volumes that a set of tasks on one node holds.
class ExclusiveResources {
 public:
  ExclusiveResources(const Snapshot& snapshot, const Node& node) : snapshot_(snapshot), node_(node) {}

  void add(const Task& holder);
  // What the task has to wait for, if anything. `overlaps` lets it share volumes with the tasks of its own service.
  std::optional<std::string> describe_conflict(const Task& task, bool overlaps) const;

 private:
  std::string waiting_for(const Task& holder, std::string_view what) const;

  const Snapshot& snapshot_;
  const Node& node_;
  std::map<PortKey, const Task*> ports_;
  std::map<std::string, std::map<ServiceId, const Task*>> writers_;  // By volume: one from each service.
};

}  // namespace shoal::plan
