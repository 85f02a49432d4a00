// The cluster's whole state at one revision, with the indexes that planners and the API read.
#pragma once

#include "model/batch.hpp"

namespace shoal {

// Pointers and references into a snapshot last until the next `apply`. Look objects up again after any wait.
class Snapshot {
 public:
  Revision revision() const { return revision_; }

  template <class T>
  const Table<T>& all() const {
    return std::get<Table<T>>(tables_);
  }
  template <class T>
  const T* find(const Id<T>& id) const {
    return find_in(all<T>(), id);
  }

  // The one cluster. Only a snapshot that has not been founded yet lacks it.
  const Cluster& cluster() const;
  // Every task has one.
  const Blueprint& blueprint_of(const Task& task) const;
  // These include history, and the tasks of a service or node that has been removed.
  const Table<Task>& tasks_of(const ServiceId& service) const;
  const Table<Task>& tasks_on(const NodeId& node) const;

  // Makes the writes, and moves to `revision`.
  Diff apply(const Batch& batch, Revision revision);
  Diff apply(const Batch& batch) { return apply(batch, revision_ + 1); }

 private:
  void index(const Change<Task>& change);

  Revision revision_ = 0;
  PerKind<Table> tables_;
  std::map<ServiceId, Table<Task>> tasks_by_service_;
  std::map<NodeId, Table<Task>> tasks_by_node_;
};

}  // namespace shoal
