// Keeps tasks off a node whose engine lacks a volume that another slot waits for there.
//
// The engine creates any volume that a container mounts, even read-only. The slot would take that empty volume for its
// own, and start on it.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Whether the machine that had the affinity's data may be this node, which has joined since under the same host name.
bool may_have_rejoined_as(const Node& node, const VolumeAffinity& affinity);

class AwaitedVolumes {
 public:
  struct Wait {
    const Node* node;
    std::string volume;
    VolumeAffinityId slot;
  };

  explicit AwaitedVolumes(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // The waits of other slots that the task would end with an empty volume, if it went to their node.
  std::vector<const Wait*> endangered_by(const Task& task);

 private:
  void find_waits();
  void add_waits(const VolumeAffinity& affinity);

  const Snapshot& snapshot_;
  std::optional<std::vector<Wait>> waits_;  // Found on first use, since most tasks mount no volume.
};

// For a task that cannot go to the wait's node.
Hold hold_for_awaited_volume(const AwaitedVolumes::Wait& wait);

}  // namespace shoal::plan
