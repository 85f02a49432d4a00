#include "app/node/cluster_member.hpp"

#include <algorithm>

#include "app/platform.hpp"
#include "base/log.hpp"
#include "plan/nodes/leadership.hpp"

namespace shoal::app {
namespace {

constexpr Duration retry_interval = 2s;
constexpr Duration poll_interval = 50ms;
constexpr Duration lookout_interval = 3s;
// The call that demoted this node may be among those that it is still serving.
constexpr Duration last_calls_limit = 15s;
constexpr Duration enrolment_limit = 3min;

Async<std::optional<protocol::Message>> first_answer(protocol::Search search) {
  protocol::Found found = co_await protocol::seek_leader(std::move(search));
  co_return std::move(found.answer);
}

Async<std::optional<protocol::Message>> no_answer_for(Duration limit) {
  co_await io::sleep_for(limit);
  co_return std::nullopt;
}

}  // namespace

Result<> check_can_lead(const agent::Agent& agent) {
  if (agent.has_router()) return {};
  return fail(ErrorKind::unsupported,
              "{} can only be a worker; join it with the token from `docker swarm join-token worker`",
              is_windows ? "a Windows node" : "a node with --dataplane relay");
}

protocol::PromotionCheckResult promotion_check_of(const Identity& identity, const agent::Agent& agent,
                                                  const ha::StateDir& state_dir) {
  auto able = check_can_lead(agent);
  if (able) able = state_dir.check_can_hold_etcd();
  // One that is being demoted holds the ports itself.
  if (able) able = identity.manager ? store::check_etcd_is_installed() : ha::check_can_manage(identity.listen);
  return {identity.advertise, able ? std::nullopt : std::optional{protocol::Fault::of(able.error())}};
}

ClusterMember::ClusterMember(Identity identity, DataDir& dir, agent::Agent& agent, network::DataPlane& data_plane,
                             std::function<void(const Diff&)> on_change)
    : identity_(std::move(identity)),
      id_(protocol::principal_of(identity_.credentials.certificate).value_or(protocol::Principal{}).node),
      dir_(dir),
      agent_(agent),
      data_plane_(data_plane),
      on_change_(std::move(on_change)),
      managers_(identity_.managers),
      shut_out_(identity_.shut_out),
      link_(agent, identity_.credentials,
            {.managers = std::bind_front(&ClusterMember::addresses_to_dial, this),
             .data_address = identity_.data_address,
             .is_pinned = identity_.is_pinned,
             .save_renewed =
                 [this](protocol::Credentials renewed) {
                   return edit_identity([renewed](Identity& edited) { edited.credentials = renewed; });
                 },
             .promotion_check = [this] { return promotion_check_of(identity_, agent_, dir_.state_dir()); },
             .on_view = std::bind_front(&ClusterMember::take_view, this),
             .on_removed = std::bind_front(&ClusterMember::take_refusal, this)}) {}

Async<> ClusterMember::start() {
  if (is_manager()) co_await open_manager_node();
  loops_.spawn(keep_following());
  loops_.spawn(watch_for_recovery());
}

// What the cluster says

std::vector<HostPort> ClusterMember::addresses_to_dial() const {
  std::vector<HostPort> addresses;
  if (identity_.manager) {
    // Its agent dials it like any other, but not through an address that may be a floating IP.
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

// A manager hears both from its session and from its replica, and either may be the later.
void ClusterMember::learn(const ViewVersion& view_version, ManagerInfos managers) {
  if (managers.empty() || (managers_stamp_ && is_older(view_version, *managers_stamp_))) return;
  managers_stamp_ = view_version;
  if (managers == managers_) return;
  managers_ = std::move(managers);
  if (manager_node_) manager_node_->set_contacts(managers_);
  link_.look_again();
  news_.wake();
}

void ClusterMember::take_view(const View& view) {
  ManagerInfos managers;
  for (const auto& [id, contact] : view.managers) managers.emplace(id, *contact);
  const bool is_first = !managers_stamp_;
  learn(view.topology.view_version, std::move(managers));
  if (is_first) news_.wake();
}

void ClusterMember::take_change(const Diff& diff) {
  on_change_(diff);
  const Snapshot* state = snapshot();
  if (state != nullptr && !diff.of<Node>().empty())
    learn(plan::view_version_of(*state), contacts_of(state->all<Node>()));
  if (!diff.of<Cluster>().empty()) news_.wake();
}

void ClusterMember::take_refusal(const protocol::Refused& refusal) {
  if (!identity_.manager || !shut_out_.empty()) return;
  log::error("this manager stops: {}", refusal.reason);
  shut_out_ = refusal.reason;
  news_.wake();
}

const Snapshot* ClusterMember::snapshot() const {
  return manager_node_ ? manager_node_->snapshot().value_or(nullptr) : nullptr;
}

// Managers that come back together after a recovery have a quorum, and would run every service a second time. To them,
// the survivor is a manager that does not answer.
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
    auto asking = io::race(first_answer(std::move(search)), no_answer_for(lookout_interval));
    const auto answer = co_await asking;
    if (!answer) continue;
    const auto* refusal = std::get_if<protocol::Refused>(&*answer);
    if (refusal != nullptr && refusal->removed && refusal->view_version.epoch > epoch) take_refusal(*refusal);
    co_await io::sleep_for(lookout_interval);
  }
}

// Following it

bool ClusterMember::is_manager() const {
  return identity_.manager && shut_out_.empty() && (!managers_stamp_ || managers_.contains(id_));
}

Async<> ClusterMember::keep_following() {
  std::string last_error;
  while (true) {
    const auto followed = co_await follow_role();
    const std::string error = followed ? "" : followed.error().message;
    if (std::exchange(last_error, error) != error && !followed) log::error("{}", error);
    if (identity_.manager || !followed) {
      co_await news_.wait_until(io::now() + retry_interval);
    } else {
      co_await news_.wait();
    }
  }
}

Async<Result<>> ClusterMember::follow_role() {
  if (!shut_out_.empty()) manager_node_.reset();
  Result<> outcome;
  if (managers_ != identity_.managers || shut_out_ != identity_.shut_out) {
    auto saving = edit_identity([this](Identity& identity) {
      identity.managers = managers_;
      identity.shut_out = shut_out_;
    });
    outcome = co_await saving;
  }
  if (!outcome || !shut_out_.empty()) co_return outcome;
  if (managers_stamp_ && managers_.contains(id_) != identity_.manager.has_value()) {
    auto changing = identity_.manager ? become_worker() : become_manager();
    outcome = co_await changing;
  }
  if (!is_manager()) co_return outcome;
  if (!manager_node_) co_await open_manager_node();
  const auto listed = managers_.find(id_);
  if (manager_node_ && listed != managers_.end() && listed->second.certificate != identity_.manager->peer_certificate)
    link_.tell(protocol::RegisterPeerCertificate{identity_.manager->peer_certificate});
  outcome = co_await follow_autolock();
  co_return outcome;
}

Async<Result<>> ClusterMember::become_manager() {
  const auto config = ha::ManagerConfig{identity_.listen}.replicated(id_);
  if (!config) co_return propagate(config);
  auto ready = co_await dir_.state_dir().remove_etcd();
  if (ready) ready = co_await dir_.state_dir().remove_sqlite();
  if (!ready) co_return ready;
  log::info("this node is becoming a manager");
  auto saving = edit_identity([&config](Identity& identity) { identity.manager = *config; });
  auto saved = co_await saving;
  link_.look_again();
  co_return saved;
}

// The store goes before the key that autolock guards it with.
Async<Result<>> ClusterMember::become_worker() {
  log::info("this node is no longer a manager");
  if (manager_node_) co_await io::race(manager_node_->until_idle(), io::sleep_for(last_calls_limit));
  manager_node_.reset();
  manager_node_error_.clear();
  on_change_({});
  const auto removed = co_await dir_.state_dir().remove_etcd();
  if (!removed) co_return removed;
  auto saving = edit_identity([](Identity& identity) {
    identity.listen = identity.manager->listen;
    identity.manager.reset();
    identity.unlock_key.clear();
  });
  auto saved = co_await saving;
  news_.wake();  // It may have been promoted again meanwhile.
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
  ha::ManagerNode::Dependencies dependencies{id_,
                                             dir_.state_dir(),
                                             std::bind_front(&network::DataPlane::probe, &data_plane_),
                                             std::bind_front(&ClusterMember::take_change, this),
                                             save,
                                             save_store_key};
  auto opening = ha::ManagerNode::open(std::move(dependencies), *identity_.manager);
  auto manager_node = co_await opening;
  const std::string error = manager_node ? "" : manager_node.error().message;
  if (std::exchange(manager_node_error_, error) != error && !manager_node)
    log::error("the manager cannot start: {}", error);
  if (!manager_node) co_return;
  manager_node_ = std::move(*manager_node);
  manager_node_->set_contacts(managers_);
  link_.look_again();
}

Async<Result<>> ClusterMember::until_role_settled() {
  const auto principal = protocol::principal_of(identity_.credentials.certificate);
  if (!principal || principal->role != NodeRole::manager) co_return {};
  const Instant deadline = io::now() + enrolment_limit;
  while (io::now() < deadline && (!managers_stamp_ || managers_.contains(id_))) {
    const Node* self = snapshot() != nullptr ? snapshot()->find(id_) : nullptr;
    if (self != nullptr && self->is_reachable) co_return {};
    co_await io::sleep_for(poll_interval);
  }
  co_return fail(ErrorKind::unavailable,
                 "this node has joined, but has not become a manager; check that the managers can reach its port "
                 "{}/tcp, and run `docker node promote` on one, which names the cause",
                 ha::peer_port);
}

Async<Result<>> ClusterMember::follow_autolock() {
  if (snapshot() == nullptr) co_return {};
  const std::string key = snapshot()->cluster().unlock_key;
  const Bytes store_key = manager_node_->store_key();
  if (key == identity_.unlock_key && store_key == identity_.manager->store_key) co_return {};
  if (!key.empty() && key != identity_.unlock_key)
    log::warning("locking this manager's data with the key that `docker swarm unlock-key` prints");
  auto saving = edit_identity([key, store_key](Identity& identity) {
    identity.unlock_key = key;
    if (identity.manager) identity.manager->use_store_key(store_key);
  });
  const auto saved = co_await saving;
  if (!saved)
    co_return propagate(saved,
                        "the change is stored, but this manager's disk has yet to follow it; keep both your old unlock "
                        "key and what `docker swarm unlock-key` prints");
  co_return {};
}

Async<Result<>> ClusterMember::redirect(HostPort manager) {
  auto saving = edit_identity([manager](Identity& identity) { identity.manager_address = manager; });
  auto saved = co_await saving;
  link_.look_again();
  co_return saved;
}

Async<Result<>> ClusterMember::edit_identity(std::function<void(Identity&)> edit) {
  const auto turn = co_await saving_.acquire();
  Identity edited = identity_;
  edit(edited);
  const auto saved = co_await dir_.save_identity(edited);
  if (!saved) co_return saved;
  identity_ = std::move(edited);
  news_.wake();
  co_return {};
}

// What it tells others

Result<ha::ManagerNode*> ClusterMember::manager_node() const {
  if (is_manager() && manager_node_) return manager_node_.get();
  if (is_manager()) return fail(ErrorKind::unavailable, "This node's manager cannot start: {}", manager_node_error_);
  if (!shut_out_.empty()) return fail(ErrorKind::unavailable, "This node is not a swarm manager. The {}", shut_out_);
  return fail(
      ErrorKind::unavailable,
      "This node is not a swarm manager. Worker nodes can't be used to view or modify cluster state. Please run "
      "this command on a manager node or promote the current node to a manager.");
}

LocalStatus ClusterMember::status() const {
  LocalStatus status{.state = LocalState::active,
                     .node = id_,
                     .is_manager = manager_node().has_value(),
                     .error = shut_out_.empty() ? manager_node_error_ : shut_out_,
                     .warnings = agent_.outbox().report().problems};
  if (link_.is_refused()) status.error = link_.trouble();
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
    if (const auto hopeful = manager_node_->check_quorum(); !hopeful) status.error = hopeful.error().message;
  } else if (!link_.trouble().empty()) {
    if (!agent_.view()) status.state = LocalState::pending;
    status.warnings.push_back(trouble());
  }
  return status;
}

std::string ClusterMember::trouble() const {
  if (!shut_out_.empty()) return shut_out_;
  if (!manager_node_error_.empty()) return "the manager cannot start: " + manager_node_error_;
  if (link_.trouble().empty()) return "";
  return fmt::format("no session with the manager at {}: {}", link_.address(), link_.trouble());
}

}  // namespace shoal::app
