#include "model/lookup.hpp"
#include "plan/commands.hpp"
#include "plan/data_locator.hpp"
#include "plan/roster.hpp"

namespace shoal::plan {
namespace {

// A slot that found its volume by name has no home yet, and gets one that says only that it was released.
Home released_home(const Service& service, const Task& task, const DataLocation& location, Timestamp now) {
  Home home = location.home;
  if (home.id.empty()) {
    home = {.id = home_id(service.spec.name, task.slot), .since = now};
    if (!location.nodes.empty()) home.node = location.nodes.front()->id;
  }
  if (home.hostname.empty()) {
    home.volumes = home.volume_names = location.sources;
    home.hostname = location.hostnames.front();
  }
  if (task.job_iteration) home.born = task.born;
  home.is_released = true;
  return home;
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const ReleaseVolumes& command, const Context& context) {
  const auto found = look_up_service(snapshot, command.service);
  if (!found) return pass_on(found);
  const Service& service = **found;
  Edit edit{.receipt = {.id = to_string(service.id)}};
  std::map<BlueprintId, DataLocator> locators;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (!is_live(*task) || !finds_no_node(*task) || !task->node.empty()) continue;
    if (command.slot && task->slot != *command.slot) continue;
    DataLocator& locator = locators.try_emplace(task->blueprint, snapshot, snapshot.blueprint_of(*task)).first->second;
    const auto location = locator.locate(*task);
    if (location && !location->is_released) edit.batch.put(released_home(service, *task, *location, context.now));
  }
  if (!edit.batch.empty()) return edit;
  const std::string subject = command.slot ? to_string(home_id(service.spec.name, *command.slot)) + " is not"
                                           : "no slot of " + service.spec.name + " is";
  return fail(ErrorKind::conflict, "{} waiting for its data; see `docker service ps {}`", subject, service.spec.name);
}

}  // namespace shoal::plan
