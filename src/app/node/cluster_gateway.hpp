// The API's access to the cluster's state. A node gains and loses its ManagerNode as it joins, is promoted, is demoted
// and leaves, so every call looks the current one up.
#pragma once

#include "app/node/node_controller.hpp"

namespace shoal::app {

class ClusterGateway final : public api::ClusterApi {
 public:
  explicit ClusterGateway(NodeController& controller) : controller_(controller) {}

  Async<Result<>> catch_up() override;
  Result<const Snapshot*> snapshot() const override;
  Result<std::string> backup() const override;
  Async<Result<CommandResult>> submit(Command command) override;
  Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) override;
  void on_change(std::function<void(const Diff&)> listener) override { controller_.on_change(std::move(listener)); }

 private:
  Async<Result<CommandResult>> submit_to_manager(Command command);

  NodeController& controller_;
};

}  // namespace shoal::app
