#include "ha/manager_state.hpp"

namespace shoal::ha {

ManagerState::ManagerState(ManagerDependencies given, ManagerConfig saved)
    : dependencies(std::move(given)),
      config(std::move(saved)),
      keyring(config.keyring()),
      etcd_place(dependencies.state_dir.etcd_place(dependencies.self)),
      etcd(etcd_place.client()) {}

Result<const Snapshot*> ManagerState::snapshot() const {
  if (!config.is_replicated) return &leadership->snapshot();
  if (supervisor && supervisor->snapshot() != nullptr) return supervisor->snapshot();
  if (const auto quorum = check_quorum(); !quorum) return propagate(quorum);
  return no_leader();
}

Result<> ManagerState::check_quorum() const {
  if (!config.is_replicated) return {};
  if (supervisor) return supervisor->check_quorum();
  return fail(ErrorKind::unavailable, "This node is still becoming a manager. Wait a moment, or use another manager.");
}

Async<Result<>> ManagerState::read_through_quorum() {
  if (auto quorum = check_quorum(); !quorum || !config.is_replicated) co_return quorum;
  auto caught_up = co_await supervisor->catch_up();
  co_return caught_up;
}

}  // namespace shoal::ha
