// What the API can ask of this node in any role: its status, its topology, attachments, the audit queue and a
// diagnosis.
#pragma once

#include "app/node/node_controller.hpp"

namespace shoal::app {

class LocalNodeService final : public api::LocalNode {
 public:
  LocalNodeService(NodeController& controller, const DataDir& dir, network::DataPlane& data_plane, agent::Agent& agent,
                   engine::Client& engine)
      : controller_(controller), dir_(dir), data_plane_(data_plane), agent_(agent), engine_(engine) {}

  NodeId id() const override { return controller_.member() != nullptr ? controller_.member()->id() : NodeId{}; }
  LocalStatus status() const override;
  Ptr<Topology> topology() const override;
  Async<Result<LeasedAttachment>> lease_attachment(AttachRequest request) override {
    return agent_.attachments().admit(std::move(request));
  }
  Async<> until_attachments_reported() override { return agent_.attachments().until_current(); }
  std::map<std::string, std::vector<PortConfig>> exposed_ports() const override { return agent_.exposed_ports(); }
  Result<bool> note_restart(const std::string& container) override { return agent_.note_restart(container); }
  Async<Result<io::StreamPtr>> read_cluster() override;
  void record(AuditEntry entry) override;
  Async<> until_recorded() override;
  std::optional<ConntrackUsage> conntrack_usage() const override { return data_plane_.conntrack_usage(); }
  Async<Diagnosis> diagnose() override;

 private:
  NodeController& controller_;
  const DataDir& dir_;
  network::DataPlane& data_plane_;
  agent::Agent& agent_;
  engine::Client& engine_;
};

}  // namespace shoal::app
