#include "plan/homes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/storage.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t most_vacant_homes = 10'000;
constexpr std::size_t max_former_hosts = 16;

bool has_run(const Task& task) {
  return task.running_since || task.status.state == TaskState::complete ||
         (task.status.container && task.status.container->pid != 0);
}

// The hosts on which earlier tasks of the slot left local volumes, now that it runs at `next`.
std::vector<std::string> hosts_left(const Snapshot& snapshot, const Home& known, const Home& next, bool is_local) {
  if (std::ranges::find_first_of(next.volumes, known.volumes) == next.volumes.end()) return {};
  std::vector<std::string> hosts = known.former_hosts;
  const Node* node = snapshot.find(known.node);
  const std::string& hostname = node != nullptr ? node->description.hostname : known.hostname;
  if (is_local && !hostname.empty()) {
    std::erase(hosts, hostname);
    hosts.push_back(hostname);
  }
  std::erase(hosts, next.hostname);
  if (hosts.size() > max_former_hosts) hosts.erase(hosts.begin());
  return hosts;
}

}  // namespace

bool leaves_data(const Snapshot& snapshot, const Task& task) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const std::vector<Mount>& mounts = blueprint.spec.container.mounts;
  if (mounts.empty() || task.slot == 0 || task.job_iteration) return false;
  if (has_run(task))
    return std::ranges::any_of(mounts, is_lasting_volume) || std::ranges::any_of(mounts, is_lasting_bind);
  // A node that is cut off may have started the task without being able to say so.
  const Node* node = occupies_node(task) ? snapshot.find(task.node) : nullptr;
  return node != nullptr && node->status.state == NodeState::down && !local_volumes_on(*node, task, blueprint).empty();
}

Home home_from(const Snapshot& snapshot, const Task& task, Timestamp now) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const Node& node = *snapshot.find(task.node);
  return {.id = home_id(blueprint.service_name, task.slot),
          .node = task.node,
          .volumes = mount_sources(blueprint.spec.container, is_lasting_volume),
          .since = now,
          .born = task.born,
          .hostname = node.description.hostname,
          .volume_names = mount_sources_on(node, task, blueprint, is_lasting_volume),
          .bind_sources = mount_sources(blueprint.spec.container, is_lasting_bind)};
}

void note_home(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const Home* known = snapshot.find(home_id(blueprint.service_name, task.slot));
  if (known != nullptr && (known->born > task.born || (known->born == task.born && !known->hostname.empty()))) return;
  const Node* node = snapshot.find(task.node);
  if (node == nullptr) return;
  Home home = home_from(snapshot, task, context.now);
  if (known != nullptr) {
    home.former_hosts = hosts_left(snapshot, *known, home, !local_volumes_on(*node, task, blueprint).empty());
    if (known->node == home.node) home.since = known->since;
  }
  batch.put(std::move(home));
}

void detach_homes(Batch& batch, const Snapshot& snapshot, const Node& node) {
  for (const auto& [id, known] : snapshot.all<Home>()) {
    if (known->node != node.id) continue;
    Home home = *known;
    home.volume_names = volume_names_of(*known);
    home.hostname = node.description.hostname;
    std::erase_if(home.volume_names, [&node](const std::string& name) { return !is_local_on(node, name); });
    if (home.volume_names.empty() && home.bind_sources.empty()) {
      batch.erase(id);
    } else if (home != *known) {
      batch.put(std::move(home));
    }
  }
}

void forget_oldest_homes(Batch& batch, const Snapshot& snapshot) {
  if (snapshot.all<Home>().size() <= most_vacant_homes) return;
  std::set<std::string_view> services;
  for (const auto& [id, service] : snapshot.all<Service>()) services.insert(service->spec.name);
  std::vector<const Home*> vacant;
  for (const auto& [id, home] : snapshot.all<Home>()) {
    if (!services.contains(service_name_of(*home))) vacant.push_back(home.get());
  }
  std::ranges::sort(vacant, std::greater{}, &Home::since);
  for (std::size_t i = most_vacant_homes; i < vacant.size(); ++i) batch.erase(vacant[i]->id);
}

std::vector<std::string> describe_moves(const Diff& diff) {
  std::vector<std::string> lines;
  for (const auto& [before, after] : diff.of<Home>()) {
    if (!before || !after || before->node == after->node || after->former_hosts.empty()) continue;
    if (after->former_hosts == before->former_hosts) continue;
    lines.push_back(fmt::format("{} has moved to node {}, and its data in volume {} stays behind on node {}", after->id,
                                after->hostname, join(volume_names_of(*before), ", "), after->former_hosts.back()));
  }
  return lines;
}

}  // namespace shoal::plan
