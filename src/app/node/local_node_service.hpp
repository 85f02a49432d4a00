// What the API can ask of this node in any role: its status, its topology, attachments and a diagnosis.
#pragma once

#include "app/node/node_controller.hpp"

namespace shoal::app {

class LocalNodeService final : public api::LocalNode {
 public:
  LocalNodeService(const NodeController& controller, const DataDir& dir, network::DataPlane& data_plane,
                   agent::Agent& agent, engine::Client& engine)
      : controller_(controller), dir_(dir), data_plane_(data_plane), agent_(agent), engine_(engine) {}

  LocalStatus status() const override;
  Ptr<Topology> topology() const override;
  Async<Result<LeasedAttachment>> lease_attachment(AttachRequest request) override {
    return agent_.attachments().admit(std::move(request));
  }
  Async<> until_attachments_reported() override { return agent_.attachments().until_current(); }
  std::map<std::string, std::vector<PortConfig>> exposed_ports() const override { return agent_.exposed_ports(); }
  Result<bool> note_restart(const std::string& container) override { return agent_.note_restart(container); }
  Async<Diagnosis> diagnose() override;

 private:
  const NodeController& controller_;
  const DataDir& dir_;
  network::DataPlane& data_plane_;
  agent::Agent& agent_;
  engine::Client& engine_;
};

}  // namespace shoal::app
