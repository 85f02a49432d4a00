#include "plan/homes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/labels.hpp"
#include "plan/holdings.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t most_vacant_homes = 10'000;

std::vector<std::string> lasting_volumes(const Task& task, const Blueprint& blueprint) {
  if (task.slot == 0 || task.job_iteration) return {};
  std::set<std::string> names;
  for (const Mount& mount : blueprint.spec.container.mounts) {
    if (is_lasting_volume(mount)) names.insert(mount.source);
  }
  return {names.begin(), names.end()};
}

HomeId home_id(const Task& task, const Blueprint& blueprint) {
  return {fmt::format("{}.{}", blueprint.service_name, task.slot)};
}

std::string describe(const Node& home, Obstacle obstacle) {
  if (home.status.state == NodeState::down) return "is down";
  if (home.status.state != NodeState::ready) return "is not ready";
  if (home.spec.availability == Availability::drain) return "is drained";
  if (home.spec.availability == Availability::pause) return "is paused";
  return obstacle == Obstacle::plugin ? "lacks a plugin that it needs" : "has no room for it";
}

// Whether the wait will end by itself: the node turns out to be up or down, or a task there stops.
bool is_passing(const Snapshot& snapshot, const Node& home, Obstacle obstacle) {
  return home.status.state == NodeState::unknown ||
         (obstacle == Obstacle::resources && !snapshot.load_on(home.id).stopping.empty());
}

}  // namespace

bool leaves_data(const Snapshot& snapshot, const Task& task) {
  const bool has_run = task.running_since || task.status.state == TaskState::complete ||
                       (task.status.container && task.status.container->pid != 0);
  return has_run && !lasting_volumes(task, snapshot.blueprint_of(task)).empty();
}

void note_home(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  Home home{home_id(task, blueprint), task.node, lasting_volumes(task, blueprint), context.now, task.born};
  const Home* known = snapshot.find(home.id);
  const bool is_known =
      known != nullptr && (known->born > home.born || (known->node == home.node && known->volumes == home.volumes));
  if (!is_known && snapshot.find(task.node) != nullptr) batch.put(std::move(home));
}

const Node* home_of(const Snapshot& snapshot, const Task& task) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const std::vector<std::string> volumes = lasting_volumes(task, blueprint);
  const Home* home = volumes.empty() ? nullptr : snapshot.find(home_id(task, blueprint));
  if (home == nullptr || std::ranges::find_first_of(volumes, home->volumes) == volumes.end()) return nullptr;
  const Node* node = snapshot.find(home->node);
  const NodeSelector selector{blueprint.spec.placement};
  return node != nullptr && selector.meets_constraints(*node) && selector.supports_platform(*node) ? node : nullptr;
}

std::optional<HomeWait> wait_for_home(const Snapshot& snapshot, const Task& task, const Node& home, Obstacle obstacle,
                                      const Context& context) {
  const std::string cause = fmt::format("its data (volume {}) is on node {}, which {}",
                                        join(lasting_volumes(task, snapshot.blueprint_of(task)), ", "),
                                        home.description.hostname, describe(home, obstacle));
  const auto delay = failover_delay(snapshot.find(task.service)->spec.labels);
  constexpr std::string_view remedy =
      "; to start it elsewhere, on what may be an empty volume, set the label shoal.failover=0s";
  if (!delay) return HomeWait{fmt::format("{}, and it has shoal.failover=never{}", cause, remedy)};
  if (*delay == 0s || home.spec.availability == Availability::drain) return std::nullopt;
  if (is_passing(snapshot, home, obstacle)) return HomeWait{fmt::format("{}{}", cause, remedy)};

  std::string reason = fmt::format(
      "{}, so it waits {} before it starts elsewhere, on what may be an empty volume; set the label shoal.failover to "
      "change that",
      cause, format_duration(*delay));
  // The wait begins when it is announced, whatever the task has waited for before.
  const Timestamp since =
      task.status.error == reason ? std::max(task.meta.updated_at, context.awake_since) : context.now;
  if (context.now >= since + *delay) return std::nullopt;
  return HomeWait{std::move(reason), since + *delay};
}

void forget_oldest_homes(Batch& batch, const Snapshot& snapshot) {
  if (snapshot.all<Home>().size() <= most_vacant_homes) return;
  std::set<std::string_view> services;
  for (const auto& [id, service] : snapshot.all<Service>()) services.insert(service->spec.name);
  std::vector<const Home*> vacant;
  for (const auto& [id, home] : snapshot.all<Home>()) {
    if (!services.contains(id.text.view().substr(0, id.text.view().rfind('.')))) vacant.push_back(home.get());
  }
  std::ranges::sort(vacant, std::greater{}, &Home::since);
  for (std::size_t i = most_vacant_homes; i < vacant.size(); ++i) batch.erase(vacant[i]->id);
}

}  // namespace shoal::plan
