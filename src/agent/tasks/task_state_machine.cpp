#include "agent/tasks/task_state_machine.hpp"

#include <algorithm>

#include "model/objects/health.hpp"

namespace shoal::agent {
namespace {

using engine::Health;
using engine::Phase;

Decision after_exit(const ObservedState& observed) {
  const engine::Container& container = *observed.container;
  if (observed.was_unhealthy) {
    const std::string& output = observed.check_output;
    return {Step::release, TaskState::failed,
            fmt::format("task: non-zero exit ({}): unhealthy container: {}", container.exit_code,
                        output.empty() ? "its health check printed nothing" : output)};
  }
  if (observed.was_restarted) return {Step::release, TaskState::failed, "it was stopped by `docker restart`"};
  // A server that exits cleanly on SIGTERM has not done its work, and `on-failure` must bring it back after a reboot.
  if (container.exit_code == 0 && observed.was_interrupted)
    return {Step::release, TaskState::failed, "it was stopped along with its node's Docker engine"};
  if (container.exit_code == 0) return {Step::release, TaskState::complete};
  return {Step::release, TaskState::failed,
          fmt::format("task: non-zero exit ({}){}", container.exit_code,
                      container.out_of_memory ? ": out of memory; raise its memory limit" : "")};
}

Decision while_running(const ObservedState& observed) {
  const Health health = observed.container->health;
  if (observed.was_unhealthy || health == Health::unhealthy)
    return {Step::stop, observed.reached, std::string{unhealthy_error}};
  if (observed.has_lost_links) return {Step::relink};
  return {Step::wait, health == Health::starting ? TaskState::starting : TaskState::running};
}

Decision without_container(const ObservedState& observed) {
  if (observed.reached >= TaskState::starting)
    return {Step::release, TaskState::failed, "its container was removed from the engine"};
  // The engine mounts a volume when it creates a container, to copy the image's files into it. Block storage refuses
  // that while another node has it mounted, or takes it away from that node.
  if (observed.takes_over_volume && observed.desired == TaskState::ready)
    return observed.reached < TaskState::ready ? Decision{Step::pull, TaskState::preparing} : Decision{Step::wait};
  return {Step::create, TaskState::preparing};
}

Decision while_wanted(const ObservedState& observed) {
  if (!observed.container) return without_container(observed);
  if (observed.container->phase == Phase::running) return while_running(observed);
  if (observed.container->phase == Phase::exited) return after_exit(observed);
  if (observed.lacks_networks) return {Step::connect};
  if (observed.desired == TaskState::ready) return {Step::wait, TaskState::ready};
  return {Step::start, TaskState::starting};
}

}  // namespace

Decision next_step(const ObservedState& observed) {
  if (observed.desired && is_wanted(*observed.desired) && !is_terminal(observed.reached)) {
    return while_wanted(observed);
  }
  if (observed.container && observed.container->phase == Phase::running) return {Step::stop};
  if (!observed.desired) return {observed.container ? Step::remove : Step::forget};
  if (is_terminal(observed.reached)) return {Step::release};
  // The engine may still be working on a start that an earlier daemon asked for. A removal waits for that.
  if (observed.container && observed.container->phase == Phase::created) return {Step::remove};
  return {Step::release, TaskState::shutdown};
}

bool merge_stored_status(TaskStatus& own, const TaskStatus& stored, TaskState stored_before) {
  if (stored.state > own.state) own = stored;
  if (stored.state == own.state) return false;
  // Only a manager may call a task orphaned, so the container must show its state again. The task may have run.
  if (own.state == TaskState::orphaned) {
    own = stored;
    own.state = std::max(stored.state, TaskState::starting);
    return own.state != stored.state;
  }
  // A recovered manager may also assign a task that has run here already, and has ignored its status until then.
  return stored.state < stored_before || stored.state == TaskState::assigned;
}

}  // namespace shoal::agent
