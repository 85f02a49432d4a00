#include "simulation/checks.hpp"

#include "network/dns/records.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

bool holds(const Container& container, Ipv4 address) {
  return std::ranges::any_of(container.addresses, [address](const auto& entry) { return entry.second == address; });
}

bool share_a_port(const Task& one, const Task& other) {
  return std::ranges::find_first_of(one.host_ports, other.host_ports, {}, key_of, key_of) != one.host_ports.end();
}

// Every runnable service is on the network "small".
Ipv4 small_address(const Container& container) {
  for (const auto& [network, address] : container.addresses) {
    if (network.starts_with("shoal.small.")) return address;
  }
  return {};
}

std::string compare_names(const Machine& machine, Ipv4 asker, const Service& service, const std::set<Ipv4>& addresses) {
  const network::dns::Records records{machine.kernel.topology};
  const auto answer =
      records
          .decide(asker, network::dns::Position::before_engine, {.name = "tasks." + service.spec.name + ".small"}, {})
          .answer;
  if (answer && std::set<Ipv4>{answer->addresses.begin(), answer->addresses.end()} == addresses) return "";
  return fmt::format("tasks.{} is not its running tasks on {}", service.spec.name, machine.host.name);
}

std::string find_service_problem(const Cluster& cluster, const Snapshot& state, const Service& service) {
  std::set<TaskId> tasks;
  std::set<Ipv4> addresses;
  for (const auto& [machine, container] : running_containers(cluster)) {
    if (container->service() != service.spec.name) continue;
    const Task* task = state.find(container->task());
    if (task == nullptr || !is_live(*task) || state.task_template_of(*task).spec != service.spec.task)
      return fmt::format("{} runs, but is outdated or unwanted", container->name);
    if (!machine->kernel.links.contains(small_address(*container)))
      return fmt::format("{} has no link", container->name);
    tasks.insert(task->id);
    addresses.insert(small_address(*container));
  }
  const std::size_t wanted =
      service.spec.mode.global ? cluster.machines.size() : service.spec.mode.replicated->replicas;
  if (tasks.size() != wanted) return fmt::format("{} has {} of {} containers", service.spec.name, tasks.size(), wanted);

  // The global service gives every machine a task, and so a view of all the others.
  for (const auto& [machine, asker] : running_containers(cluster)) {
    if (machine->kernel.backends(service.id) != tasks)
      return fmt::format("the backends of {} on {} are not its running tasks", service.spec.name, machine->host.name);
    if (auto wrong = compare_names(*machine, small_address(*asker), service, addresses); !wrong.empty()) return wrong;
  }
  return "";
}

}  // namespace

std::vector<std::pair<const Machine*, const Container*>> running_containers(const Cluster& cluster) {
  std::vector<std::pair<const Machine*, const Container*>> running;
  for (const Machine& machine : cluster.machines) {
    for (const auto& [name, container] : machine.engine.containers) {
      if (container->is_running()) running.emplace_back(&machine, container.get());
    }
  }
  return running;
}

void Checks::watch(const Cluster& cluster, const Workload& workload) {
  cluster_ = &cluster;
  workload_ = &workload;
}

void Checks::on_start(const Machine& machine, const Container& container) {
  if (!cluster_->is_in_epoch(machine)) return;
  check(tasks_.contains(container.task()), "{} starts, but its task was never stored", container.name);
  for (const std::string& volume : container.volumes) {
    const Machine* first = writers_.try_emplace(volume, &machine).first->second;
    check(first == &machine || volume.starts_with(cache_volume_prefix), "{} forks volume {}, whose data is on {}",
          container.name, volume, first->host.name);
  }
  for (const auto& [where, other] : running_containers(*cluster_)) {
    if (!cluster_->is_in_epoch(*where) || (where != &machine && is_dropped_stray(*where, *other))) continue;
    for (const auto& [network, address] : container.addresses)
      check(!holds(*other, address), "{} starts at {}, which {} holds", container.name, address, other->name);
    if (where != &machine || !tasks_.contains(other->task())) continue;
    check(!share_a_port(*tasks_.at(container.task()), *tasks_.at(other->task())),
          "{} starts on a host port that {} holds", container.name, other->name);
  }
}

// A recovery does not wait for a node that is down, so the address of a container there may be given out again. That is
// harmless only if the node's router has dropped the container.
bool Checks::is_dropped_stray(const Machine& machine, const Container& container) const {
  return down_in_recovery_.contains(machine.kernel.node()) && !tasks_.contains(container.task()) &&
         !machine.kernel.topology->endpoints.contains(container.task());
}

void Checks::on_signal(const Container& container) {
  if (has_seen_faults) return;
  const ServiceId& service = tasks_.at(container.task())->service;
  if (!services_.contains(service)) return;
  for (const Machine& machine : cluster_->machines) {
    check(!machine.kernel.backends(service).contains(container.task()), "{} is stopped while {} still sends to it",
          container.name, machine.host.name);
  }
}

// A node that returns has dropped its replaced tasks before any other takes its traffic again.
void Checks::on_apply(const Machine& machine) {
  if (!cluster_->is_in_epoch(machine)) return;
  const Topology& topology = *machine.kernel.topology;
  for (const Machine& other : cluster_->machines) {
    const NodeId node = other.kernel.node();
    const Peer* peer = find_in(topology.peers, node);
    if (&other == &machine || peer == nullptr || peer->fenced) continue;
    for (const auto& [id, endpoint] : other.kernel.topology->endpoints) {
      const bool was_replaced =
          endpoint->node == node && fenced_at_.contains(id) && fenced_at_.at(id) <= topology.view_version.revision;
      check(!was_replaced, "{} takes traffic from {}, which still routes task {}", machine.host.name, other.host.name,
            id);
    }
  }
}

void Checks::on_recovery() {
  tasks_.clear();
  fenced_at_.clear();
  down_in_recovery_.clear();
}

void Checks::on_commit(const Snapshot& state) {
  services_ = state.all<Service>();
  for (const auto& [id, node] : state.all<Node>()) {
    if (node->fenced && node->resync_since) down_in_recovery_.insert(id);
  }
  for (const auto& [id, task] : state.all<Task>()) {
    const Ptr<Task> before = std::exchange(tasks_[id], task);
    check(!before || (before->status.state <= task->status.state && before->desired <= task->desired),
          "task {} went backwards", id);
    if (!task->is_abandoned || !before || before->is_abandoned) continue;
    if (const Node* node = state.find(task->node); node != nullptr && node->fenced) fenced_at_[id] = state.revision();
  }
  check_single_holders(state);
  const std::string lost = workload_->find_lost_write(state);
  check(lost.empty(), "{}", lost);
}

void Checks::check_single_holders(const Snapshot& state) const {
  std::map<Ipv4, std::string> holders;
  const auto hold = [&holders](Ipv4 address, const std::string& holder) {
    const std::string& first = holders.try_emplace(address, holder).first->second;
    check(first == holder, "{} is held by both {} and {}", address, first, holder);
  };
  std::map<PortKey, std::string> ports;  // The services of one name share their addresses and ports.
  for (const auto& [id, service] : state.all<Service>()) {
    for (const VirtualIp& vip : service->virtual_ips) hold(vip.address.address, service->spec.name);
    for (const PortConfig& port : service->ports)
      check(port.mode == PublishMode::host || is_deleted(*service) ||
                ports.try_emplace(key_of(port), service->spec.name).first->second == service->spec.name,
            "port {} is published twice", port.published);
  }
  for (const auto& [id, task] : state.all<Task>()) {
    if (is_terminal(task->status.state)) continue;
    for (const Interface& interface : task->interfaces) hold(interface.address.address, to_string(id));
  }
  for (const auto& [id, forward] : state.all<AddressForward>()) hold(forward->address, to_string(forward->task));
  for (const auto& [machine, container] : running_containers(*cluster_)) {
    // A recovery may have forgotten the container, and brought back an earlier holder of its address.
    if (!cluster_->is_in_epoch(*machine) || !tasks_.contains(container->task())) continue;
    for (const auto& [network, address] : container->addresses) hold(address, to_string(container->task()));
  }
}

std::string find_unconverged(const Cluster& cluster) {
  const Snapshot& state = cluster.state;
  for (const auto& [id, service] : state.all<Service>()) {
    if (is_replaced(*service)) return fmt::format("{} has not gone", shown_name(*service));
    if (auto problem = find_service_problem(cluster, state, *service); !problem.empty()) return problem;
  }
  return "";
}

std::string find_leftover(const Cluster& cluster) {
  const Snapshot& state = cluster.state;
  if (!state.all<Task>().empty()) return fmt::format("task {} is still stored", state.all<Task>().begin()->first);
  if (!state.all<TaskTemplate>().empty() || !state.all<AddressForward>().empty())
    return "a task template or an address forward is still stored";
  for (const Machine& machine : cluster.machines) {
    const Topology& topology = *machine.kernel.topology;
    const std::pair<const char*, std::size_t> counts[] = {{"containers", machine.engine.containers.size()},
                                                          {"engine networks", machine.engine.networks.size()},
                                                          {"links", machine.kernel.links.size()},
                                                          {"endpoints", topology.endpoints.size()},
                                                          {"load balancers", topology.load_balancers.size()},
                                                          {"secret directories", machine.secret_dirs().size()}};
    for (const auto& [what, count] : counts) {
      if (count > 0) return fmt::format("{} still has {} {}", machine.host.name, count, what);
    }
  }
  return "";
}

}  // namespace shoal::simulation
