#include "app/node/cluster_member.hpp"

#include <algorithm>

#include "app/node/damaged_files.hpp"
#include "app/platform.hpp"
#include "base/log.hpp"
#include "plan/nodes/leadership.hpp"

namespace shoal::app {
namespace {

constexpr Duration retry_interval = 2s;
constexpr Duration poll_interval = 50ms;
constexpr Duration recovery_check_interval = 3s;
// How long a demoted manager waits for its calls in progress, which may include the one that demoted it.
constexpr Duration demotion_drain_timeout = 15s;
constexpr Duration promotion_timeout = 3min;

Async<std::optional<protocol::Message>> first_answer(protocol::Search search) {
  protocol::Found found = co_await protocol::seek_leader(std::move(search));
  co_return std::move(found.answer);
}

Async<std::optional<protocol::Message>> no_answer_for(Duration limit) {
  co_await io::sleep_for(limit);
  co_return std::nullopt;
}

Result<> check_can_join_managers(const agent::Agent& agent) {
  if (agent.has_router()) return {};
  return fail(ErrorKind::unsupported,
              "{} can only be a worker, or a swarm's only manager; join it with the token from `docker swarm "
              "join-token worker`",
              is_windows ? "a Windows node" : "a node with --dataplane relay");
}

}  // namespace

protocol::PromotionCheckResult promotion_check_of(const Identity& identity, const agent::Agent& agent,
                                                  const ha::StateDir& state_dir) {
  auto able = check_can_join_managers(agent);
  if (able) able = state_dir.check_can_hold_etcd();
  // A manager that is being demoted still holds the ports, so do not test whether they are free.
  if (able) able = identity.manager ? store::check_etcd_is_installed() : ha::check_can_manage(identity.listen);
  return {identity.advertise, able ? std::nullopt : std::optional{protocol::Fault::of(able.error())}};
}

ClusterMember::ClusterMember(Identity identity, DataDir& dir, agent::Agent& agent, network::DataPlane& data_plane,
                             const api::ClusterHooks& hooks)
    : identity_(std::move(identity)),
      id_(protocol::principal_of(identity_.credentials.certificate).value_or(protocol::Principal{}).node),
      dir_(dir),
      agent_(agent),
      data_plane_(data_plane),
      hooks_(hooks),
      managers_(identity_.managers),
      evicted_reason_(identity_.evicted_reason),
      session_(agent, identity_.credentials,
               {.managers = std::bind_front(&ClusterMember::addresses_to_dial, this),
                .data_address = identity_.data_address,
                .is_pinned = identity_.is_pinned,
                .save_renewed =
                    [this](protocol::Credentials renewed) {
                      return edit_identity([renewed](Identity& edited) { edited.credentials = renewed; });
                    },
                .promotion_check = [this] { return promotion_check_of(identity_, agent_, dir_.state_dir()); },
                .on_view = std::bind_front(&ClusterMember::handle_view, this),
                .on_removed = std::bind_front(&ClusterMember::handle_refusal, this),
                .refused_epoch = identity_.refused_epoch,
                .save_refused_epoch =
                    [this](std::uint64_t epoch) {
                      return edit_identity([epoch](Identity& edited) { edited.refused_epoch = epoch; });
                    },
                .examine_files = std::bind_front(examine_damaged_dir, dir.path()),
                .serve_api =
                    [this](io::StreamPtr connection) { hooks_.serve({.via = Via::manager}, std::move(connection)); }}) {
}

Async<> ClusterMember::start() {
  if (is_manager()) co_await open_manager_node();
  loops_.spawn(reconcile_loop());
  loops_.spawn(watch_for_recovery());
}

// Updates from the cluster

std::vector<HostPort> ClusterMember::addresses_to_dial() const {
  std::vector<HostPort> addresses;
  if (identity_.manager) {
    // A manager's agent dials its own listen address, because the advertised one may be a floating IP.
    const HostPort& listen = identity_.manager->listen;
    addresses.push_back({listen.host == to_string(Ipv4{}) ? "127.0.0.1" : listen.host, listen.port});
    if (!identity_.manager->is_replicated) return addresses;
  }
  const auto is_own = [this](const HostPort& address) {
    return managers_.contains(id_) && std::ranges::count(managers_.at(id_).addresses, address) > 0;
  };
  if (!is_own(identity_.manager_address) || addresses.empty()) addresses.push_back(identity_.manager_address);
  for (const auto& [id, contact] : managers_) {
    if (id != id_) std::ranges::copy(contact.addresses, std::back_inserter(addresses));
  }
  return addresses;
}

// A manager gets the list of managers both from its session and from its replica of the store. Either may be newer, so
// the versions decide.
void ClusterMember::update_managers(const ViewVersion& view_version, ManagerInfos managers) {
  if (managers.empty() || (managers_version_ && is_older(view_version, *managers_version_))) return;
  managers_version_ = view_version;
  if (managers == managers_) return;
  managers_ = std::move(managers);
  if (manager_node_) manager_node_->set_managers(managers_);
  session_.reconcile_soon();
  role_changed_.wake();
}

void ClusterMember::handle_view(const View& view) {
  ManagerInfos managers;
  for (const auto& [id, contact] : view.managers) managers.emplace(id, *contact);
  const bool is_first = !managers_version_;
  update_managers(view.topology.view_version, std::move(managers));
  if (is_first) role_changed_.wake();
}

void ClusterMember::handle_change(const Diff& diff) {
  hooks_.on_change(diff);
  const Snapshot* state = snapshot();
  if (state != nullptr && !diff.of<Node>().empty())
    update_managers(plan::view_version_of(*state), manager_infos_of(state->all<Node>()));
  if (!diff.of<Cluster>().empty()) role_changed_.wake();
}

void ClusterMember::handle_refusal(const protocol::Refused& refusal) {
  if (!identity_.manager || !evicted_reason_.empty()) return;
  log::error("this manager stops: {}", refusal.reason);
  evicted_reason_ = refusal.reason;
  role_changed_.wake();
}

const Snapshot* ClusterMember::snapshot() const {
  return manager_node_ ? manager_node_->snapshot().value_or(nullptr) : nullptr;
}

// Detects that the cluster was recovered without this manager. Former managers that come back together have a quorum,
// and would run every service a second time. They see the survivor as an unreachable manager, so each manager keeps
// asking the unreachable ones, and stops if one refuses it from a later epoch.
Async<> ClusterMember::watch_for_recovery() {
  while (true) {
    protocol::Search search{.credentials = identity_.credentials,
                            .opening = [](const protocol::Channel& /*channel*/) { return protocol::HealthCheck{}; }};
    if (const Snapshot* state = snapshot()) {
      search.known = plan::view_version_of(*state);
      for (const auto& [id, contact] : managers_) {
        const Node* node = state->find(id);
        if (id == id_ || node == nullptr || node->is_reachable) continue;
        std::ranges::copy(contact.addresses, std::back_inserter(search.addresses));
      }
    }
    const std::uint64_t epoch = search.known.epoch;
    auto probe = io::race(first_answer(std::move(search)), no_answer_for(recovery_check_interval));
    const auto answer = co_await probe;
    if (!answer) continue;
    const auto* refusal = std::get_if<protocol::Refused>(&*answer);
    if (refusal != nullptr && refusal->removed && refusal->view_version.epoch > epoch) handle_refusal(*refusal);
    co_await io::sleep_for(recovery_check_interval);
  }
}

// Reconciling this node's role

bool ClusterMember::is_manager() const {
  return identity_.manager && evicted_reason_.empty() && (!managers_version_ || managers_.contains(id_));
}

Async<> ClusterMember::reconcile_loop() {
  std::string last_error;
  while (true) {
    const auto reconciled = co_await reconcile_role();
    const std::string error = reconciled ? "" : reconciled.error().message;
    if (std::exchange(last_error, error) != error && !reconciled) log::error("{}", error);
    if (identity_.manager || !reconciled) {
      co_await role_changed_.wait_until(io::now() + retry_interval);
    } else {
      co_await role_changed_.wait();
    }
  }
}

Async<Result<>> ClusterMember::reconcile_role() {
  if (!evicted_reason_.empty()) manager_node_.reset();
  Result<> outcome;
  if (managers_ != identity_.managers || evicted_reason_ != identity_.evicted_reason) {
    auto save_step = edit_identity([this](Identity& identity) {
      identity.managers = managers_;
      identity.evicted_reason = evicted_reason_;
    });
    outcome = co_await save_step;
  }
  if (!outcome || !evicted_reason_.empty()) co_return outcome;
  if (managers_version_ && managers_.contains(id_) != identity_.manager.has_value()) {
    auto change_step = identity_.manager ? become_worker() : become_manager();
    outcome = co_await change_step;
  }
  if (!is_manager()) co_return outcome;
  if (!manager_node_) co_await open_manager_node();
  const auto listed = managers_.find(id_);
  if (manager_node_ && listed != managers_.end() && listed->second.certificate != identity_.manager->peer_certificate)
    session_.tell(protocol::RegisterPeerCertificate{identity_.manager->peer_certificate});
  outcome = co_await reconcile_autolock();
  co_return outcome;
}

Async<Result<>> ClusterMember::become_manager() {
  const auto config = ha::ManagerConfig{identity_.listen}.replicated(id_);
  if (!config) co_return propagate(config);
  auto ready = co_await dir_.state_dir().remove_etcd();
  if (ready) ready = co_await dir_.state_dir().remove_sqlite();
  if (!ready) co_return ready;
  log::info("this node is becoming a manager");
  auto save_step = edit_identity([&config](Identity& identity) { identity.manager = *config; });
  auto saved = co_await save_step;
  session_.reconcile_soon();
  co_return saved;
}

// Removes the store before it unseals the identity, so that the store's key is never unprotected while the store
// exists.
Async<Result<>> ClusterMember::become_worker() {
  log::info("this node is no longer a manager");
  if (manager_node_) co_await io::race(manager_node_->until_idle(), io::sleep_for(demotion_drain_timeout));
  fault_when_demoted_ = manager_node_ ? manager_node_->local_fault() : "";
  manager_node_.reset();
  manager_node_error_.clear();
  hooks_.on_change({});
  const auto removed = co_await dir_.state_dir().remove_etcd();
  if (!removed) co_return removed;
  auto save_step = edit_identity([](Identity& identity) {
    identity.listen = identity.manager->listen;
    identity.manager.reset();
    identity.unlock_key.clear();
  });
  auto saved = co_await save_step;
  role_changed_.wake();  // The node may have been promoted again meanwhile.
  co_return saved;
}

Async<> ClusterMember::open_manager_node() {
  const auto save = [this](ha::ManagerConfig config, std::string unlock_key) {
    return edit_identity([config, unlock_key](Identity& identity) {
      identity.manager = config;
      identity.unlock_key = unlock_key;
    });
  };
  const auto save_store_key = [this](Bytes key) {
    return edit_identity([key](Identity& identity) {
      if (identity.manager) identity.manager->add_store_key(key);
    });
  };
  ha::ManagerNode::Dependencies dependencies{
      id_,
      dir_.state_dir(),
      std::bind_front(&network::DataPlane::probe, &data_plane_),
      std::bind_front(&ClusterMember::handle_change, this),
      save,
      save_store_key,
      [this](Duration took) { hooks_.on_commit(took); },
      [this](Actor actor, io::StreamPtr connection) { hooks_.serve(std::move(actor), std::move(connection)); }};
  auto open_step = ha::ManagerNode::open(std::move(dependencies), *identity_.manager);
  auto manager_node = co_await open_step;
  const std::string error = manager_node ? "" : manager_node.error().message;
  if (std::exchange(manager_node_error_, error) != error && !manager_node)
    log::error("the manager cannot start: {}", error);
  if (!manager_node) co_return;
  manager_node_ = std::move(*manager_node);
  manager_node_->set_managers(managers_);
  session_.reconcile_soon();
}

Async<Result<>> ClusterMember::until_role_settled() {
  const auto principal = protocol::principal_of(identity_.credentials.certificate);
  if (!principal || principal->role != NodeRole::manager) co_return {};
  const Instant deadline = io::now() + promotion_timeout;
  while (io::now() < deadline && (!managers_version_ || managers_.contains(id_))) {
    const Node* self = snapshot() != nullptr ? snapshot()->find(id_) : nullptr;
    if (self != nullptr && self->is_reachable) co_return {};
    co_await io::sleep_for(poll_interval);
  }
  if (const std::string fault = manager_node_ ? manager_node_->local_fault() : fault_when_demoted_; !fault.empty()) {
    co_return fail(ErrorKind::unavailable,
                   "this node has joined, but only as a worker. {}. Then run `docker node promote` on a manager",
                   fault);
  }
  co_return fail(ErrorKind::unavailable,
                 "this node has joined, but has not become a manager; check that the managers can reach its port "
                 "{}/tcp, and run `docker node promote` on one, which names the cause",
                 ha::peer_port);
}

Async<Result<>> ClusterMember::reconcile_autolock() {
  if (snapshot() == nullptr) co_return {};
  const std::string key = snapshot()->cluster().unlock_key;
  const Bytes store_key = manager_node_->store_key();
  if (key == identity_.unlock_key && store_key == identity_.manager->store_key) co_return {};
  if (!key.empty() && key != identity_.unlock_key)
    log::warning("locking this manager's data with the key that `docker swarm unlock-key` prints");
  auto save_step = edit_identity([key, store_key](Identity& identity) {
    identity.unlock_key = key;
    if (identity.manager) identity.manager->use_store_key(store_key);
  });
  const auto saved = co_await save_step;
  if (!saved)
    co_return propagate(saved,
                        "the change is stored, but this manager's disk has yet to follow it; keep both your old unlock "
                        "key and what `docker swarm unlock-key` prints");
  co_return {};
}

Async<Result<>> ClusterMember::redirect(HostPort manager) {
  auto save_step = edit_identity([manager](Identity& identity) { identity.manager_address = manager; });
  auto saved = co_await save_step;
  session_.reconcile_soon();
  co_return saved;
}

Async<Result<>> ClusterMember::edit_identity(std::function<void(Identity&)> edit) {
  const auto permit = co_await save_lock_.acquire();
  Identity edited = identity_;
  edit(edited);
  const auto saved = co_await dir_.save_identity(edited);
  if (!saved) co_return saved;
  identity_ = std::move(edited);
  role_changed_.wake();
  co_return {};
}

// Status

Result<ha::ManagerNode*> ClusterMember::manager_node() const {
  if (is_manager() && manager_node_) return manager_node_.get();
  if (is_manager()) return fail(ErrorKind::unavailable, "This node's manager cannot start: {}", manager_node_error_);
  if (!evicted_reason_.empty())
    return fail(ErrorKind::unavailable, "This node is not a swarm manager. The {}", evicted_reason_);
  return fail(
      ErrorKind::unavailable,
      "This node is not a swarm manager. Worker nodes can't be used to view or modify cluster state. Please run "
      "this command on a manager node or promote the current node to a manager.");
}

LocalStatus ClusterMember::status() const {
  LocalStatus status{.state = LocalState::active,
                     .node = id_,
                     .is_manager = manager_node().has_value(),
                     .error = evicted_reason_.empty() ? manager_node_error_ : evicted_reason_,
                     .warnings = agent_.outbox().report().problems};
  if (session_.is_refused()) status.error = session_.last_error();
  for (const auto& [id, contact] : managers_) status.managers.push_back({id, contact.addresses.front()});
  if (managers_.empty()) status.managers = {{is_manager() ? id_ : NodeId{}, identity_.manager_address}};
  if (identity_.data_address) status.address = to_string(*identity_.data_address);
  if (const Ptr<View> view = agent_.view()) {
    if (const Peer* self = find_in(view->topology.peers, id_)) status.address = to_string(self->address);
  }
  if (const auto own = std::ranges::find(status.managers, id_, &RemoteManager::node); own != status.managers.end())
    status.address = own->address.host;

  if (!status.error.empty()) {
    status.state = LocalState::error;
  } else if (status.is_manager) {
    if (const auto quorum = manager_node_->check_quorum(); !quorum) status.error = quorum.error().message;
  } else if (!session_.last_error().empty()) {
    if (!agent_.view()) status.state = LocalState::pending;
    status.warnings.push_back(connection_problem());
  }
  return status;
}

std::string ClusterMember::connection_problem() const {
  if (!evicted_reason_.empty()) return evicted_reason_;
  if (!manager_node_error_.empty()) return "the manager cannot start: " + manager_node_error_;
  if (session_.last_error().empty()) return "";
  return fmt::format("no session with the manager at {}: {}", session_.address(), session_.last_error());
}

}  // namespace shoal::app
