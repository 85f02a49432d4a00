// Converts tasks, and decides what becomes of their containers.
//
// A task that has ended is history, and keeps its container for the logs. A running one is adopted. One that cannot be
// adopted, or has not started yet, goes back to `assigned` on the same node with the same addresses, so that the agent
// makes its container again. Any other is left out, and the orchestrator fills its slot.
#include "model/state/outdated.hpp"
#include "model/volumes/storage.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/volume_affinity.hpp"
#include "swarm/conversion/converter.hpp"
#include "swarm/way_back.hpp"

namespace shoal::swarm {
namespace {

using TaskAddresses = std::map<NetworkId, Cidr>;

TaskAddresses addresses_of(const Json& task) {
  TaskAddresses addresses;
  for (const Json& attachment : task["NetworksAttachments"].items()) {
    for (const Json& text : attachment["Addresses"].items()) {
      if (const auto address = Cidr::parse(text.string())) addresses[{attachment["Network"]["ID"].string()}] = *address;
    }
  }
  return addresses;
}

// The host-mode ports of the spec, with the numbers that the engine has chosen.
std::vector<PortConfig> host_ports_of(const EndpointSpec& endpoint, const Json& task) {
  const auto bound = from_json<std::vector<PortConfig>>(task["Status"]["PortStatus"]["Ports"]);
  std::vector<PortConfig> ports;
  for (PortConfig port : endpoint.ports) {
    if (port.mode != PublishMode::host) continue;
    for (const PortConfig& other : bound.value_or(std::vector<PortConfig>{})) {
      if (port.published == 0 && other.protocol == port.protocol && other.target == port.target)
        port.published = other.published;
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

Result<Task> read_task(const Json& shown) {
  auto status = from_json<TaskStatus>(shown["Status"]);
  if (!status) return propagate(status);
  const auto desired = from_json<TaskState>(shown["DesiredState"]);
  if (!desired) return propagate(desired);
  auto resources = from_json<std::vector<GenericResource>>(shown["GenericResources"]);
  if (!resources) return propagate(resources);
  Task task{.id = {shown["ID"].string()},
            .meta = meta_of(shown),
            .service = {shown["ServiceID"].string()},
            .slot = static_cast<std::uint64_t>(shown["Slot"].integer()),
            .node = {shown["NodeID"].string()},
            .desired = *desired,
            .status = std::move(*status),
            .generic_resources = std::move(*resources)};
  task.start_after = task.meta.created_at;
  const TaskState state = task.status.state;
  // Swarm keeps no record of whether a task that was shut down had ever started.
  const bool has_exited = state == TaskState::complete || task.status.error.starts_with("task: non-zero exit");
  const bool was_stopped = state == TaskState::shutdown && task.status.container.has_value();
  if (state == TaskState::running || has_exited || was_stopped) task.running_since = task.meta.created_at;
  return task;
}

// Whether the restart policy, and not Swarm's being about to act, leaves the slot empty after this last task.
bool is_final(const Task& last, const TaskTemplate& task_template) {
  const RestartPolicy policy = task_template.spec.restart_policy.value_or(RestartPolicy{});
  const TaskState state = last.status.state;
  if (!is_terminal(state) || (last.job_iteration && state == TaskState::complete)) return false;
  if (policy.condition == RestartCondition::none) return last.slot != 0 || state != TaskState::shutdown;
  if (policy.condition == RestartCondition::on_failure && state == TaskState::complete) return true;
  return policy.max_attempts > 0 && state != TaskState::shutdown;
}

class TaskConverter {
 public:
  explicit TaskConverter(Converter& converter) : converter_(converter) {
    for (const auto& [node, survey] : converter.surveys) {
      for (const EngineContainer& container : survey.containers) containers_[{node, container.task}] = &container;
    }
  }

  void run() {
    std::multimap<Timestamp, const Json*> oldest_first;
    for (const Json& shown : converter_.swarm.tasks.items()) oldest_first.emplace(meta_of(shown).created_at, &shown);
    for (const Json& shown : converter_.swarm.tasks.items()) {
      if (is_wanted(from_json<TaskState>(shown["DesiredState"]).value_or(TaskState::running)))
        filled_slots_[{shown["ServiceID"].string()}].insert(static_cast<std::uint64_t>(shown["Slot"].integer()));
    }
    for (const auto& [time, shown] : oldest_first) {
      const Service* service = state().find(ServiceId{(*shown)["ServiceID"].string()});
      if (service != nullptr) converter_.require("service " + service->spec.name, add(*shown, *service));
    }
    for (const auto& [slot, id] : last_in_slot_) {
      const Task* last = state().find(id);
      if (last == nullptr || !is_final(*last, state().task_template_of(*last))) continue;
      Task task = *last;
      task.restarts_exhausted = true;
      converter_.put(std::move(task));
    }
  }

 private:
  const Snapshot& state() const { return converter_.state(); }

  Result<> add(const Json& shown, const Service& service) {
    auto task = read_task(shown);
    if (!task) return propagate(task);
    if (task->desired >= TaskState::remove || task->status.state >= TaskState::remove) return {};
    const bool is_global = service.spec.mode.global || service.spec.mode.global_job;
    last_in_slot_[{service.id, task->slot, is_global ? task->node : NodeId{}}] = task->id;
    if (service.job_status) {
      task->job_iteration = static_cast<std::uint64_t>(shown["JobIteration"]["Index"].integer());
      if (is_live(*task)) return fail(ErrorKind::conflict, "the job is running; let it finish, or remove it");
    }
    const bool is_meant_to_run = is_live(*task) && task->desired == TaskState::running;
    if (state().find(task->node) == nullptr || !is_assigned(*task) || (is_live(*task) && !is_meant_to_run)) return {};

    const auto task_template = store_template(shown, service, is_meant_to_run);
    if (!task_template) return is_meant_to_run ? propagate(task_template) : Result<>{};
    task->task_template = (*task_template)->id;
    if (was_scaled_away(service, task->slot) && plan::leaves_data(state(), *task)) return {};
    task->created_revision = state().all<Task>().size() + 1;
    if (is_meant_to_run) {
      if (auto placed = add_live(*task, **task_template, shown); !placed) return placed;
    } else {
      add_ended(*task);
    }
    Batch batch;
    if (plan::leaves_data(state(), *task)) plan::note_affinity(batch, *task, state(), converter_.context);
    batch.put(std::move(*task));
    converter_.apply(batch);
    return {};
  }

  // Swarm deletes the last task of such a slot. The earlier ones, if they are left, may point at an old copy of its
  // data.
  bool was_scaled_away(const Service& service, std::uint64_t slot) {
    const std::set<std::uint64_t>& filled = filled_slots_[service.id];
    return service.spec.mode.replicated && !filled.contains(slot) &&
           filled.size() >= service.spec.mode.replicated->replicas;
  }

  // Unless an update has been paused, Swarm holds a running task to be up to date, so Shoal must too.
  Result<const TaskTemplate*> store_template(const Json& shown, const Service& service, bool is_meant_to_run) {
    TaskTemplate wanted = make_task_template(service);
    if (!is_meant_to_run || plan::is_paused(service)) {
      auto own = from_json<TaskSpec>(shown["Spec"]);
      if (!own) return propagate(own);
      if (own->networks.empty()) own->networks = service.spec.networks;
      wanted.spec = std::move(*own);
    }
    const auto [entry, is_new] = template_ids_.try_emplace(encode(wanted));
    if (is_new) {
      entry->second = wanted.id = {converter_.context.mint_id()};
      converter_.put(std::move(wanted));
    }
    return state().find(entry->second);
  }

  const EngineContainer* container_of(const Task& task) const {
    const auto found = containers_.find({task.node, task.id});
    return found != containers_.end() ? found->second : nullptr;
  }

  void add_ended(Task& task) {
    if (!is_terminal(task.status.state)) task.status.state = TaskState::shutdown;
    if (!task.job_iteration || task.status.state != TaskState::complete) task.desired = TaskState::shutdown;
    const EngineContainer* container = container_of(task);
    if (container != nullptr && !container->is_running)
      converter_.result.kept[task.node].push_back({.id = container->id, .name = container->name, .task = task.id});
  }

  Result<> add_live(Task& task, const TaskTemplate& task_template, const Json& shown) {
    const TaskAddresses addresses = addresses_of(shown);
    for (const Network* network : plan::required_overlays(state(), task_template)) {
      if (addresses.contains(network->id) && !state().addresses().is_held(addresses.at(network->id).address)) continue;
      return fail(ErrorKind::conflict,
                  "task {} has no address of its own on network {}; run `docker service update --force {}`", task.id,
                  network->spec.name, task_template.service_name);
    }
    plan::give_interfaces(task, state(), [&](const Network& network) { return addresses.at(network.id); });
    task.host_ports = host_ports_of(task_template.endpoint, shown);
    if (std::ranges::count(task.host_ports, 0, &PortConfig::published) > 0)
      return fail(ErrorKind::conflict, "task {} has not got its host-mode port yet; wait until it runs", task.id);
    if (const auto& resources = task_template.spec.resources; resources && resources->reservations) {
      task.reserved_nano_cpus = resources->reservations->nano_cpus;
      task.reserved_memory_bytes = resources->reservations->memory_bytes;
    }

    const EngineContainer* container = container_of(task);
    // One that has just exited is adopted too, so that its restart policy applies.
    const bool has_started = container != nullptr && (container->is_running || task.running_since);
    const auto why_not = has_started ? why_not_adoptable(task, task_template, *container) : std::nullopt;
    if (why_not) note_restart(task_template.service_name, *why_not);
    if (has_started && !why_not) {
      adopt(task, *container);
    } else {
      task.status = {converter_.context.now, TaskState::assigned, "scheduler assigned task to node"};
    }
    return {};
  }

  std::optional<std::string> why_not_adoptable(const Task& task, const TaskTemplate& task_template,
                                               const EngineContainer& container) const {
    if (container.mounts_socket_directory) return "it mounts the directory of the engine's socket, and needs Shoal's";
    if (container.has_net_admin && !task.interfaces.empty())
      return "it has NET_ADMIN, and any routes or firewall rules that it has set up would not fit its new links";
    for (const NetworkAttachment& attachment : task_template.spec.networks) {
      const Network* network = state().find(attachment.target);
      if (network != nullptr && !is_overlay(*network) && !network->predefined)
        return fmt::format("the engine must make its {} network {} again", network->spec.driver, network->spec.name);
    }
    for (const Ipv4 bound : task.interfaces.empty() ? std::vector<Ipv4>{} : container.bound_addresses) {
      const auto is_kept = [&](const Interface& interface) { return interface.address.address == bound; };
      const auto is_on_ingress = [&](const ContainerLink& link) {
        const Network* network = state().find(link.network);
        return network != nullptr && network->spec.ingress && link.address == bound;
      };
      if (std::ranges::none_of(task.interfaces, is_kept) && std::ranges::any_of(container.links, is_on_ingress))
        return "it listens at its address on the ingress network, which it will not have";
    }
    return std::nullopt;
  }

  void note_restart(const std::string& service, const std::string& cause) {
    const Finding restart{{}, "service " + service, cause + ", so its tasks restart on their own nodes"};
    if (std::ranges::count(converter_.result.restarts, restart) == 0) converter_.result.restarts.push_back(restart);
  }

  void adopt(Task& task, EngineContainer container) {
    task.status.state = std::max(task.status.state, TaskState::starting);
    if (!task.status.container) task.status.container = ContainerStatus{container.id};
    std::erase_if(container.links, [this](const ContainerLink& link) {
      const Network* network = state().find(link.network);
      return network == nullptr || !is_overlay(*network);
    });
    for (ContainerLink& link : container.links) {
      const auto interface = std::ranges::find(task.interfaces, link.network, &Interface::network);
      link.address = interface != task.interfaces.end() ? std::optional{interface->address.address} : std::nullopt;
      link.aliases.clear();  // Shoal's resolver has a task's names.
    }
    converter_.result.kept[task.node].push_back(std::move(container));
  }

  Converter& converter_;
  std::map<std::pair<NodeId, TaskId>, const EngineContainer*> containers_;
  std::map<std::string, TaskTemplateId> template_ids_;  // By the template's encoding.
  std::map<ServiceId, std::set<std::uint64_t>> filled_slots_;
  std::map<std::tuple<ServiceId, std::uint64_t, NodeId>, TaskId> last_in_slot_;
};

void warn_of_pinned_replicas(Converter& converter) {
  std::set<std::string> names;
  for (const auto& [id, task] : converter.state().all<Task>()) {
    const TaskTemplate& task_template = converter.state().task_template_of(*task);
    if (is_live(*task) && task->slot != 0 &&
        !local_volumes_on(*converter.state().find(task->node), *task, task_template).empty())
      names.insert(task_template.service_name);
  }
  if (names.empty()) return;
  converter.result.warnings.push_back(
      {{},
       fmt::format("service{} {}", names.size() == 1 ? "" : "s", join(names, ", ")),
       "if its node fails, a replica will wait for its local volume, where Swarm starts it elsewhere on an empty one",
       "if that volume is only a cache, give the service the label shoal.failover=1m"});
}

void warn_of_paused_updates(Converter& converter) {
  for (const std::string& name : half_updated_services(converter.state())) {
    converter.result.warnings.push_back(
        {{},
         "service " + name,
         "its update is paused, and `--undo` would start all its replicas from the spec that failed",
         "finish the update, or roll it back, before the move"});
  }
}

}  // namespace

void convert_tasks(Converter& converter) {
  TaskConverter{converter}.run();
  warn_of_pinned_replicas(converter);
  warn_of_paused_updates(converter);
}

}  // namespace shoal::swarm
