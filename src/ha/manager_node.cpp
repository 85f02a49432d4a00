#include "ha/manager_node.hpp"

namespace shoal::ha {
namespace {

constexpr Duration step_down_timeout = 10s;

}  // namespace

Result<io::ListenerPtr> listen_for_nodes(const HostPort& address) {
  auto listener = io::listen_tcp(address);
  if (listener) return listener;
  const bool is_taken = listener.error().kind == ErrorKind::conflict;
  return fail(ErrorKind::invalid, "{}; {}", listener.error().message,
              is_taken ? "stop what holds that port (`ss -ltnp` names it), or choose another with --listen-addr"
                       : "--listen-addr must be an address of this machine");
}

Result<> check_can_manage(const HostPort& listen) {
  if (auto installed = store::check_etcd_is_installed(); !installed) return installed;
  for (const auto open : {listen_for_nodes, listen_for_peers}) {
    if (const auto listener = open(listen); !listener) return propagate(listener);
  }
  return {};
}

Async<Result<std::unique_ptr<ManagerNode>>> ManagerNode::open(Dependencies dependencies, ManagerConfig config) {
  auto manager_node = std::make_unique<ManagerNode>(std::move(dependencies), std::move(config));
  const auto started = co_await manager_node->start();
  if (!started) co_return propagate(started);
  co_return manager_node;
}

ManagerNode::ManagerNode(Dependencies dependencies, ManagerConfig config)
    : state_(std::move(dependencies), std::move(config)),
      key_rotation_(state_),
      election_(state_, key_rotation_, [this] { return migration_.replicate(); }),
      migration_(state_, election_, key_rotation_,
                 [this](protocol::Channel channel, protocol::Message call) {
                   return peer_service_.serve(std::move(channel), std::move(call));
                 }),
      peer_service_(state_, migration_, key_rotation_),
      leader_client_(state_),
      detached_calls_(
          {ErrorKind::unavailable, "this node is no longer a manager; check on another what was done, and retry"}) {}

Async<Result<>> ManagerNode::start() {
  auto listener = listen_for_nodes(state_.config.listen);
  if (!listener) co_return propagate(listener);
  const auto opened = co_await migration_.open_store();
  if (!opened) co_return opened;
  control_server_.emplace(
      state_.self(), std::move(*listener),
      manager::ControlServer::Sources{[this] { return state_.snapshot().value_or(nullptr); },
                                      [this] { return state_.leadership ? &state_.leadership->manager() : nullptr; },
                                      state_.dependencies.serve_api});
  co_return {};
}

std::string ManagerNode::local_fault() const {
  const auto quorum = check_quorum();
  return !quorum && state_.supervisor && state_.supervisor->has_local_fault() ? quorum.error().message : "";
}

Async<Result<>> ManagerNode::step_down() {
  return detached_calls_.run(io::with_timeout(step_down_timeout, "handing the lead over", election_.step_down()));
}

void ManagerNode::set_managers(ManagerInfos managers) {
  if (managers == state_.managers) return;
  state_.managers = std::move(managers);
  if (state_.peers) state_.peers->set_managers(state_.managers);
}

}  // namespace shoal::ha
