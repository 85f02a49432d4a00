#include "agent/next_step.hpp"

#include "model/health.hpp"

namespace shoal::agent {
namespace {

using engine::Health;
using engine::Phase;

Decision after_exit(const Situation& situation) {
  const engine::Container& container = *situation.container;
  if (situation.was_unhealthy) {
    const std::string& output = situation.check_output;
    return {Step::release, TaskState::failed,
            fmt::format("task: non-zero exit ({}): unhealthy container: {}", container.exit_code,
                        output.empty() ? "its health check printed nothing" : output)};
  }
  // A server that exits cleanly on SIGTERM has not done its work, and `on-failure` must bring it back after a reboot.
  if (container.exit_code == 0 && situation.was_interrupted)
    return {Step::release, TaskState::failed, "it was stopped along with its node's Docker engine"};
  if (container.exit_code == 0) return {Step::release, TaskState::complete};
  return {Step::release, TaskState::failed,
          fmt::format("task: non-zero exit ({}){}", container.exit_code,
                      container.out_of_memory ? ": out of memory; raise its memory limit" : "")};
}

Decision while_running(const Situation& situation) {
  const Health health = situation.container->health;
  if (situation.was_unhealthy || health == Health::unhealthy)
    return {Step::stop, situation.reached, std::string{unhealthy_error}};
  if (situation.has_lost_links) return {Step::relink};
  return {Step::wait, health == Health::starting ? TaskState::starting : TaskState::running};
}

Decision while_wanted(const Situation& situation) {
  if (!situation.container) {
    if (situation.reached < TaskState::starting) return {Step::create, TaskState::preparing};
    return {Step::release, TaskState::failed, "its container was removed from the engine"};
  }
  if (situation.container->phase == Phase::running) return while_running(situation);
  if (situation.container->phase == Phase::exited) return after_exit(situation);
  if (situation.lacks_networks) return {Step::connect};
  if (situation.desired == TaskState::ready) return {Step::wait, TaskState::ready};
  return {Step::start, TaskState::starting};
}

}  // namespace

Decision next_step(const Situation& situation) {
  if (situation.desired && is_wanted(*situation.desired) && !is_terminal(situation.reached)) {
    return while_wanted(situation);
  }
  if (situation.container && situation.container->phase == Phase::running) return {Step::stop};
  if (!situation.desired) return {situation.container ? Step::remove : Step::forget};
  if (is_terminal(situation.reached)) return {Step::release};
  // The engine may still be working on a start that an earlier daemon asked for. A removal waits for that.
  if (situation.container && situation.container->phase == Phase::created) return {Step::remove};
  return {Step::release, TaskState::shutdown};
}

}  // namespace shoal::agent
