#include "plan/views/view_tracker.hpp"

#include <algorithm>

#include "model/state/table_changes.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/views/load_balancers.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_dirty_entries = 1000;

// Records `entry` in `sent` and in `changed`, if it differs from what was sent. A null entry is a removal.
template <class Key, class T>
void record_entry(std::map<Key, Ptr<T>>& sent, std::map<Key, Ptr<T>>& changed, const Key& id, const Ptr<T>& entry) {
  const T* known = find_in(sent, id);
  if (known == entry.get() || (known != nullptr && entry && *known == *entry)) return;
  changed.emplace(id, entry);
  if (entry) {
    sent.insert_or_assign(id, entry);
  } else {
    sent.erase(id);
  }
}

template <class Table>
void record_entries(Table& sent, Table& changed, const Table& entries) {
  for (const auto& [id, entry] : entries) record_entry(sent, changed, id, entry);
}

// The userspace data plane's endpoints also list known ports, which no invalidation tracks.
bool needs_full_derivation(const Node* node) { return node == nullptr || node->network_info.is_relay_node; }

}  // namespace

View ViewTracker::start(const Snapshot& snapshot) {
  *this = ViewTracker{node_};
  dirty_.is_everything = true;
  for (const auto& [id, peer] : snapshot.all<Node>()) dirty_.peers.insert(dirty_.peers.end(), id);
  return catch_up(snapshot).value().changed;
}

void ViewTracker::note(const ViewInvalidation& invalidation) {
  dirty_.peers.insert(invalidation.peers.begin(), invalidation.peers.end());
  const auto own = invalidation.assignments.find(node_);
  const std::size_t count = dirty_.assignments.size() + dirty_.endpoints.size() + dirty_.load_balancers.size() +
                            invalidation.endpoints.size();
  dirty_.is_everything |=
      invalidation.needs_full_resync || invalidation.peers.contains(node_) || count > max_dirty_entries;
  if (dirty_.is_everything) return;
  dirty_.endpoints.insert(invalidation.endpoints.begin(), invalidation.endpoints.end());
  dirty_.load_balancers.insert(invalidation.load_balancers.begin(), invalidation.load_balancers.end());
  if (own == invalidation.assignments.end()) return;
  dirty_.assignments.insert(own->second.advanced.begin(), own->second.advanced.end());
  dirty_.is_own_part |= own->second.needs_review;
}

std::optional<ViewChanges> ViewTracker::catch_up(const Snapshot& snapshot) {
  DirtySet dirty = std::exchange(dirty_, {});
  const Node* self = snapshot.find(node_);
  const Settings settings_before = own_.topology.settings;
  dirty.is_everything |= needs_full_derivation(self);

  View changed;
  if (dirty.is_everything || dirty.is_own_part || !has_joined_networks_of(snapshot, dirty.assignments)) {
    revise_own_part(snapshot, changed, dirty);
  } else {
    revise_assignments(snapshot, changed, dirty);
  }
  Topology& topology = changed.topology;
  if (dirty.is_everything) {
    revise_shared_part(snapshot, topology);
  } else {
    revise_shared_entries(snapshot, topology, dirty);
  }
  // How this node sees the leader depends on its own record.
  for (const auto& [id, manager] : own_.managers) {
    if (dirty.peers.contains(node_) && snapshot.find(id)->leads) dirty.peers.insert(id);
  }
  for (const NodeId& id : dirty.peers) {
    const Node* peer = snapshot.find(id);
    topology.peers.emplace_hint(topology.peers.end(), id, peer != nullptr ? peer_as_seen_by(self, *peer) : nullptr);
  }

  topology.view_version = view_version_of(snapshot);
  topology.settings = own_.topology.settings;
  if (topology.settings == settings_before && !has_entries(changed)) return std::nullopt;
  return ViewChanges{std::move(changed)};
}

std::size_t ViewTracker::entry_count() const {
  return own_.assignments.size() + shared_.endpoints.size() + shared_.load_balancers.size();
}

bool ViewTracker::has_joined_networks_of(const Snapshot& snapshot, const std::set<TaskId>& tasks) const {
  const auto is_joined = [this](const Interface& interface) { return joined_.contains(interface.network); };
  return std::ranges::all_of(tasks, [&](const TaskId& id) {
    const Task* task = snapshot.find(id);
    return task != nullptr && std::ranges::all_of(task->interfaces, is_joined);
  });
}

void ViewTracker::revise_own_part(const Snapshot& snapshot, View& changed, DirtySet& dirty) {
  View fresh;
  NetworkIds joined = add_own_part(fresh, snapshot, node_);
  std::vector<NetworkId> joined_or_left;
  std::ranges::set_symmetric_difference(joined, joined_, std::back_inserter(joined_or_left));
  for (const NetworkId& network : joined_or_left) note_joined_or_left(snapshot, network, dirty);
  if (auto changes = compare(own_, fresh)) changed = std::move(changes->changed);
  own_ = std::move(fresh);
  joined_ = std::move(joined);
}

void ViewTracker::note_joined_or_left(const Snapshot& snapshot, const NetworkId& network, DirtySet& dirty) {
  const NetworkIndex& index = snapshot.network_index();
  dirty.is_everything |= !index.leases_on(network).empty();
  if (dirty.is_everything) return;
  for (const auto& [id, task] : snapshot.tasks_in(network)) dirty.endpoints.insert(id);
  dirty.load_balancers.insert(index.services_on(network).begin(), index.services_on(network).end());
}

void ViewTracker::revise_assignments(const Snapshot& snapshot, View& changed, const DirtySet& dirty) {
  View fresh;
  for (const TaskId& id : dirty.assignments) add_assignment(fresh, snapshot, *snapshot.find(id));
  record_entries(own_.assignments, changed.assignments, fresh.assignments);
  record_entries(own_.task_templates, changed.task_templates, fresh.task_templates);
  record_entries(own_.blobs, changed.blobs, fresh.blobs);
  record_entries(own_.topology.networks, changed.topology.networks, fresh.topology.networks);
}

void ViewTracker::revise_shared_part(const Snapshot& snapshot, Topology& changed) {
  Topology fresh{.settings = {node_}};
  add_shared_part(fresh, snapshot, joined_);
  changed.endpoints = changes_between(shared_.endpoints, fresh.endpoints);
  changed.load_balancers = changes_between(shared_.load_balancers, fresh.load_balancers);
  shared_ = std::move(fresh);
}

void ViewTracker::revise_shared_entries(const Snapshot& snapshot, Topology& changed, const DirtySet& dirty) {
  record_entries(shared_.endpoints, changed.endpoints, endpoints_within(snapshot, dirty.endpoints, joined_));
  for (const ServiceId& id : dirty.load_balancers) {
    const Service* service = snapshot.find(id);
    const bool is_seen = service != nullptr && has_load_balancer_within(*service, joined_);
    record_entry(shared_.load_balancers, changed.load_balancers, id,
                 is_seen ? share(load_balancer_of(snapshot, *service, joined_)) : nullptr);
  }
}

}  // namespace shoal::plan
