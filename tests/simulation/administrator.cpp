#include "simulation/administrator.hpp"

#include "model/state/store_format.hpp"
#include "simulation/faults.hpp"

namespace shoal::simulation {
namespace {

constexpr std::size_t wanted_managers = 3;
constexpr Duration membership_timeout = 3min;

std::string find_not_shut_out(const Machine& machine) {
  const LocalStatus status = machine.status();
  if (status.state == LocalState::error && !status.is_manager && machine.engine.containers.empty()) return "";
  return fmt::format("{} was left out of the recovery, but still manages or has containers", machine.host.name);
}

}  // namespace

Async<> Administrator::form_cluster(std::size_t managers) {
  for (Machine& machine : cluster_.machines) machine.boot();
  co_await io::sleep_for(100ms);
  const InitRequest request;
  auto founded = co_await cluster_.first().init(request);
  must(std::move(founded));
  std::size_t count = 0;
  for (Machine& machine : cluster_.machines) {
    const NodeRole role = ++count <= managers ? NodeRole::manager : NodeRole::worker;
    if (count > 1) co_await join(machine, role);
  }
  co_await until_nodes_are_well();
}

// A cluster whose store has a format that the old release cannot read refuses that release as a manager.
Async<> Administrator::upgrade_if_store_is_newer(Machine& machine) const {
  if (!machine.host.runs_old_release || !needs_store_format_5(cluster_.state)) co_return;
  co_await suffer(machine, Fault::daemon_upgraded, 100ms);
  co_await io::sleep_for(1s);
}

Async<> Administrator::join(Machine& machine, NodeRole role) {
  if (role == NodeRole::manager) co_await upgrade_if_store_is_newer(machine);
  log::info("administrator: {} joins as a {}", machine.host.name, role);
  const std::vector<Machine*> managers = cluster_.running_managers();
  JoinRequest request;
  request.remote_addresses.push_back(to_string(any_of(managers)->host.address));
  const auto& tokens = cluster_.state.cluster().tokens;
  request.token = role == NodeRole::manager ? tokens.manager : tokens.worker;
  const auto joined = co_await machine.join(request);
  must(joined);
}

std::vector<Machine*> Administrator::machines_in_role(NodeRole role) const {
  std::vector<Machine*> found;
  for (Machine& machine : cluster_.machines) {
    const Node* node = cluster_.node_of(machine);
    if (node != nullptr && node->spec.role == role) found.push_back(&machine);
  }
  return found;
}

Async<Result<CommandResult>> Administrator::set_role(Machine& machine, NodeRole role) {
  log::info("administrator: {} is to be a {}", machine.host.name, role);
  const Node& node = *cluster_.node_of(machine);
  UpdateNode update{to_string(node.id), node.meta.version, node.spec};
  update.spec.role = role;
  const Command command = update;
  auto changed = co_await cluster_.submit(command);
  log::info("administrator: {}", changed ? "done" : changed.error().message);
  co_return changed;
}

Async<> Administrator::change_a_role() {
  const std::vector<Machine*> managers = machines_in_role(NodeRole::manager);
  const std::vector<Machine*> workers = machines_in_role(NodeRole::worker);
  if (!workers.empty() && (managers.size() < wanted_managers || one_in(4))) {
    co_await set_role(*any_of(workers), NodeRole::manager);
  } else {
    Machine* demoted = one_in(2) && cluster_.leader() != nullptr ? cluster_.leader() : any_of(managers);
    co_await set_role(*demoted, NodeRole::worker);
  }
}

// A role change that got no answer may still take effect, so the managers are counted again after every wait.
Async<> Administrator::restore_three_managers() {
  const Instant deadline = true_time() + membership_timeout;
  while (true) {
    co_await until_nodes_are_well();
    const std::size_t count = machines_in_role(NodeRole::manager).size();
    if (count == wanted_managers) co_return;
    const bool promotes = count < wanted_managers;
    const std::vector<Machine*> candidates = machines_in_role(promotes ? NodeRole::worker : NodeRole::manager);
    const NodeRole role = promotes ? NodeRole::manager : NodeRole::worker;
    Machine& candidate = *any_of(candidates);
    const auto changed = co_await set_role(candidate, role);
    if (changed) continue;
    check(true_time() < deadline, "a role cannot be changed: {}", changed.error().message);
    if (promotes) co_await upgrade_if_store_is_newer(candidate);
    co_await io::sleep_for(1s);
  }
}

Async<> Administrator::until_nodes_are_well() {
  return eventually(membership_timeout, std::bind_front(&Administrator::find_unwell_node, this));
}

std::string Administrator::find_unwell_node() const {
  for (const Machine& machine : cluster_.machines) {
    const Node* node = cluster_.node_of(machine);
    const LocalStatus status = machine.status();
    if (!status.error.empty()) return fmt::format("{} says: {}", machine.host.name, status.error);
    if (node == nullptr || node->status.state != NodeState::ready || !cluster_.is_in_epoch(machine))
      return fmt::format("{} is not ready", machine.host.name);
    const bool manages = is_manager(*node);
    if (status.is_manager != manages || node->is_reachable != manages || node->manager_address.has_value() != manages)
      return fmt::format("{} is not a working {}", machine.host.name, node->spec.role);
  }
  return cluster_.leader() != nullptr ? "" : "no manager leads";
}

Async<> Administrator::rejoin_lost_machines() {
  for (Machine& machine : cluster_.machines) {
    const Node* node = cluster_.node_of(machine);
    if (node != nullptr && !node->keys.empty()) continue;
    if (!machine.host.is_on) machine.boot();
    co_await io::sleep_for(1s);
    if (machine.status().state != LocalState::inactive) {
      auto shut_out = eventually(membership_timeout, std::bind_front(find_not_shut_out, std::cref(machine)));
      co_await shut_out;
      const auto left = co_await machine.leave();
      must(left);
    }
    const NodeRole role = one_of({NodeRole::manager, NodeRole::worker});
    co_await join(machine, role);
  }
  co_await io::sleep_for(1s);
  std::set<NodeId> lost;
  for (const auto& [id, node] : cluster_.state.all<Node>()) lost.insert(id);
  for (const Machine& machine : cluster_.machines) lost.erase(machine.status().node);
  for (const NodeId& id : lost) {
    const Command removal = RemoveNode{to_string(id), true};
    auto removed = co_await cluster_.submit(removal);
    must(std::move(removed));
  }
}

}  // namespace shoal::simulation
