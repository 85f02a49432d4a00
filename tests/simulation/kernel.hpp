// What a simulated machine keeps of its network while no daemon runs, and the data plane over that.
#pragma once

#include "network/data_plane.hpp"
#include "simulation/network.hpp"

namespace shoal::simulation {

struct Kernel {
  Host& host;
  Ptr<Topology> topology;  // Survives a reboot, as the saved one does.
  std::set<Ipv4> links;
  bool has_plugin = false;
  bool refuses_changes = false;

  // Empty until the machine has joined.
  NodeId node() const { return topology ? topology->settings.self : NodeId{}; }
  // What the engine's plugin does for a container that starts, or is connected while it runs.
  [[nodiscard]] Result<> attach(Ipv4 address);
  std::set<Ipv4> unlinked() const;
  bool takes_traffic_from(const Kernel& other) const;
  bool answers_probes() const;
  // The tasks of the service that this kernel would balance over.
  std::set<TaskId> backends(const ServiceId& service) const;
};

class DataPlane final : public network::DataPlane {
 public:
  DataPlane(Kernel& kernel, std::vector<const Kernel*> all, std::function<void()> on_apply);
  ~DataPlane() override { kernel_.has_plugin = false; }

  Async<Result<>> apply(Ptr<Topology> topology) override;
  Async<Result<>> clear() override { return apply(nullptr); }
  Ptr<Topology> topology() const override { return kernel_.topology; }
  std::vector<std::string> problems() const override { return {}; }
  const std::set<Ipv4>& unlinked() const override { return unlinked_ = kernel_.unlinked(); }
  Async<Diagnosis> inspect() override { co_return Diagnosis{}; }
  Async<NetworkInfo> survey() override { co_return NetworkInfo{}; }
  Instant moved_at() const override { return {}; }
  Result<> check_usable(const Interface& /*interface*/) const override { return {}; }
  Async<Probe> probe(Probe wanted, Duration timeout) override;
  Async<bool> has_connections(Endpoint endpoint) override;
  Json backing_network(const Network& /*network*/) const override { return Json::Object{}; }
  Json endpoint_settings(const Interface& interface) const override;
  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override { return own; }

 private:
  Kernel& kernel_;
  std::vector<const Kernel*> all_;
  std::function<void()> on_apply_;
  mutable std::set<Ipv4> unlinked_;
};

}  // namespace shoal::simulation
