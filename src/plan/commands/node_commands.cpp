#include "model/state/lookup.hpp"
#include "model/state/store_format.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/doctor/volume_findings.hpp"
#include "plan/nodes/relay_manager.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {

Result<Edit> run(const Snapshot& snapshot, const UpdateNode& command, const Context& context) {
  const auto found = look_up_node(snapshot, command.reference);
  if (!found) return propagate(found);
  Node node = **found;
  if (command.version != node.meta.version) return out_of_sequence();
  if (is_manager(node) && command.spec.role == NodeRole::worker) {
    const auto could_go_on = [&](const auto& entry) {
      return entry.first != node.id && is_manager(*entry.second) && entry.second->is_enrolled;
    };
    if (std::ranges::none_of(snapshot.all<Node>(), could_go_on))
      return refuse_for_now("attempting to demote the last manager of the swarm");
  }
  if (command.spec.role == NodeRole::manager && !node.manager_address) {
    auto able = check_takes_another_manager(snapshot);
    if (able) able = check_can_read_store(snapshot, node);
    if (!able) return refuse_for_now("{}", able.error().message);
    node.manager_address = command.manager_address;
    if (node.manager_address->host.empty()) node.manager_address->host = node.status.address;
  }
  node.spec = command.spec;
  return store_object(std::move(node), snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const RemoveNode& command, const Context& /*context*/) {
  const auto found = look_up_node(snapshot, command.reference);
  if (!found) return propagate(found);
  const Node& node = **found;
  if (is_manager(node) || node.manager_address) {
    return refuse_for_now(
        "node {} is a cluster manager and is a member of the raft cluster. It must be demoted to worker before removal",
        node.id);
  }
  if (node.status.state == NodeState::ready && !command.force) {
    return refuse_for_now("node {} is not down and can't be removed; run `docker swarm leave` on it, or use --force",
                          node.id);
  }
  if (const auto slots = slots_with_data_on(snapshot, node.id); !slots.empty() && !command.force) {
    return refuse_for_now(
        "node {} has the data of {}; bring it back, or run `shoal volume release {}` to start without that data. With "
        "--force the node is removed, and the data is still waited for",
        node.description.hostname, join(slots, ", "), slots.front());
  }
  Edit edit = erase_object(node.id);
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (lease->node == node.id) edit.batch.erase(id);
  }
  detach_affinities(edit.batch, snapshot, node);
  return edit;
}

}  // namespace shoal::plan
