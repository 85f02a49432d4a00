// The cluster's whole state at one revision, with the indexes that planners and the API read.
#pragma once

#include "model/state/batch.hpp"
#include "model/state/ipam_index.hpp"
#include "model/state/node_load.hpp"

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
  const TaskTemplate& task_template_of(const Task& task) const;
  // These include history, and the tasks of a service or node that has been removed.
  const Table<Task>& tasks_of(const ServiceId& service) const;
  const Table<Task>& tasks_on(const NodeId& node) const;
  // The tasks that hold an address on a network, which may have been removed.
  const Table<Task>& tasks_in(const NetworkId& network) const;
  // The services of this one's name, itself too: the holder first, and then ever older predecessors.
  std::vector<const Service*> generations_of(const Service& service) const;
  const NodeLoad& load_on(const NodeId& node) const;
  // Covers tasks, virtual IPs, leases and strays.
  const IpamIndex& addresses() const { return addresses_; }
  bool is_used(const TaskTemplateId& task_template) const { return uses_.contains(task_template); }
  // Whether the blueprint's tasks have failed on the node five times since then, even if history has dropped them.
  bool keeps_failing(const TaskTemplateId& task_template, const NodeId& node, Timestamp since) const;
  // When each node last rejected one of the blueprint's tasks, as it does if it cannot have the image.
  std::map<NodeId, Timestamp> rejections_of(const TaskTemplateId& task_template) const;

  // Makes the writes, and moves to `revision`.
  Diff apply(const Batch& batch, Revision revision);
  Diff apply(const Batch& batch) { return apply(batch, revision_ + 1); }

 private:
  struct TaskTemplateUse {
    std::size_t tasks = 0;
    std::map<NodeId, std::multiset<Timestamp>> latest_failures;
    std::map<NodeId, Timestamp> latest_rejection;
  };

  void index(const Change<Task>& change);
  void index(const Change<Service>& change);
  void index(const Change<Lease>& change);
  void index(const Change<Node>& change);
  void index(const Change<AddressForward>& change);
  void index_addresses(const Change<Task>& change);
  void index_load(const Change<Task>& change);
  void index_use(const Change<Task>& change);

  Revision revision_ = 0;
  PerKind<Table> tables_;
  std::multimap<std::string, ServiceId> services_by_name_;
  std::map<ServiceId, Table<Task>> tasks_by_service_;
  std::map<NodeId, Table<Task>> tasks_by_node_;
  std::map<NetworkId, Table<Task>> tasks_by_network_;
  std::map<NodeId, NodeLoad> loads_;
  std::map<TaskTemplateId, TaskTemplateUse> uses_;
  IpamIndex addresses_;
};

// The writes that turn one state into the other.
Batch difference(const Snapshot& from, const Snapshot& to);

// Null if there is none, or if clients are not to see it.
const Service* find_undeleted(const Snapshot& snapshot, const ServiceId& id);

// Which of the service's line gets the traffic for their name: the oldest that still serves, or else the holder.
const Service& serving_generation_of(const Snapshot& snapshot, const Service& service);

// The blob as it was in that edition. Null if that is not stored.
Ptr<Blob> find_edition(const Snapshot& snapshot, const BlobId& blob, Revision edition);

}  // namespace shoal
