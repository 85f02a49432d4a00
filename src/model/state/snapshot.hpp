// The cluster's whole state at one revision, with the indexes that planners and the API read.
#pragma once

#include "model/state/batch.hpp"
#include "model/state/ipam_index.hpp"
#include "model/state/label_index.hpp"
#include "model/state/network_index.hpp"
#include "model/state/node_load.hpp"
#include "model/state/port_index.hpp"
#include "model/state/service_totals.hpp"

namespace shoal {

// Pointers and references into a snapshot last until the next `apply`. Look objects up again after any wait.
class Snapshot {
 public:
  Revision revision() const { return revision_; }
  // Absent for a state that was never stored, or was last written by Shoal 0.1.0. A leader's snapshots have one.
  const std::optional<ClusterClock>& clock() const { return clock_; }
  void set_clock(std::optional<ClusterClock> clock) { clock_ = clock; }

  template <class T>
  const Table<T>& all() const {
    return std::get<Table<T>>(tables_);
  }
  template <class T>
  const T* find(const Id<T>& id) const {
    return find_in(all<T>(), id);
  }

  // The cluster object. Every snapshot has exactly one once the cluster has been bootstrapped.
  const Cluster& cluster() const;
  // Never fails, because a template is kept for as long as a task uses it.
  const TaskTemplate& task_template_of(const Task& task) const;
  // These include history, and the tasks of a service or node that has been removed.
  const Table<Task>& tasks_of(const ServiceId& service) const;
  const Table<Task>& tasks_on(const NodeId& node) const;
  // The tasks that hold an address on a network, which may have been removed.
  const Table<Task>& tasks_in(const NetworkId& network) const;
  // All services that share this one's name, itself included, from the newest generation to the oldest.
  std::vector<const Service*> generations_of(const Service& service) const;
  // The services, networks or blobs whose specs have this name, ignoring case. Replaced and deleted ones are included.
  template <class T>
  std::vector<const T*> named(std::string_view name) const;
  const NetworkIndex& network_index() const { return network_index_; }
  const LabelIndex& label_index() const { return label_index_; }
  const PortIndex& port_index() const { return port_index_; }
  const ServiceTotals& service_totals() const { return service_totals_; }
  const std::set<AddressForwardId>& forwards_of(const ServiceId& service) const { return forwards_.at(service); }
  const NodeLoad& load_on(const NodeId& node) const;
  // The addresses of tasks, virtual IPs, leases, and containers that a recovery does not know.
  const IpamIndex& addresses() const { return addresses_; }
  bool is_used(const TaskTemplateId& task_template) const { return uses_.contains(task_template); }
  // Whether the template's tasks have failed five times on the node since `since`, counting pruned tasks too.
  bool keeps_failing(const TaskTemplateId& task_template, const NodeId& node, Timestamp since) const;
  // When each node last rejected one of the template's tasks, for example because it could not pull the image.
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

  template <class T>
  using NameIndex = MultiIndex<std::string, Id<T>>;  // By the name in lower case.

  void index(const Change<Task>& change);
  void index(const Change<Service>& change);
  void index(const Change<Lease>& change);
  void index(const Change<Node>& change);
  void index(const Change<AddressForward>& change);
  template <class T>
  void index_names(const Diff& diff);
  void index_addresses(const Change<Task>& change);
  void index_load(const Change<Task>& change);
  void index_use(const Change<Task>& change);

  Revision revision_ = 0;
  std::optional<ClusterClock> clock_;
  PerKind<Table> tables_;
  std::multimap<std::string, ServiceId> services_by_name_;
  std::map<ServiceId, Table<Task>> tasks_by_service_;
  std::map<NodeId, Table<Task>> tasks_by_node_;
  std::map<NetworkId, Table<Task>> tasks_by_network_;
  std::map<NodeId, NodeLoad> loads_;
  std::map<TaskTemplateId, TaskTemplateUse> uses_;
  IpamIndex addresses_;
  std::tuple<NameIndex<Service>, NameIndex<Network>, NameIndex<Blob>> names_;
  NetworkIndex network_index_;
  LabelIndex label_index_;
  PortIndex port_index_;
  ServiceTotals service_totals_;
  MultiIndex<ServiceId, AddressForwardId> forwards_;
};

// The writes that turn one state into the other.
Batch difference(const Snapshot& from, const Snapshot& to);

// For showing stored timestamps. Empty if the snapshot holds no cluster.
const ClockOffsets& clock_offsets_of(const Snapshot& snapshot);

// The service, or null if it does not exist or is a tombstone.
const Service* find_undeleted(const Snapshot& snapshot, const ServiceId& id);

// The service that has this name now, in any letter case, or null.
const Service* find_name_holder(const Snapshot& snapshot, std::string_view name);

// The services of a stack that have their names now, sorted by name.
std::vector<const Service*> services_of_stack(const Snapshot& snapshot, const std::string& stack);

// The given network, followed by the other networks of its group.
std::vector<const Network*> networks_in_group(const Network& network, const Snapshot& snapshot);

// Why the task failed or is not moving, as `docker service ps` shows it: the text that its service keeps for the
// task's reason, or else its own.
const std::string& shown_error(const Snapshot& snapshot, const Task& task);

// The generation that gets the traffic for the name: the oldest that still has a serving task, or else the newest.
const Service& serving_generation_of(const Snapshot& snapshot, const Service& service);

// The blob as it was in that edition. Null if that is not stored.
Ptr<Blob> find_edition(const Snapshot& snapshot, const BlobId& blob, Revision edition);

}  // namespace shoal
