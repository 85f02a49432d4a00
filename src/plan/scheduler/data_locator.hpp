// Finds the node that has the data of a task's slot.
//
// The slot's own history decides if there is any: its volume affinity, or an earlier task that may be running without
// having been reported. Otherwise the volumes are looked up by name among those that the engines have reported and that
// other services' tasks mount, leaving out the copies that belong to the service's other slots.
#pragma once

#include "model/volumes/volume_index.hpp"

namespace shoal::plan {

enum class DataKind { bind_mount, shared_volume, local_volume };

// Why none of the nodes can be used, whatever state they are in.
enum class DataProblem { none, node_removed, volume_missing, ambiguous };

struct DataLocation {
  DataKind kind = DataKind::local_volume;
  std::vector<std::string> sources;    // The volumes' names, or the bind mounts' paths.
  std::vector<const Node*> nodes;      // The task may use any of these. Empty if the node was removed.
  std::vector<std::string> hostnames;  // Of `nodes`, or of the node that was removed.
  DataProblem problem = DataProblem::none;
  bool is_released = false;  // The slot uses one of the nodes if it can, but does not wait for one.
  VolumeAffinity affinity;   // From the slot's history. Its ID is empty if the slot has none.
};

// Locates the data of the tasks of one task template, in one snapshot.
class DataLocator {
 public:
  // `just_assigned` are tasks with local volumes that were given a node after the snapshot was taken.
  DataLocator(const Snapshot& snapshot, const TaskTemplate& task_template,
              const std::vector<Task>* just_assigned = nullptr);

  // Nothing if the task is free to go anywhere.
  std::optional<DataLocation> locate(const Task& task);
  // Reserves the task's volumes on that node, so that the service's other slots do not take them.
  void claim(const Task& task, const DataLocation& location, const Node* node);

 private:
  struct Match;
  enum class Use { none, read, written };
  using CopyKey = std::pair<std::string, NodeId>;  // A volume's name, and a node that has it.

  VolumeAffinity history_of(const Task& task) const;
  std::optional<DataLocation> locate_by_history(const Task& task, const VolumeAffinity& affinity) const;
  std::optional<DataLocation> locate_by_name(const Task& task, bool is_released);
  void keep_last_written(const Task& task, std::vector<Match>& matches) const;
  bool narrow_down(std::vector<Match>& matches);
  std::vector<Match> find_matches(const Task& task);
  void add_match(const Task& task, const std::string& name, const NodeId& node, std::map<NodeId, Match>& matches);
  bool belongs_to_sibling(const Task& task, const std::string& name, const NodeId& node, const VolumeCopy& copy) const;
  bool writes_to(const Task& task, const Match& match) const;
  Use use_by_others(const Match& match);
  void build_index();
  void index_copies_in_use(const Task& task);
  void index_unwritten_copies();

  const Snapshot& snapshot_;
  const TaskTemplate& task_template_;
  const std::vector<Task>* just_assigned_;
  bool has_data_;
  std::map<std::uint64_t, const Task*> occupants_;         // By slot: its newest task that has not ended.
  std::optional<VolumeIndex> index_;                       // Built on first use, since most slots have an affinity.
  std::map<CopyKey, std::uint64_t> claims_;                // The slot that has each volume on each node.
  std::set<CopyKey> in_use_;                               // Mounted by live replicas of other services.
  std::set<std::pair<CopyKey, std::uint64_t>> unwritten_;  // Created, and left empty, by a failed start of that slot.
};

// The one node that the task has to go to, if there is one.
const Node* node_with_data(const Snapshot& snapshot, const Task& task);

}  // namespace shoal::plan
