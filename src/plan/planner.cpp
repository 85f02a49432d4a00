#include "plan/planner.hpp"

#include "plan/allocator/address_forwards.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/nodes/ca_rotation.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/orchestrator/start.hpp"
#include "plan/scheduler/schedule.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {
namespace {

template <class Key>
void keep_if(std::set<Key>& set, const Key& key, bool belongs) {
  if (belongs) {
    set.insert(key);
  } else {
    set.erase(key);
  }
}

// Whether a task came, went, ended or was told to stop. Most changes are only progress, which frees nothing.
bool frees_resources(const Change<Task>& change) {
  if (!change.before || !change.after) return true;
  return is_wanted(change.before->desired) != is_wanted(change.after->desired) ||
         change.before->is_abandoned != change.after->is_abandoned ||
         is_terminal(change.before->status.state) != is_terminal(change.after->status.state);
}

// An update, and the task that a new one overlaps, wait for this.
bool has_taken_over(const Change<Task>& change) {
  return change.latest().origin != TaskOrigin::vacancy && is_running(change.after.get()) &&
         !is_running(change.before.get());
}

// So they do for a replacement that turns out to have nowhere to go, or to have somewhere after all.
bool changes_prospects(const Change<Task>& change) {
  return change.latest().origin != TaskOrigin::vacancy &&
         finds_no_place(*change.before) != finds_no_place(*change.after);
}

bool concerns_service(const Snapshot& snapshot, const Change<Task>& change) {
  return frees_resources(change) || has_taken_over(change) || changes_prospects(change) ||
         (leaves_data(snapshot, *change.after) && !leaves_data(snapshot, *change.before));
}

bool affects_placement(const Change<Node>& change) {
  if (!change.before || !change.after) return true;
  const Node& before = *change.before;
  const Node& after = *change.after;
  return before.spec != after.spec || before.description != after.description ||
         before.status.state != after.status.state || before.status.address != after.status.address ||
         before.resync_since != after.resync_since || before.strays != after.strays || before.fenced != after.fenced ||
         before.volumes != after.volumes;
}

// If so, it has made no room for a task that found none before.
bool only_adds_work(const Snapshot& snapshot, const Diff& diff) {
  const auto is_new = [&](const Change<Service>& change) {
    return !change.before && snapshot.generations_of(*change.after).size() == 1;
  };
  const auto may_free_room = [](const Change<Task>& change) { return change.before && frees_resources(change); };
  return std::ranges::all_of(diff.of<Service>(), is_new) && std::ranges::none_of(diff.of<Task>(), may_free_room) &&
         diff.of<VolumeAffinity>().empty() && std::ranges::none_of(diff.of<Node>(), affects_placement);
}

}  // namespace

void Planner::review_all(const Snapshot& snapshot) {
  *this = {};
  for (const auto& [id, service] : snapshot.all<Service>()) notice(snapshot, Change<Service>{nullptr, service});
  for (const auto& [id, network] : snapshot.all<Network>()) notice(snapshot, Change<Network>{nullptr, network});
  for (const auto& [id, blob] : snapshot.all<Blob>()) notice(Change<Blob>{nullptr, blob});
  for (const auto& [id, task_template] : snapshot.all<TaskTemplate>()) maybe_unused_.insert(id);
  for (const auto& [id, task] : snapshot.all<Task>()) {
    notice(snapshot, Change<Task>{nullptr, task});
    services_.insert(task->service);
  }
  mark_dirty();
}

void Planner::notice(const Snapshot& snapshot, const Diff& diff) {
  for (const auto& change : diff.of<Task>()) notice(snapshot, change);
  for (const auto& change : diff.of<Service>()) notice(snapshot, change);
  for (const auto& change : diff.of<Node>()) notice(snapshot, change);
  for (const auto& change : diff.of<Network>()) notice(snapshot, change);
  for (const auto& change : diff.of<Blob>()) notice(change);
  if (!diff.of<Cluster>().empty()) {
    for (const auto& [id, service] : snapshot.all<Service>()) services_.insert(id);
  }
  if (!diff.of<Service>().empty() || !diff.of<AddressForward>().empty() || !diff.of<VolumeAffinity>().empty() ||
      !diff.of<Lease>().empty() || std::ranges::any_of(diff.of<Task>(), frees_resources) ||
      std::ranges::any_of(diff.of<Node>(), affects_placement)) {
    const bool may_place_more = unplaced_.is_dirty || !only_adds_work(snapshot, diff);
    mark_dirty();
    unplaced_.is_dirty = may_place_more;
  }
}

void Planner::notice(const Snapshot& snapshot, const Change<Task>& change) {
  const Task& task = change.latest();
  const bool live = change.after && is_live(task);
  const bool removed = task.desired == TaskState::remove;
  keep_if(unaddressed_.tasks, task.id, live && task.status.state == TaskState::created);
  keep_if(unplaced_.tasks, task.id, live && task.status.state == TaskState::pending);
  keep_if(unstarted_.tasks, task.id, live && task.desired == TaskState::ready);
  keep_if(finished_, task.id, change.after && removed && is_terminal(task.status.state));
  if (live && task.desired == TaskState::ready) unstarted_.is_dirty = true;
  keep_if(untried_, task.id, live && task.status.state == TaskState::pending);
  if (!change.after) maybe_unused_.insert(task.task_template);
  if (!removed && concerns_service(snapshot, change)) services_.insert(task.service);
  if (const Service* service = snapshot.find(task.service)) {
    review_newest_generation(snapshot, *service);
    if (service->is_retired) services_.insert(service->id);  // It waits for all of them, also those scaled away.
  }
}

// While it has predecessors, any step of any task in the line may be what it waits for.
void Planner::review_newest_generation(const Snapshot& snapshot, const Service& service) {
  if (const auto line = snapshot.generations_of(service); line.size() > 1) services_.insert(line.front()->id);
}

// Services have a virtual IP on each network of a realm.
void Planner::notice(const Snapshot& snapshot, const Change<Network>& change) {
  const Network& network = change.latest();
  keep_if(tombstones_.networks, network.id, change.after && is_deleted(network));
  sweep_.is_dirty = true;
  if (network.kin.empty() && holds_name(network)) return;
  for (const auto& [id, service] : snapshot.all<Service>()) notice(snapshot, Change<Service>{service, service});
}

void Planner::notice(const Change<Blob>& change) {
  keep_if(tombstones_.blobs, change.latest().id, change.after && is_deleted(*change.after));
  sweep_.is_dirty = true;
}

void Planner::notice(const Snapshot& snapshot, const Change<Service>& change) {
  const Service& service = change.latest();
  review_newest_generation(snapshot, service);
  services_.insert(service.id);
  keep_if(lacking_virtual_ips_, service.id, change.after && network_lacking_virtual_ip(snapshot, service) != nullptr);
}

void Planner::notice(const Snapshot& snapshot, const Change<Node>& change) {
  if (!affects_placement(change)) return;
  for (const auto& [id, task] : snapshot.tasks_on(change.latest().id)) services_.insert(task->service);
  // Their replacements may be waiting for this node.
  for (const TaskId& id : unplaced_.tasks) {
    const Task& task = *snapshot.find(id);
    if (task.origin != TaskOrigin::vacancy) services_.insert(task.service);
  }
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (is_global(*service)) services_.insert(id);
  }
}

void Planner::mark_dirty() {
  unaddressed_.is_dirty = unplaced_.is_dirty = unstarted_.is_dirty = forwards_.is_dirty = sweep_.is_dirty = true;
  services_.insert(lacking_virtual_ips_.begin(), lacking_virtual_ips_.end());
}

std::optional<Batch> Planner::next(const Snapshot& snapshot, const Context& context) {
  fire_timers(context.now);
  // Services go first, so the later decisions meet no live task whose service or node is gone.
  while (!services_.empty()) {
    const ServiceId service = *services_.begin();
    Decision decision = orchestrate(snapshot, service, context);
    if (!decision.batch.empty()) return std::move(decision.batch);
    set_timer(service, decision.due);
    services_.erase(service);
  }
  Batch batch = reap(snapshot);
  if (batch.empty()) batch = finish_rotation(snapshot, context);
  const auto try_next = [&](Trigger& trigger, const std::function<Decision()>& decide) {
    if (batch.empty()) batch = trigger.pull(context.now, decide);
  };
  try_next(unaddressed_, [&] { return Decision{address_tasks(snapshot, unaddressed_.tasks, context)}; });
  if (batch.empty()) batch = place(snapshot, context);
  try_next(unstarted_, [&] { return start_tasks(snapshot, unstarted_.tasks, context); });
  try_next(forwards_, [&] { return end_forwards(snapshot, context); });
  try_next(sweep_, [&] { return Decision{erase_unneeded(snapshot, tombstones_)}; });
  if (batch.empty()) return std::nullopt;
  return batch;
}

Batch Planner::place(const Snapshot& snapshot, const Context& context) {
  Batch batch = unplaced_.pull(context.now, [&] {
    untried_.clear();
    return schedule(snapshot, unplaced_.tasks, context);
  });
  if (untried_.empty()) return batch;
  Decision decision = schedule(snapshot, std::exchange(untried_, {}), context);
  if (unplaced_.due) decision.revisit_at(*unplaced_.due);
  unplaced_.due = decision.due;
  return std::move(decision.batch);
}

Batch Planner::Trigger::pull(Timestamp now, const std::function<Decision()>& decide) {
  if (!std::exchange(is_dirty, false) && !(due && *due <= now)) return {};
  Decision decision = decide();
  due = decision.due;
  return std::move(decision.batch);
}

std::optional<Timestamp> Planner::next_due() const {
  Decision earliest;
  if (!timers_.empty()) earliest.revisit_at(timers_.begin()->first);
  for (const auto& due : {unplaced_.due, unstarted_.due, forwards_.due}) {
    if (due) earliest.revisit_at(*due);
  }
  return earliest.due;
}

void Planner::set_timer(const ServiceId& service, std::optional<Timestamp> due) {
  if (const auto old = timer_of_.extract(service)) timers_.erase({old.mapped(), service});
  if (!due) return;
  timer_of_.emplace(service, *due);
  timers_.emplace(*due, service);
}

void Planner::fire_timers(Timestamp now) {
  for (auto alarm = timers_.begin(); alarm != timers_.end() && alarm->first <= now; ++alarm)
    services_.insert(alarm->second);
}

Batch Planner::reap(const Snapshot& snapshot) {
  Batch batch;
  for (const TaskId& task : std::exchange(finished_, {})) batch.erase(task);
  for (const TaskTemplateId& task_template : std::exchange(maybe_unused_, {})) {
    if (!snapshot.is_used(task_template)) batch.erase(task_template);
  }
  return batch;
}

}  // namespace shoal::plan
