#include "app/node/cluster_gateway.hpp"

#include "ha/backup.hpp"
#include "manager/admission.hpp"
#include "manager/live_context.hpp"
#include "plan/orchestrator/rebalance.hpp"
#include "plan/scheduler/preview_drain.hpp"
#include "plan/stacks/deploy.hpp"
#include "plan/stacks/rollout.hpp"

namespace shoal::app {

Async<Result<>> ClusterGateway::catch_up() {
  const auto found = controller_.manager_node();
  if (!found) co_return {};
  auto caught_up = co_await (*found)->catch_up();
  co_return caught_up;
}

Result<const Snapshot*> ClusterGateway::snapshot() const {
  const auto found = controller_.manager_node();
  if (!found) return propagate(found);
  return (*found)->snapshot();
}

Result<std::string> ClusterGateway::backup() const {
  const auto state = snapshot();
  if (!state) return propagate(state);
  return ha::write_backup(**state);
}

Async<Result<CommandResult>> ClusterGateway::submit(Submission submission) {
  if (std::holds_alternative<UpdateCluster>(submission.command))
    return controller_.update_cluster(std::move(submission));
  return submit_to_manager(std::move(submission));
}

Async<Result<CommandResult>> ClusterGateway::submit_to_manager(Submission submission) {
  const auto found = controller_.manager_node();
  if (!found) co_return propagate(found);
  auto result = co_await (*found)->submit(std::move(submission));
  co_return result;
}

Async<Result<io::StreamPtr>> ClusterGateway::open_logs(TaskId task, std::string query) {
  const auto found = controller_.manager_node();
  if (!found) co_return propagate(found);
  auto stream = co_await (*found)->open_logs(std::move(task), std::move(query));
  co_return stream;
}

Result<std::string> ClusterGateway::certify(Grant& grant, std::string_view public_key) const {
  const auto state = snapshot();
  if (!state) return propagate(state);
  return manager::certify_grant((*state)->cluster(), grant, public_key);
}

std::vector<DrainedTask> ClusterGateway::preview_drain(const Snapshot& snapshot, const Node& node) const {
  return plan::preview_drain(snapshot, node);
}

Result<StackPlan> ClusterGateway::preview_stack(const Snapshot& snapshot, const Submission& submission) const {
  return plan::preview_stack_command(snapshot, submission, manager::live_context(snapshot));
}

RebalancePreview ClusterGateway::preview_rebalance(const Snapshot& snapshot, const Service& service) const {
  return plan::preview_rebalance(snapshot, service);
}

Rollout ClusterGateway::rollout_of(const Snapshot& snapshot, const Service& service) const {
  return plan::rollout_of(snapshot, service, manager::live_context(snapshot).now);
}

Async<Result<io::StreamPtr>> ClusterGateway::connect_node(NodeId node) {
  const auto found = controller_.manager_node();
  if (!found) co_return propagate(found);
  auto stream = co_await (*found)->connect_node(std::move(node));
  co_return stream;
}

}  // namespace shoal::app
