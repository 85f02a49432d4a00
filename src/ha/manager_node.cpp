#include "ha/manager_node.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/os/file.hpp"
#include "store/transactions.hpp"

namespace shoal::ha {
namespace {

constexpr Duration first_start_limit = 30s;
constexpr Duration last_calls_limit = 2s;
constexpr Duration look_interval = 1s;
constexpr std::size_t most_spare_keys = 16;

// The header goes last, so that no replica takes a part for the whole.
Async<Result<>> import_into(store::Backend& backend, std::vector<store::Entry> entries) {
  const auto found = std::ranges::find(entries, store::header_key, &store::Entry::key);
  const store::Entry header = *found;
  entries.erase(found);
  auto parts = store::split_into_transactions(std::move(entries));
  if (!parts) co_return propagate(parts);
  parts->emplace_back().push_back(header);
  for (std::vector<store::Entry>& part : *parts) {
    auto committing = backend.commit(std::move(part));
    const auto committed = co_await committing;
    if (!committed) co_return committed;
  }
  co_return {};
}

}  // namespace

Fields<ManagerConfig> ManagerConfig::fields() {
  return {
      field<&ManagerConfig::listen>("ListenAddress"),     field<&ManagerConfig::store_key>("StoreKey"),
      field<&ManagerConfig::is_replicated>("Replicated"), field<&ManagerConfig::peer_certificate>("PeerCertificate"),
      field<&ManagerConfig::peer_key>("PeerKey"),         field<&ManagerConfig::spare_store_keys>("SpareStoreKeys")};
}

Keyring ManagerConfig::keyring() const {
  Keyring keyring{{store_key}};
  for (const Bytes& key : spare_store_keys) keyring.add(key);
  return keyring;
}

void ManagerConfig::add_store_key(const Bytes& key) {
  if (key.empty() || key == store_key) return;
  std::erase(spare_store_keys, key);
  spare_store_keys.insert(spare_store_keys.begin(), key);
  if (spare_store_keys.size() > most_spare_keys) spare_store_keys.pop_back();
}

void ManagerConfig::use_store_key(const Bytes& key) {
  std::erase(spare_store_keys, key);
  add_store_key(std::exchange(store_key, key));
}

Result<ManagerConfig> ManagerConfig::replicated(const NodeId& self) const {
  const auto peer = pki::create_self_signed(protocol::subject_for({"peers"}, self, NodeRole::manager), io::wall_time());
  if (!peer) return propagate(peer);
  return ManagerConfig{listen, store_key, true, peer->certificate, peer->key, spare_store_keys};
}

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
  const auto taken_up = co_await manager_node->take_up();
  if (!taken_up) co_return propagate(taken_up);
  co_return manager_node;
}

ManagerNode::ManagerNode(Dependencies dependencies, ManagerConfig config)
    : dependencies_(std::move(dependencies)),
      config_(std::move(config)),
      keyring_(config_.keyring()),
      place_(dependencies_.state_dir.etcd_place(dependencies_.self)),
      etcd_(place_.client()),
      detached_calls_(
          {ErrorKind::unavailable, "this node is no longer a manager; check on another what was done, and retry"}) {}

// A move that was cut short may have left the store that does not count.
Async<Result<>> ManagerNode::take_up() {
  auto listener = listen_for_nodes(config_.listen);
  if (!listener) co_return propagate(listener);
  if (config_.is_replicated) {
    if (place_.has_data()) co_await dependencies_.state_dir.remove_sqlite();
    if (const auto opened = open_peers(config_); !opened) co_return opened;
    if (!config_.store_key.empty()) start_supervisor(store::EtcdStart::resume);
    electing_ = io::Job{follow_elections()};
  } else {
    auto store = co_await dependencies_.state_dir.open_sqlite(keyring_);
    if (!store) co_return propagate(store);
    co_await dependencies_.state_dir.remove_etcd();
    begin_term(std::move(*store));
  }
  control_server_.emplace(
      dependencies_.self, std::move(*listener),
      manager::ControlServer::Sources{[this] { return snapshot().value_or(nullptr); },
                                      [this] { return leadership_ ? &leadership_->manager() : nullptr; }});
  co_return {};
}

Result<> ManagerNode::open_peers(const ManagerConfig& config) {
  auto listener = listen_for_peers(config.listen);
  if (!listener) return propagate(listener);
  if (auto made = io::make_empty_dir(place_.socket_dir); !made) return made;
  peers_.emplace(dependencies_.self, pki::Authority{config.peer_certificate, config.peer_key}, std::move(*listener),
                 place_.socket_dir, std::bind_front(&ManagerNode::attend_peer, this));
  peers_->set_contacts(contacts_);
  return {};
}

void ManagerNode::set_contacts(ManagerInfos contacts) {
  if (contacts == contacts_) return;
  contacts_ = std::move(contacts);
  if (peers_) peers_->set_contacts(contacts_);
}

void ManagerNode::start_supervisor(store::EtcdStart how, std::vector<std::string> other_members) {
  const auto on_change = [this](const Diff& diff) {
    if (config_.is_replicated) dependencies_.on_change(diff);
  };
  supervisor_.emplace(EtcdSupervisor::Options{place_, keyring_.cipher(), how, std::move(other_members), on_change,
                                              [this] { election_news_.wake(); },
                                              std::bind_front(&ManagerNode::fetch_store_keys, this)});
}

Result<const Snapshot*> ManagerNode::snapshot() const {
  if (!config_.is_replicated) return &leadership_->snapshot();
  if (supervisor_ && supervisor_->snapshot() != nullptr) return supervisor_->snapshot();
  if (const auto hopeful = check_quorum(); !hopeful) return propagate(hopeful);
  return no_leader();
}

Result<> ManagerNode::check_quorum() const {
  if (!config_.is_replicated) return {};
  if (supervisor_) return supervisor_->check_quorum();
  return fail(ErrorKind::unavailable, "This node is still becoming a manager. Wait a moment, or use another manager.");
}

// The move from SQLite

// The term goes on across the move, so no session ends and no client notices.
Async<Result<>> ManagerNode::replicate() {
  const auto turn = co_await changing_store_.acquire();
  if (config_.is_replicated) co_return {};
  const std::string context = fmt::format("on {}, which is the manager",
                                          leadership_->snapshot().find(dependencies_.self)->description.hostname);
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return propagate(installed, context);
  config_.use_store_key(keyring_.in_use());
  const auto next = config_.replicated(dependencies_.self);
  if (!next) co_return propagate(next);
  auto moved = open_peers(*next);
  if (moved) {
    const store::Store::Mover mover = std::bind_front(&ManagerNode::fill_etcd, this, *next);
    moved = co_await leadership_->manager().commit_loop().move_store(mover);
  }
  if (!moved) {
    supervisor_.reset();
    peers_.reset();
    co_await dependencies_.state_dir.remove_etcd();
    co_return propagate(moved, context);
  }
  log::info("the store has moved to etcd");
  leadership_->appoint_reconciler(*peers_, etcd_);
  electing_ = io::Job{follow_elections()};
  co_await dependencies_.state_dir.remove_sqlite();
  co_return {};
}

Async<Result<std::unique_ptr<store::Backend>>> ManagerNode::fill_etcd(ManagerConfig next,
                                                                      std::vector<store::Entry> entries) {
  const auto cleared = co_await dependencies_.state_dir.clear_etcd();
  if (!cleared) co_return propagate(cleared);
  start_supervisor(store::EtcdStart::found);
  const Instant deadline = io::now() + first_start_limit;
  while (!supervisor_->is_elected() && !supervisor_->has_local_fault() && io::now() < deadline)
    co_await election_news_.wait_until(deadline);
  if (!supervisor_->is_elected())
    co_return fail(ErrorKind::unavailable, "etcd does not start: {}", supervisor_->last_failure());
  const auto claim = co_await etcd_.claim(to_string(dependencies_.self));
  if (!claim) co_return propagate(claim);
  auto backend = backend_under(*claim);
  auto ready = co_await import_into(*backend, std::move(entries));
  if (ready) ready = co_await supervisor_->catch_up();
  if (!ready) co_return propagate(ready);

  const std::string unlock_key = leadership_->snapshot().cluster().unlock_key;
  const auto saved = co_await dependencies_.save(next, unlock_key);
  if (!saved) {
    co_await dependencies_.save(config_, unlock_key);  // It may have failed after the file was replaced.
    co_return propagate(saved);
  }
  config_ = std::move(next);
  co_return backend;
}

// The leader has removed any member that this node was before, so what that stored is of no further use.
Async<Result<>> ManagerNode::accept_invitation(protocol::JoinEtcd invite) {
  const auto turn = co_await changing_store_.acquire();
  if (leadership_ || (supervisor_ && supervisor_->has_store()))
    co_return fail(ErrorKind::conflict, "it has a store already");
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return installed;
  supervisor_.reset();
  const auto cleared = co_await dependencies_.state_dir.clear_etcd();
  if (!cleared) co_return cleared;
  ManagerConfig next = config_;
  next.store_key = invite.store_key;
  const auto saved = co_await dependencies_.save(next, invite.unlock_key);
  if (!saved) co_return saved;
  config_ = std::move(next);
  keyring_ = config_.keyring();
  log::info("copying the store from the other managers");
  start_supervisor(store::EtcdStart::join, std::move(invite.other_members));
  co_return {};
}

// The lead

void ManagerNode::begin_term(store::Store store) {
  const auto on_change = [this](const Diff& diff) {
    if (!config_.is_replicated) dependencies_.on_change(diff);
  };
  leadership_.emplace(
      dependencies_.self, std::move(store),
      manager::Manager::Hooks{dependencies_.prober, on_change, std::bind_front(&ManagerNode::replicate, this)},
      keyring_, std::bind_front(&ManagerNode::make_store_key, this));
}

std::unique_ptr<store::Backend> ManagerNode::backend_under(store::EtcdRevision claim) {
  has_lost_claim_ = false;
  return store::open_etcd(etcd_, claim, [this] {
    has_lost_claim_ = true;
    election_news_.wake();
  });
}

Async<> ManagerNode::follow_elections() {
  while (true) {
    co_await election_news_.wait_until(io::now() + look_interval);
    if (leadership_ && is_deposed()) {
      log::warning("this manager no longer leads");
      leadership_.reset();
    }
    if (const auto successor = leadership_ ? leadership_->successor() : std::nullopt) {
      log::info("handing the lead over");
      co_await io::race(leadership_->until_idle(), io::sleep_for(last_calls_limit));
      leadership_.reset();
      co_await etcd_.hand_lead_to(*successor);
    } else if (!leadership_ && supervisor_ && supervisor_->is_elected()) {
      const auto taken = co_await take_lead();
      if (taken) continue;
      log::warning("this manager cannot lead: {}", taken.error().message);
      co_await pass_lead_on();
    }
  }
}

// A replica that is ahead of the term's own draft shows another's commit.
bool ManagerNode::is_deposed() const {
  return has_lost_claim_ || !supervisor_ || !supervisor_->is_elected() ||
         supervisor_->snapshot()->revision() > leadership_->draft_revision();
}

Async<Result<>> ManagerNode::take_lead() {
  if (auto able = check_quorum(); !able) co_return able;
  // The keeper's last look may be from before a handover, and a claim would then unseat the successor.
  const auto status = co_await etcd_.status();
  if (!status || status->leader != status->self) co_return {};
  const auto claim = co_await etcd_.claim(to_string(dependencies_.self));
  if (!claim) co_return propagate(claim);
  const auto caught_up = co_await read_through_quorum();
  if (!caught_up) co_return caught_up;
  log::info("this manager leads");
  begin_term({backend_under(*claim), keyring_.cipher(), *supervisor_->snapshot()});
  leadership_->appoint_reconciler(*peers_, etcd_);
  co_return {};
}

// To the next in a ring, so that it comes to one that can lead if any can.
Async<> ManagerNode::pass_lead_on() {
  auto members = co_await etcd_.members();
  if (!members) co_return;
  std::ranges::sort(*members, {}, [this](const store::Etcd::ClusterMember& member) {
    return std::pair{member.name <= to_string(dependencies_.self), member.name};
  });
  for (const store::Etcd::ClusterMember& member : *members) {
    if (member.is_learner || member.name == to_string(dependencies_.self)) continue;
    const auto handed = co_await etcd_.hand_lead_to(member.id);
    if (handed) break;
  }
  co_await io::sleep_for(look_interval);
}

}  // namespace shoal::ha
