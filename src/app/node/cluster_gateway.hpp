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
  Async<Result<CommandResult>> submit(Submission submission) override;
  Result<std::string> certify(Grant& grant, std::string_view public_key) const override;
  std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node) const override;
  Result<StackPlan> preview_stack(const Snapshot& snapshot, const Submission& submission) const override;
  RebalancePreview preview_rebalance(const Snapshot& snapshot, const Service& service) const override;
  Rollout rollout_of(const Snapshot& snapshot, const Service& service) const override;
  Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) override;
  Async<Result<io::StreamPtr>> connect_node(NodeId node) override;
  void set_hooks(api::ClusterHooks hooks) override { controller_.set_hooks(std::move(hooks)); }

 private:
  Async<Result<CommandResult>> submit_to_manager(Submission submission);

  NodeController& controller_;
};

}  // namespace shoal::app
