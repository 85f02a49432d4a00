#include "plan/start.hpp"

#include "model/template.hpp"
#include "plan/orchestrate.hpp"

namespace shoal::plan {
namespace {

constexpr Duration predecessor_patience = 1min;

bool needs_exclusive_use(const Blueprint& blueprint) {
  return std::ranges::any_of(blueprint.spec.container.mounts, is_named_volume) ||
         std::ranges::count(blueprint.endpoint.ports, PublishMode::host, &PortConfig::mode) > 0;
}

// The task's named volumes, and whether it writes to each.
std::map<std::string, bool> volumes_of(const Snapshot& snapshot, const Task& task, const Node& node) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const TemplateScope scope{task, blueprint, node.description.hostname, node.description.platform};
  std::map<std::string, bool> volumes;
  for (const Mount& mount : blueprint.spec.container.mounts) {
    if (is_named_volume(mount))
      volumes[expand_template(mount.source, scope).value_or(mount.source)] |= !mount.read_only;
  }
  return volumes;
}

// What the stopping tasks of one node still hold.
class Holdings {
 public:
  Holdings(const Snapshot& snapshot, const Node& node) : snapshot_(snapshot), node_(node) {
    for (const TaskId& id : snapshot.load_on(node.id).stopping) {
      const Task* task = snapshot.find(id);
      for (const PortConfig& port : task->host_ports) ports_.emplace(key_of(port), task);
      for (const auto& [name, writes] : volumes_of(snapshot, *task, node)) {
        if (writes) writers_[name].emplace(task->service, task);
      }
    }
  }

  // Why the task cannot start yet, or "".
  std::string obstacle_to(const Task& task, const Service& service) const {
    for (const PortConfig& port : task.host_ports) {
      const auto holder = ports_.find(key_of(port));
      if (holder != ports_.end())
        return waiting_for(*holder->second, fmt::format("port {}/{}", port.published, port.protocol));
    }
    if (writers_.empty()) return "";
    const bool overlaps = update_config_of(service).order == UpdateOrder::start_first;
    for (const auto& [name, writes] : volumes_of(snapshot_, task, node_)) {
      const auto found = writers_.find(name);
      if (found == writers_.end()) continue;
      for (const auto& [owner, writer] : found->second) {
        if (!overlaps || owner != service.id) return waiting_for(*writer, "volume " + name);
      }
    }
    return "";
  }

 private:
  std::string waiting_for(const Task& holder, std::string_view what) const {
    return fmt::format("waiting for {}, which task {} holds until it has stopped", what,
                       task_name(holder, snapshot_.blueprint_of(holder)));
  }

  const Snapshot& snapshot_;
  const Node& node_;
  std::map<PortKey, const Task*> ports_;
  std::map<std::string, std::map<ServiceId, const Task*>> writers_;  // By volume: one from each service.
};

// A node that is down will not report, so its tasks are not waited for; nor is one that a silent node never started.
std::set<std::pair<ServiceId, SlotKey>> slots_being_vacated(const Snapshot& snapshot) {
  std::set<std::pair<ServiceId, SlotKey>> slots;
  for (const auto& [node_id, node] : snapshot.all<Node>()) {
    if (node->status.state == NodeState::down) continue;
    for (const TaskId& id : snapshot.load_on(node_id).stopping) {
      const Task& task = *snapshot.find(id);
      if (node->status.state != NodeState::ready && task.status.state < TaskState::starting) continue;
      const Service* service = task.desired == TaskState::shutdown ? snapshot.find(task.service) : nullptr;
      if (service != nullptr) slots.emplace(service->id, slot_of(*service, task));
    }
  }
  return slots;
}

std::string explain_back_off(const Task& task) {
  return fmt::format("backing off for {} after {} crashes in a row; see `docker service logs`, or set a restart delay",
                     format_duration(task.start_after - task.meta.created_at), task.crashes);
}

// An error that the node reported says more than our reason, and stays.
void show_obstacle(Task& task, const std::string& obstacle) {
  if (!task.blocked && !task.status.error.empty()) return;
  task.status.error = obstacle;
  task.blocked = !obstacle.empty();
}

}  // namespace

Decision start_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  Decision decision;
  if (tasks.empty()) return decision;
  const auto vacating = slots_being_vacated(snapshot);
  std::map<NodeId, Holdings> holdings;
  for (const TaskId& id : tasks) {
    const Task& held = *snapshot.find(id);
    const Service& service = *snapshot.find(held.service);
    std::string obstacle;
    if (needs_exclusive_use(snapshot.blueprint_of(held))) {
      if (!is_assigned(held)) continue;
      const Node& node = *snapshot.find(held.node);
      obstacle = holdings.try_emplace(node.id, snapshot, node).first->second.obstacle_to(held, service);
    }
    if (held.crashes > 1 && context.now < held.start_after) obstacle = explain_back_off(held);
    Timestamp earliest = held.start_after;
    if (vacating.contains({service.id, slot_of(service, held)})) earliest += predecessor_patience;

    Task task = held;
    show_obstacle(task, obstacle);
    if (context.now < earliest) {
      decision.revisit_at(earliest);
    } else if (obstacle.empty()) {
      task.desired = task.job_iteration ? TaskState::complete : TaskState::running;
    }
    if (task != held) put_edited(decision.batch, std::move(task), snapshot, context);
  }
  return decision;
}

}  // namespace shoal::plan
