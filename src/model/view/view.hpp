// A node's view: all that the manager tells it. It arrives whole on connecting, and as changes afterwards.
#pragma once

#include "model/objects/blob.hpp"
#include "model/view/manager_info.hpp"
#include "model/view/topology.hpp"

namespace shoal {

// A task that this node is to run, stop, or keep the container of.
struct Assignment {
  TaskId id;
  Task task;
  std::string registry_auth;
  bool drain = false;      // Its service still exists, so requests in flight may finish before it stops.
  std::string next_image;  // The image that an update is going to replace the task's with, for the node to pull now.

  bool operator==(const Assignment&) const = default;
  static Fields<Assignment> fields();
};

struct View {
  Topology topology;
  Table<Assignment> assignments;
  Table<TaskTemplate> task_templates;  // The template of every assigned task.
  Table<Lease> leases;                 // The leases of this node's attached containers.
  Table<Blob> blobs;                   // Only those that a task here still needs, by `pinned_id`.
  Table<ManagerInfo> managers;

  static Fields<View> fields();
};

// A view that holds only the entries that differ, with a null entry for one that is gone.
struct ViewChanges {
  View changed;

  static Fields<ViewChanges> fields();
};

// The changes that turn `before` into `after`, or nullopt if only their versions differ.
std::optional<ViewChanges> compare(const View& before, const View& after);

bool has_entries(const View& view);

View updated(View view, const ViewChanges& changes);

}  // namespace shoal
