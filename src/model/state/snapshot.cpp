#include "model/state/snapshot.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal {
namespace {

constexpr std::size_t failure_threshold = 5;

template <class Key>
const Table<Task>& group(const std::map<Key, Table<Task>>& groups, const Key& key) {
  static const Table<Task> none;
  const auto found = groups.find(key);
  return found != groups.end() ? found->second : none;
}

template <class Key>
void ungroup(std::map<Key, Table<Task>>& groups, const Key& key, const TaskId& task) {
  const auto found = groups.find(key);
  found->second.erase(task);
  if (found->second.empty()) groups.erase(found);
}

template <class Key>
void regroup(std::map<Key, Table<Task>>& groups, Key Task::* key, const Change<Task>& change) {
  const Task* old = change.before.get();
  const Task* fresh = change.after.get();
  if (old != nullptr && (fresh == nullptr || fresh->*key != old->*key)) ungroup(groups, old->*key, old->id);
  if (fresh != nullptr) groups[fresh->*key].insert_or_assign(fresh->id, change.after);
}

bool holds_addresses(const Ptr<Task>& task) { return task && !is_terminal(task->status.state); }

bool has_failed(const Ptr<Task>& task) {
  return task && (task->status.state == TaskState::failed || task->status.state == TaskState::rejected);
}

// A task's share of its node is fixed when it is assigned.
bool has_same_load(const Task& before, const Task& after) {
  return occupies_node(before) && occupies_node(after) && before.node == after.node &&
         is_wanted(before.desired) == is_wanted(after.desired);
}

}  // namespace

const Cluster& Snapshot::cluster() const {
  expect(all<Cluster>().size() == 1, "a bootstrapped snapshot has one cluster");
  return *all<Cluster>().begin()->second;
}

const TaskTemplate& Snapshot::task_template_of(const Task& task) const {
  const TaskTemplate* task_template = find(task.task_template);
  expect(task_template != nullptr, "a task template outlives its tasks");
  return *task_template;
}

const Table<Task>& Snapshot::tasks_of(const ServiceId& service) const { return group(tasks_by_service_, service); }

const Table<Task>& Snapshot::tasks_on(const NodeId& node) const { return group(tasks_by_node_, node); }

const Table<Task>& Snapshot::tasks_in(const NetworkId& network) const { return group(tasks_by_network_, network); }

std::vector<const Service*> Snapshot::generations_of(const Service& service) const {
  std::vector<const Service*> generations;
  const auto [first, last] = services_by_name_.equal_range(service.spec.name);
  for (auto at = first; at != last; ++at) generations.push_back(find(at->second));
  std::ranges::sort(generations, std::greater{}, [](const Service* generation) {
    return std::pair{!is_replaced(*generation), generation->replacement.ended};
  });
  return generations;
}

template <class T>
std::vector<const T*> Snapshot::named(std::string_view name) const {
  std::vector<const T*> objects;
  for (const Id<T>& id : std::get<NameIndex<T>>(names_).at(to_lower(name))) objects.push_back(find(id));
  return objects;
}
template std::vector<const Service*> Snapshot::named(std::string_view name) const;
template std::vector<const Network*> Snapshot::named(std::string_view name) const;
template std::vector<const Blob*> Snapshot::named(std::string_view name) const;

template <class T>
void Snapshot::index_names(const Diff& diff) {
  auto& names = std::get<NameIndex<T>>(names_);
  for (const auto& [before, after] : diff.of<T>()) {
    if (before) names.set(to_lower(before->spec.name), before->id, false);
    if (after) names.set(to_lower(after->spec.name), after->id, true);
  }
}

const NodeLoad& Snapshot::load_on(const NodeId& node) const {
  static const NodeLoad idle;
  const auto found = loads_.find(node);
  return found != loads_.end() ? found->second : idle;
}

bool Snapshot::keeps_failing(const TaskTemplateId& task_template, const NodeId& node, Timestamp since) const {
  const auto use = uses_.find(task_template);
  if (use == uses_.end()) return false;
  const auto found = use->second.latest_failures.find(node);
  if (found == use->second.latest_failures.end()) return false;
  return found->second.size() == failure_threshold && *found->second.begin() >= since;
}

std::map<NodeId, Timestamp> Snapshot::rejections_of(const TaskTemplateId& task_template) const {
  const auto use = uses_.find(task_template);
  return use != uses_.end() ? use->second.latest_rejection : std::map<NodeId, Timestamp>{};
}

Diff Snapshot::apply(const Batch& batch, Revision revision) {
  revision_ = revision;
  Diff diff;
  for_each_kind([&]<class T>() {
    auto& table = std::get<Table<T>>(tables_);
    for (const auto& [id, after] : batch.writes<T>()) {
      const auto entry = table.try_emplace(id).first;
      if (entry->second || after) diff.add(Change<T>{std::exchange(entry->second, after), after});
      if (!after) table.erase(entry);
    }
  });
  for (const auto& change : diff.of<Task>()) index(change);
  for (const auto& change : diff.of<Service>()) index(change);
  for (const auto& change : diff.of<Lease>()) index(change);
  for (const auto& change : diff.of<Node>()) index(change);
  for (const auto& change : diff.of<AddressForward>()) index(change);
  for (const auto& change : diff.of<Network>()) network_index_.enter(change);
  for (const auto& change : diff.of<TaskTemplate>()) network_index_.enter(change);
  index_names<Service>(diff);
  index_names<Network>(diff);
  index_names<Blob>(diff);
  return diff;
}

void Snapshot::index(const Change<Task>& change) {
  regroup(tasks_by_service_, &Task::service, change);
  regroup(tasks_by_node_, &Task::node, change);
  index_addresses(change);
  index_load(change);
  index_use(change);
  port_index_.enter(change);
}

void Snapshot::index(const Change<Service>& change) {
  network_index_.enter(change);
  port_index_.enter(change);
  label_index_.enter(change);
  service_totals_.replace(change.before.get(), change.after.get());
  const Service& service = change.latest();  // Its name never changes.
  if (!change.before) services_by_name_.emplace(service.spec.name, service.id);
  if (!change.after) {
    auto at = services_by_name_.lower_bound(service.spec.name);
    while (at->second != service.id) ++at;
    services_by_name_.erase(at);
  }
  if (change.after) {
    for (const VirtualIp& vip : change.after->virtual_ips) addresses_.hold(vip.address.address);
  }
  if (change.before) {
    for (const VirtualIp& vip : change.before->virtual_ips) addresses_.release(vip.address.address);
  }
}

void Snapshot::index(const Change<Lease>& change) {
  network_index_.enter(change);
  if (change.after && change.after->address) addresses_.hold(change.after->address->address);
  if (change.before && change.before->address) addresses_.release(change.before->address->address);
}

void Snapshot::index(const Change<Node>& change) {
  if (change.after) {
    for (const Ipv4 stray : change.after->strays) addresses_.hold(stray);
  }
  if (change.before) {
    for (const Ipv4 stray : change.before->strays) addresses_.release(stray);
  }
}

void Snapshot::index(const Change<AddressForward>& change) {
  if (change.before) forwards_.set(change.before->service, change.before->id, false);
  if (!change.after) return;
  forwards_.set(change.after->service, change.after->id, true);
  addresses_.touch(change.after->address);
}

void Snapshot::index_addresses(const Change<Task>& change) {
  if (holds_addresses(change.before)) {
    for (const Interface& interface : change.before->interfaces) {
      ungroup(tasks_by_network_, interface.network, change.before->id);
      addresses_.release(interface.address.address);
    }
  }
  if (holds_addresses(change.after)) {
    for (const Interface& interface : change.after->interfaces) {
      tasks_by_network_[interface.network].emplace(change.after->id, change.after);
      addresses_.hold(interface.address.address);
    }
  } else if (!change.before) {
    // History that is being loaded tells a restarted manager which addresses were in use lately.
    for (const Interface& interface : change.after->interfaces) addresses_.touch(interface.address.address);
  }
}

void Snapshot::index_load(const Change<Task>& change) {
  if (change.before && change.after && has_same_load(*change.before, *change.after)) return;
  if (change.before && occupies_node(*change.before)) {
    NodeLoad& load = loads_.at(change.before->node);
    load.subtract(*change.before);
    if (load.tasks == 0 && load.stopping.empty()) loads_.erase(change.before->node);
  }
  if (change.after && occupies_node(*change.after)) loads_[change.after->node].add(*change.after);
}

void Snapshot::index_use(const Change<Task>& change) {
  const Task& task = change.latest();
  TaskTemplateUse& use = uses_[task.task_template];
  if (has_failed(change.after) && !has_failed(change.before)) {
    auto& times = use.latest_failures[task.node];
    times.insert(task.status.timestamp);
    if (times.size() > failure_threshold) times.erase(times.begin());
    if (task.status.state == TaskState::rejected) {
      Timestamp& latest = use.latest_rejection[task.node];
      latest = std::max(latest, task.status.timestamp);
    }
  }
  if (!change.before) ++use.tasks;
  if (!change.after && --use.tasks == 0) uses_.erase(task.task_template);
}

const ClockOffsets& clock_offsets_of(const Snapshot& snapshot) {
  static const ClockOffsets no_offsets;
  return snapshot.all<Cluster>().empty() ? no_offsets : snapshot.cluster().clock_offsets;
}

Batch difference(const Snapshot& from, const Snapshot& to) {
  Batch batch;
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : to.all<T>()) {
      if (const T* known = from.find(id); known == nullptr || *known != *object) batch.put(*object);
    }
    for (const auto& [id, object] : from.all<T>()) {
      if (to.find(id) == nullptr) batch.erase(id);
    }
  });
  return batch;
}

const Service* find_undeleted(const Snapshot& snapshot, const ServiceId& id) {
  const Service* service = snapshot.find(id);
  return service != nullptr && !is_deleted(*service) ? service : nullptr;
}

const Service* find_name_holder(const Snapshot& snapshot, std::string_view name) {
  for (const Service* service : snapshot.named<Service>(name)) {
    if (holds_name(*service)) return service;
  }
  return nullptr;
}

std::vector<const Service*> services_of_stack(const Snapshot& snapshot, const std::string& stack) {
  std::vector<const Service*> services;
  for (const ServiceId& id : snapshot.label_index().in_stack(stack)) {
    if (const Service* service = snapshot.find(id); holds_name(*service)) services.push_back(service);
  }
  std::ranges::sort(services, {}, [](const Service* service) { return std::string_view{service->spec.name}; });
  return services;
}

std::vector<const Network*> networks_in_group(const Network& network, const Snapshot& snapshot) {
  std::vector<const Network*> members{&network};
  if (network.group_id.empty() && holds_name(network)) return members;
  for (const NetworkId& id : snapshot.network_index().in_group(network_group_of(network))) {
    if (id != network.id) members.push_back(snapshot.find(id));
  }
  return members;
}

const std::string& shown_error(const Snapshot& snapshot, const Task& task) {
  const bool may_share = task.reason == TaskReason::no_address || task.reason == TaskReason::no_node;
  const Service* service = may_share ? snapshot.find(task.service) : nullptr;
  if (service == nullptr) return task.status.error;
  const auto& texts = task.reason == TaskReason::no_node ? service->wait_texts.no_node : service->wait_texts.no_address;
  const auto found = texts.find(task.task_template);
  return found != texts.end() ? found->second : task.status.error;
}

Ptr<Blob> find_edition(const Snapshot& snapshot, const BlobId& blob, Revision edition) {
  for (const BlobId& id : {blob, archive_id(blob, edition)}) {
    const auto found = snapshot.all<Blob>().find(id);
    if (found != snapshot.all<Blob>().end() && found->second->edition == edition) return found->second;
  }
  return nullptr;
}

const Service& serving_generation_of(const Snapshot& snapshot, const Service& service) {
  const std::vector<const Service*> generations = snapshot.generations_of(service);
  const auto serves = [](const auto& entry) { return is_serving(*entry.second); };
  for (std::size_t i = generations.size(); i > 1; --i) {
    const Service& previous = *generations[i - 1];
    if (!previous.is_retired && std::ranges::any_of(snapshot.tasks_of(previous.id), serves)) return previous;
  }
  return *generations.front();
}

}  // namespace shoal
