#include "app/node/local_node_service.hpp"

#include "app/host/docker_socket.hpp"
#include "app/host/host_doctor.hpp"
#include "app/node/damaged_files.hpp"
#include "app/node/disk_finding.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/doctor/clock_findings.hpp"

namespace shoal::app {
namespace {

std::optional<Finding> examine_endpoint() {
  const auto kept = check_docker_socket_is_kept();
  return kept ? std::nullopt : std::optional{to_finding("endpoint", kept.error().message, "")};
}

// Leaves out what has been found already, such as an engine that cannot be reached.
void add_host_diagnosis(Diagnosis& diagnosis, Diagnosis of_host) {
  diagnosis.host_checks = std::move(of_host.host_checks);
  for (Finding& finding : of_host.findings) {
    if (std::ranges::count(diagnosis.findings, finding.cause, &Finding::cause) == 0)
      diagnosis.findings.push_back(std::move(finding));
  }
}

}  // namespace

LocalStatus LocalNodeService::status() const {
  if (const ClusterMember* member = controller_.member()) return member->status();
  if (!controller_.identity_error().empty()) return {.state = LocalState::error, .error = controller_.identity_error()};
  return {.state = controller_.is_locked() ? LocalState::locked : LocalState::inactive};
}

Ptr<Topology> LocalNodeService::topology() const {
  const bool is_member =
      controller_.member() != nullptr || controller_.is_locked() || !controller_.identity_error().empty();
  return is_member ? data_plane_.topology() : nullptr;
}

Async<Result<io::StreamPtr>> LocalNodeService::read_cluster() {
  if (controller_.member() == nullptr)
    co_return fail(ErrorKind::unavailable, "it is in no cluster, or is locked; see `docker info`");
  auto stream = co_await controller_.member()->read_cluster();
  co_return stream;
}

void LocalNodeService::record(AuditEntry entry) {
  if (ClusterMember* member = controller_.member()) member->audit_queue().add(std::move(entry));
}

Async<> LocalNodeService::until_recorded() {
  if (ClusterMember* member = controller_.member()) co_await member->audit_queue().until_stored();
}

// A manager asks the leader for the whole cluster's diagnosis. Any other node examines only itself, and so does a
// manager whose request fails.
Async<Diagnosis> LocalNodeService::diagnose() {
  const auto& description = agent_.outbox().report().description;
  const std::string hostname = description ? description->hostname : "this node";
  Result<Diagnosis> whole;
  if (const auto own = controller_.manager_node()) {
    whole = co_await (*own)->diagnose();
    if (whole) {
      if (auto full = examine_disk(dir_.path())) whole->findings.emplace_back(std::move(*full)).node = hostname;
      if (auto lost = examine_endpoint()) whole->findings.emplace_back(std::move(*lost)).node = hostname;
      co_return std::move(*whole);
    }
  }
  Diagnosis diagnosis = co_await agent_.examine();
  for (FastPathReport& report : diagnosis.fast_paths) report.node = hostname;
  // First, since it also explains why the engine does not answer.
  if (auto lost = examine_endpoint()) diagnosis.findings.insert(diagnosis.findings.begin(), std::move(*lost));
  if (status().state == LocalState::inactive && !dir_.is_leaving()) {
    Diagnosis of_host = co_await examine_host(engine_, data_plane_);
    add_host_diagnosis(diagnosis, std::move(of_host));
  }
  if (!whole) {
    const std::string_view refusal = plan::without_rpc_prefix(whole.error().message);
    diagnosis.findings.push_back(to_finding("manager", refusal, "see `docker info` on each manager"));
  }
  if (controller_.is_locked())
    diagnosis.findings.push_back({{}, "node", "its manager is locked", "run `docker swarm unlock`"});
  if (auto kept = examine_damaged_dir(dir_.path())) diagnosis.findings.push_back(std::move(*kept));
  if (!controller_.identity_error().empty())
    diagnosis.findings.push_back(to_finding("node", controller_.identity_error(), ""));
  const ClusterMember* member = controller_.member();
  if (const std::string problem = member != nullptr ? member->connection_problem() : ""; !problem.empty()) {
    diagnosis.findings.push_back(
        to_finding("node", problem, "check that the manager runs, and that its port is open to this node"));
  }
  if (const auto skew = member != nullptr ? member->clock_skew() : std::nullopt) {
    if (auto wrong = plan::examine_own_clock(*skew)) diagnosis.findings.push_back(std::move(*wrong));
  }
  diagnosis.nodes = {hostname};
  for (Finding& finding : diagnosis.findings) finding.node = diagnosis.nodes.front();
  for (PathReport& path : diagnosis.paths) path.from = diagnosis.nodes.front();
  co_return diagnosis;
}

}  // namespace shoal::app
