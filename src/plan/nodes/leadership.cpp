#include "plan/nodes/leadership.hpp"

#include <algorithm>

#include "plan/decision.hpp"
#include "plan/nodes/node_reports.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_observed_addresses = 4;
constexpr std::size_t max_strays = 4096;
// A certificate's time is in whole seconds, and the stored clock offset may be wrong by another.
constexpr Duration issue_time_tolerance = 2s;
// A silent node is stored as down within 5 minutes or a few heartbeats. These leave room for restarts of the manager.
constexpr Duration max_time_until_down = 1h;
constexpr int max_heartbeats_until_down = 10;

Node evict_manager(Node manager, const Context& context) {
  Node node = as_worker(std::move(manager));
  node.keys.clear();
  node.fenced = true;
  node.status.state = NodeState::down;
  node.status.message = "it was a manager before the cluster was recovered; remove it with `docker node rm`";
  node.state_since = context.now;
  return node;
}

// When a certificate that the worker's record lacks can have been issued, at the earliest.
Timestamp earliest_lost_renewal(const Node& worker, const Cluster& cluster) {
  if (worker.status.state == NodeState::ready) return worker.meta.updated_at - issue_time_tolerance;
  // A manager that ran on an older copy of its data may have written this record without hearing from the node. Cluster
  // time stood still while that copy was not in use, so the copy dates from shortly before the node's last change of
  // state. A connected node also renews any certificate that is halfway through its life.
  const Duration unheard = max_time_until_down + max_heartbeats_until_down * cluster.spec.dispatcher.heartbeat_period;
  Timestamp earliest =
      std::max(worker.state_since - unheard, worker.meta.updated_at - cluster.spec.ca.node_cert_expiry / 2);
  // Certificates carry wall time, which may have been set back meanwhile.
  for (const ClockOffset& step : cluster.clock_offsets) {
    if (step.since > earliest && step.since <= worker.state_since &&
        step.since + step.offset < to_wall_time(cluster.clock_offsets, earliest))
      earliest = step.since;
  }
  return earliest;
}

}  // namespace

ViewVersion view_version_of(const Snapshot& snapshot) {
  const Cluster& cluster = snapshot.cluster();
  return {cluster.id, cluster.epoch, snapshot.revision(), cluster.terms.empty() ? "" : cluster.terms.back().id};
}

Batch take_lead(const Snapshot& snapshot, const NodeId& leader, const Context& context) {
  Batch batch;
  for (const auto& [id, known] : snapshot.all<Node>()) {
    if (id != leader && !known->leads) continue;
    Node node = *known;
    node.leads = id == leader;
    if (node.leads) node.is_enrolled = node.is_reachable = true;
    batch.merge(record_node(snapshot, std::move(node), context));
  }
  return batch;
}

void note_observed_address(Node& manager, Ipv4 address) {
  if (!manager.manager_address || !is_routable(address) || manager.manager_address->host == to_string(address)) return;
  if (std::ranges::count(manager.network_info.addresses, address) +
          std::ranges::count(manager.observed_addresses, address) >
      0)
    return;
  manager.observed_addresses.insert(manager.observed_addresses.begin(), address);
  manager.observed_addresses.resize(std::min(manager.observed_addresses.size(), max_observed_addresses));
}

Node as_worker(Node node) {
  node.spec.role = NodeRole::worker;
  node.manager_address.reset();
  node.observed_addresses.clear();
  node.peer_certificate.clear();
  node.is_enrolled = node.is_reachable = node.leads = false;
  return node;
}

Batch begin_epoch(const Snapshot& snapshot, const NodeId& survivor, const Context& context) {
  Batch batch;
  Cluster cluster = snapshot.cluster();
  // A backup knows nothing of the recoveries since it was made, so only the clock can outrank those.
  cluster.epoch = std::max<std::uint64_t>(cluster.epoch + 1, context.wall_time().time_since_epoch() / 1ms);
  cluster.is_rolled_back = false;
  batch.put(std::move(cluster));
  for (const auto& [id, known] : snapshot.all<Node>()) {
    if (id == survivor) continue;
    if (known->manager_address) {
      put_edited(batch, evict_manager(*known, context), snapshot, context);
    } else if (!known->resync_since) {
      Node worker = *known;
      worker.resync_since = earliest_lost_renewal(worker, snapshot.cluster());
      batch.put(std::move(worker));
    }
  }
  for (const auto& [id, known] : snapshot.all<Task>()) {
    if (is_terminal(known->status.state)) continue;
    Task task = *known;
    // It may have run since, and written to its volumes.
    task.had_no_volume = false;
    // If it had not started, it may also have ended, and left its address to a stray. So it needs a new start.
    if (is_live(task) && task.status.state < TaskState::starting && !task.interfaces.empty())
      task.desired = TaskState::ready;
    if (task != *known) batch.put(std::move(task));
  }
  return batch;
}

// A node that is down is not waited for: the routers take none of its traffic until it has dropped what it should.
std::optional<std::string> why_report_is_awaited(const Snapshot& snapshot, std::string_view subject) {
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (!node->resync_since || node->fenced) continue;
    return fmt::format(
        "since the cluster was recovered, node {} has not reported {}; this goes on once it connects, is found down, "
        "or is removed",
        node->description.hostname, subject);
  }
  return std::nullopt;
}

std::optional<std::string> why_allocation_waits(const Snapshot& snapshot) {
  return why_report_is_awaited(snapshot, "the addresses that it holds");
}

void take_strays(Node& node, std::vector<Ipv4> reported) {
  reported.resize(std::min(reported.size(), max_strays));
  if (!std::exchange(node.resync_since, std::nullopt))
    std::erase_if(reported, [&](Ipv4 stray) { return std::ranges::count(node.strays, stray) == 0; });
  node.strays = std::move(reported);
}

}  // namespace shoal::plan
