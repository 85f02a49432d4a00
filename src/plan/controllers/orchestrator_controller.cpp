// The work queue of services: which ones `orchestrate` has to look at, and when.
#include "plan/allocator/virtual_ip_waiters.hpp"
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"
#include "plan/controllers/service_queue.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {
namespace {

bool is_replacement_task(const Task& task) { return task.origin != TaskOrigin::vacancy; }

// Each stage of such a task may stop its predecessor, or move its update's deadline.
bool changes_stage_of_successor(const Task& before, const Task& after) {
  if (after.predecessor.empty() && after.origin != TaskOrigin::update && after.origin != TaskOrigin::move) return false;
  return before.status.state != after.status.state || finds_no_place(before) != finds_no_place(after) ||
         (before.reason == TaskReason::failover_delay) != (after.reason == TaskReason::failover_delay) ||
         before.start_after != after.start_after || has_node_error(before) != has_node_error(after);
}

// Whether the orchestrator may act on this change of a task.
bool concerns_service(const Snapshot& snapshot, const Change<Task>& change) {
  if (frees_resources(change)) return true;
  const Task& before = *change.before;
  const Task& after = *change.after;
  if (changes_stage_of_successor(before, after) || before.status.unhealthy != after.status.unhealthy) return true;
  // An update waits for a slot that has no node only while no other slot has one.
  const Service* service = is_assigned(before) != is_assigned(after) ? snapshot.find(after.service) : nullptr;
  if (service != nullptr && is_rolling(*service)) return true;
  // Updates and drains go on when a replacement starts to run, and when it becomes unschedulable or schedulable.
  const bool has_started = is_running(&after) && !is_running(&before);
  if (is_replacement_task(after) && (has_started || finds_no_place(before) != finds_no_place(after))) return true;
  return leaves_data(snapshot, after) && !leaves_data(snapshot, before);
}

class OrchestratorController final : public Controller {
 public:
  std::string_view name() const override { return "orchestrator"; }

  void notice(const Snapshot& snapshot, const Notification& notification) override {
    const Diff& diff = notification.diff;
    for (const auto& change : diff.of<Task>()) notice_task(snapshot, change, notification.is_full_review);
    for (const auto& change : diff.of<Service>()) notice_service(snapshot, change.latest());
    for (const auto& change : diff.of<Node>()) notice_node(snapshot, change);
    for (const auto& change : diff.of<Network>()) {
      for (const ServiceId& id : services_affected_by(snapshot, change)) notice_service(snapshot, *snapshot.find(id));
    }
    if (!diff.of<Cluster>().empty()) {
      for (const auto& [id, service] : snapshot.all<Service>()) dirty_.insert(id);
    }
    // Any task that gets or frees an address may decide whether a predecessor has to give up its own.
    if (notification.wakes_waiting_work || !diff.of<Task>().empty()) {
      for (const auto& [service, tasks] : successors_without_address_) dirty_.insert(service);
    }
    if (!notification.wakes_waiting_work) return;
    for (const ServiceId& service : virtual_ip_waiters_.ready(snapshot)) dirty_.insert(service);
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    fire_timers(context.now);
    // A service stays dirty until `orchestrate` has no more writes for it.
    while (const auto service = dirty_.next()) {
      Decision decision = orchestrate(snapshot, *service, context);
      dirty_.record_pass(snapshot, decision.batch);
      if (!decision.batch.empty()) return std::move(decision.batch);
      set_timer(*service, decision.due);
    }
    return {};
  }

  std::optional<Timestamp> next_due() const override {
    if (timers_.empty()) return std::nullopt;
    return timers_.begin()->first;
  }

  void begin_round() override { dirty_.begin_round(); }
  bool has_backlog() const override { return !dirty_.empty(); }

 private:
  void notice_task(const Snapshot& snapshot, const Change<Task>& change, bool is_full_review) {
    const Task& task = change.latest();
    if (is_replacement_task(task)) {
      std::set<TaskId>& pending = pending_replacements_[task.service];
      set_membership(pending, task.id, is_live_in_state(change, TaskState::pending));
      if (pending.empty()) pending_replacements_.erase(task.service);
    }
    if (!task.predecessor.empty()) {
      std::set<TaskId>& waiting = successors_without_address_[task.service];
      set_membership(waiting, task.id, change.after && task.reason == TaskReason::no_address);
      if (waiting.empty()) successors_without_address_.erase(task.service);
    }
    if (is_full_review || (task.desired != TaskState::remove && concerns_service(snapshot, change)))
      dirty_.insert(task.service);
    if (const Service* service = snapshot.find(task.service)) {
      mark_newest_generation(snapshot, *service);
      // A retired service waits for all of its tasks to end, also those that were scaled away.
      if (service->is_retired) dirty_.insert(service->id);
    }
  }

  void notice_service(const Snapshot& snapshot, const Service& service) {
    // A handover may be waiting for this generation, and the others may be waiting to share its virtual IPs.
    for (const Service* generation : snapshot.generations_of(service)) dirty_.insert(generation->id);
    dirty_.insert(service.id);
    virtual_ip_waiters_.update(snapshot, service.id);
  }

  void notice_node(const Snapshot& snapshot, const Change<Node>& change) {
    if (!affects_placement(change)) return;
    for (const auto& [id, task] : snapshot.tasks_on(change.latest().id)) dirty_.insert(task->service);
    // A pending replacement may be waiting for this node.
    for (const auto& [service, tasks] : pending_replacements_) dirty_.insert(service);
    // A new manager of an older release restricts the updates of all services.
    const bool is_promoted = change.before && !change.before->manager_address && change.latest().manager_address;
    for (const auto& [id, service] : snapshot.all<Service>()) {
      if (is_promoted || is_global(*service) || !service->rebalance.empty()) dirty_.insert(id);
    }
  }

  // While a service is replacing others of its name, the handover may be waiting for any task of any of them.
  void mark_newest_generation(const Snapshot& snapshot, const Service& service) {
    const auto generations = snapshot.generations_of(service);
    if (generations.size() > 1) dirty_.insert(generations.front()->id);
  }

  void set_timer(const ServiceId& service, std::optional<Timestamp> due) {
    if (const auto old = timer_of_.extract(service)) timers_.erase({old.mapped(), service});
    if (!due) return;
    timer_of_.emplace(service, *due);
    timers_.emplace(*due, service);
  }

  void fire_timers(Timestamp now) {
    while (!timers_.empty() && timers_.begin()->first <= now) {
      const ServiceId service = timers_.begin()->second;
      set_timer(service, std::nullopt);
      dirty_.insert(service);
    }
  }

  ServiceQueue dirty_;  // May name services that have been removed, whose tasks must still be stopped.
  VirtualIpWaiters virtual_ip_waiters_;
  std::map<ServiceId, std::set<TaskId>> pending_replacements_;
  std::map<ServiceId, std::set<TaskId>> successors_without_address_;
  std::map<ServiceId, Timestamp> timer_of_;
  std::set<std::pair<Timestamp, ServiceId>> timers_;  // The entries of `timer_of_`, earliest first.
};

}  // namespace

std::unique_ptr<Controller> make_orchestrator_controller() { return std::make_unique<OrchestratorController>(); }

}  // namespace shoal::plan
