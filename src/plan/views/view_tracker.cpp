#include "plan/views/view_tracker.hpp"

#include <algorithm>

#include "model/state/table_changes.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/views/load_balancers.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t most_doubts = 1000;

// A null entry is one that should not be there.
template <class Key, class T>
void tell(std::map<Key, Ptr<T>>& told, std::map<Key, Ptr<T>>& changed, const Key& id, const Ptr<T>& entry) {
  const T* known = find_in(told, id);
  if (known == entry.get() || (known != nullptr && entry && *known == *entry)) return;
  changed.emplace(id, entry);
  if (entry) {
    told.insert_or_assign(id, entry);
  } else {
    told.erase(id);
  }
}

template <class Table>
void tell_all(Table& told, Table& changed, const Table& entries) {
  for (const auto& [id, entry] : entries) tell(told, changed, id, entry);
}

// Such a node's endpoints are edited as a whole.
bool is_special(const Node* node) { return node == nullptr || node->network_info.is_relay_node; }

}  // namespace

View ViewTracker::start(const Snapshot& snapshot) {
  *this = ViewTracker{node_};
  doubts_.is_everything = true;
  for (const auto& [id, peer] : snapshot.all<Node>()) doubts_.peers.insert(doubts_.peers.end(), id);
  return catch_up(snapshot).value().changed;
}

void ViewTracker::note(const ViewInvalidation& news) {
  doubts_.peers.insert(news.peers.begin(), news.peers.end());
  const auto own = news.assignments.find(node_);
  const std::size_t count =
      doubts_.assignments.size() + doubts_.endpoints.size() + doubts_.load_balancers.size() + news.endpoints.size();
  doubts_.is_everything |= news.needs_full_resync || news.peers.contains(node_) || count > most_doubts;
  if (doubts_.is_everything) return;
  doubts_.endpoints.insert(news.endpoints.begin(), news.endpoints.end());
  doubts_.load_balancers.insert(news.load_balancers.begin(), news.load_balancers.end());
  if (own == news.assignments.end()) return;
  doubts_.assignments.insert(own->second.advanced.begin(), own->second.advanced.end());
  doubts_.is_own_part |= own->second.has_shrunk;
}

std::optional<ViewChanges> ViewTracker::catch_up(const Snapshot& snapshot) {
  DirtySet doubts = std::exchange(doubts_, {});
  const Node* self = snapshot.find(node_);
  const Settings settings_before = own_.topology.settings;
  doubts.is_everything |= is_special(self);

  View changed;
  if (doubts.is_everything || doubts.is_own_part || !has_joined_networks_of(snapshot, doubts.assignments)) {
    revise_own_part(snapshot, changed, doubts);
  } else {
    revise_assignments(snapshot, changed, doubts);
  }
  Topology& topology = changed.topology;
  if (doubts.is_everything) {
    revise_shared_part(snapshot, topology);
  } else {
    revise_shared_entries(snapshot, topology, doubts);
  }
  const NodeId& leader = own_.topology.settings.relay;
  if (doubts.peers.contains(node_) && !leader.empty()) doubts.peers.insert(leader);
  for (const NodeId& id : doubts.peers) {
    const Node* peer = snapshot.find(id);
    topology.peers.emplace_hint(topology.peers.end(), id, peer != nullptr ? peer_as_seen_by(self, *peer) : nullptr);
  }

  topology.view_version = view_version_of(snapshot);
  topology.settings = own_.topology.settings;
  if (topology.settings == settings_before && !has_entries(changed)) return std::nullopt;
  return ViewChanges{std::move(changed)};
}

bool ViewTracker::has_joined_networks_of(const Snapshot& snapshot, const std::set<TaskId>& tasks) const {
  const auto is_joined = [this](const Interface& interface) { return joined_.contains(interface.network); };
  return std::ranges::all_of(tasks, [&](const TaskId& id) {
    const Task* task = snapshot.find(id);
    return task != nullptr && std::ranges::all_of(task->interfaces, is_joined);
  });
}

void ViewTracker::revise_own_part(const Snapshot& snapshot, View& changed, DirtySet& doubts) {
  View fresh;
  NetworkIds joined = add_own_part(fresh, snapshot, node_);
  doubts.is_everything |= joined != joined_;
  if (auto changes = compare(own_, fresh)) changed = std::move(changes->changed);
  own_ = std::move(fresh);
  joined_ = std::move(joined);
}

void ViewTracker::revise_assignments(const Snapshot& snapshot, View& changed, const DirtySet& doubts) {
  View fresh;
  for (const TaskId& id : doubts.assignments) add_assignment(fresh, snapshot, *snapshot.find(id));
  tell_all(own_.assignments, changed.assignments, fresh.assignments);
  tell_all(own_.task_templates, changed.task_templates, fresh.task_templates);
  tell_all(own_.blobs, changed.blobs, fresh.blobs);
  tell_all(own_.topology.networks, changed.topology.networks, fresh.topology.networks);
}

void ViewTracker::revise_shared_part(const Snapshot& snapshot, Topology& changed) {
  Topology fresh{.settings = {node_}};
  add_shared_part(fresh, snapshot, joined_);
  changed.endpoints = changes_between(shared_.endpoints, fresh.endpoints);
  changed.load_balancers = changes_between(shared_.load_balancers, fresh.load_balancers);
  shared_ = std::move(fresh);
}

void ViewTracker::revise_shared_entries(const Snapshot& snapshot, Topology& changed, const DirtySet& doubts) {
  for (const TaskId& id : doubts.endpoints)
    tell(shared_.endpoints, changed.endpoints, id, endpoint_within(snapshot, id, joined_));
  if (doubts.load_balancers.empty()) return;
  const ForwardedAddresses forwarded = forwarded_addresses(snapshot, joined_);
  for (const ServiceId& id : doubts.load_balancers) {
    const Service* service = snapshot.find(id);
    if (service != nullptr && has_load_balancer_within(*service, joined_))
      tell(shared_.load_balancers, changed.load_balancers, id, share(load_balancer_of(snapshot, *service, forwarded)));
  }
}

}  // namespace shoal::plan
