#include "plan/controllers/predicates.hpp"

#include <algorithm>

namespace shoal::plan {

bool is_live_in_state(const Change<Task>& change, TaskState state) {
  return change.after && is_live(*change.after) && change.after->status.state == state;
}

bool frees_resources(const Change<Task>& change) {
  if (!change.before || !change.after) return true;
  return is_wanted(change.before->desired) != is_wanted(change.after->desired) ||
         change.before->is_abandoned != change.after->is_abandoned ||
         is_terminal(change.before->status.state) != is_terminal(change.after->status.state);
}

bool affects_placement(const Change<Node>& change) {
  if (!change.before || !change.after) return true;
  const Node& before = *change.before;
  const Node& after = *change.after;
  return before.spec != after.spec || before.description != after.description ||
         before.status.state != after.status.state || before.status.address != after.status.address ||
         before.resync_since != after.resync_since || before.strays != after.strays || before.fenced != after.fenced ||
         before.volumes != after.volumes || before.devices != after.devices ||
         before.network_info != after.network_info || before.release != after.release ||
         before.manager_address.has_value() != after.manager_address.has_value();
}

bool wakes_waiting_work(const Diff& diff) {
  return !diff.of<Service>().empty() || !diff.of<AddressForward>().empty() || !diff.of<VolumeAffinity>().empty() ||
         !diff.of<VolumeMove>().empty() || !diff.of<Lease>().empty() ||
         std::ranges::any_of(diff.of<Task>(), frees_resources) ||
         std::ranges::any_of(diff.of<Node>(), affects_placement);
}

}  // namespace shoal::plan
