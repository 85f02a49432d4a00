#include "app/node/cluster_gateway.hpp"

#include "ha/backup.hpp"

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

Async<Result<CommandResult>> ClusterGateway::submit(Command command) {
  if (std::holds_alternative<UpdateCluster>(command)) return controller_.update_cluster(std::move(command));
  return submit_to_manager(std::move(command));
}

Async<Result<CommandResult>> ClusterGateway::submit_to_manager(Command command) {
  const auto found = controller_.manager_node();
  if (!found) co_return propagate(found);
  auto result = co_await (*found)->submit(std::move(command));
  co_return result;
}

Async<Result<io::StreamPtr>> ClusterGateway::open_logs(TaskId task, std::string query) {
  const auto found = controller_.manager_node();
  if (!found) co_return propagate(found);
  auto stream = co_await (*found)->open_logs(std::move(task), std::move(query));
  co_return stream;
}

}  // namespace shoal::app
