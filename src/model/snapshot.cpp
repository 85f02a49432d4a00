#include "model/snapshot.hpp"

namespace shoal {
namespace {

template <class Key>
const Table<Task>& group(const std::map<Key, Table<Task>>& groups, const Key& key) {
  static const Table<Task> none;
  const auto found = groups.find(key);
  return found != groups.end() ? found->second : none;
}

template <class Key>
void regroup(std::map<Key, Table<Task>>& groups, Key Task::* key, const Change<Task>& change) {
  if (const Task* old = change.before.get()) {
    const auto found = groups.find(old->*key);
    found->second.erase(old->id);
    if (found->second.empty()) groups.erase(found);
  }
  if (const Task* fresh = change.after.get()) groups[fresh->*key].emplace(fresh->id, change.after);
}

}  // namespace

const Cluster& Snapshot::cluster() const {
  expect(all<Cluster>().size() == 1, "a founded snapshot has one cluster");
  return *all<Cluster>().begin()->second;
}

const Blueprint& Snapshot::blueprint_of(const Task& task) const {
  const Blueprint* blueprint = find(task.blueprint);
  expect(blueprint != nullptr, "a blueprint outlives its tasks");
  return *blueprint;
}

const Table<Task>& Snapshot::tasks_of(const ServiceId& service) const { return group(tasks_by_service_, service); }

const Table<Task>& Snapshot::tasks_on(const NodeId& node) const { return group(tasks_by_node_, node); }

Diff Snapshot::apply(const Batch& batch, Revision revision) {
  revision_ = revision;
  Diff diff;
  for_each_kind([&]<class T>() {
    auto& table = std::get<Table<T>>(tables_);
    for (const auto& [id, after] : batch.writes<T>()) {
      const auto old = table.find(id);
      if (old != table.end() || after) diff.add(Change<T>{old != table.end() ? old->second : nullptr, after});
    }
    apply_changes(table, batch.writes<T>());
  });
  for (const auto& change : diff.of<Task>()) index(change);
  return diff;
}

void Snapshot::index(const Change<Task>& change) {
  regroup(tasks_by_service_, &Task::service, change);
  regroup(tasks_by_node_, &Task::node, change);
}

}  // namespace shoal
