#include "council/office.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/file.hpp"
#include "store/transactions.hpp"

namespace shoal::council {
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
  if (!parts) co_return pass_on(parts);
  parts->emplace_back().push_back(header);
  for (std::vector<store::Entry>& part : *parts) {
    auto committing = backend.commit(std::move(part));
    const auto committed = co_await committing;
    if (!committed) co_return committed;
  }
  co_return {};
}

}  // namespace

Fields<Papers> Papers::fields() {
  return {field<&Papers::listen>("ListenAddress"),     field<&Papers::store_key>("StoreKey"),
          field<&Papers::is_replicated>("Replicated"), field<&Papers::peer_certificate>("PeerCertificate"),
          field<&Papers::peer_key>("PeerKey"),         field<&Papers::spare_store_keys>("SpareStoreKeys")};
}

Keyring Papers::keyring() const {
  Keyring keyring{{store_key}};
  for (const Bytes& key : spare_store_keys) keyring.add(key);
  return keyring;
}

void Papers::add_store_key(const Bytes& key) {
  if (key.empty() || key == store_key) return;
  std::erase(spare_store_keys, key);
  spare_store_keys.insert(spare_store_keys.begin(), key);
  if (spare_store_keys.size() > most_spare_keys) spare_store_keys.pop_back();
}

void Papers::use_store_key(const Bytes& key) {
  std::erase(spare_store_keys, key);
  add_store_key(std::exchange(store_key, key));
}

Result<Papers> Papers::replicated(const NodeId& self) const {
  const auto peer = pki::create_self_signed(protocol::subject_for({"peers"}, self, NodeRole::manager), io::wall_time());
  if (!peer) return pass_on(peer);
  return Papers{listen, store_key, true, peer->certificate, peer->key, spare_store_keys};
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
    if (const auto listener = open(listen); !listener) return pass_on(listener);
  }
  return {};
}

Async<Result<std::unique_ptr<Office>>> Office::open(Premises premises, Papers papers) {
  auto office = std::make_unique<Office>(std::move(premises), std::move(papers));
  const auto taken_up = co_await office->take_up();
  if (!taken_up) co_return pass_on(taken_up);
  co_return office;
}

Office::Office(Premises premises, Papers papers)
    : premises_(std::move(premises)),
      papers_(std::move(papers)),
      keyring_(papers_.keyring()),
      place_(premises_.vault.etcd_place(premises_.self)),
      etcd_(place_.client()),
      errands_(
          {ErrorKind::unavailable, "this node is no longer a manager; check on another what was done, and retry"}) {}

// A move that was cut short may have left the store that does not count.
Async<Result<>> Office::take_up() {
  auto listener = listen_for_nodes(papers_.listen);
  if (!listener) co_return pass_on(listener);
  if (papers_.is_replicated) {
    if (place_.has_data()) co_await premises_.vault.remove_sqlite();
    if (const auto opened = open_peers(papers_); !opened) co_return opened;
    if (!papers_.store_key.empty()) start_keeper(store::EtcdStart::resume);
    electing_ = io::Job{follow_elections()};
  } else {
    auto store = co_await premises_.vault.open_sqlite(keyring_);
    if (!store) co_return pass_on(store);
    co_await premises_.vault.remove_etcd();
    begin_term(std::move(*store));
  }
  reception_.emplace(premises_.self, std::move(*listener),
                     manager::Reception::Sources{[this] { return snapshot().value_or(nullptr); },
                                                 [this] { return term_ ? &term_->manager() : nullptr; }});
  co_return {};
}

Result<> Office::open_peers(const Papers& papers) {
  auto listener = listen_for_peers(papers.listen);
  if (!listener) return pass_on(listener);
  if (auto made = io::make_empty_folder(place_.socket_folder); !made) return made;
  peers_.emplace(premises_.self, pki::Authority{papers.peer_certificate, papers.peer_key}, std::move(*listener),
                 place_.socket_folder, std::bind_front(&Office::attend_peer, this));
  peers_->set_contacts(contacts_);
  return {};
}

void Office::set_contacts(Contacts contacts) {
  if (contacts == contacts_) return;
  contacts_ = std::move(contacts);
  if (peers_) peers_->set_contacts(contacts_);
}

void Office::start_keeper(store::EtcdStart how, std::vector<std::string> other_members) {
  const auto on_change = [this](const Diff& diff) {
    if (papers_.is_replicated) premises_.on_change(diff);
  };
  keeper_.emplace(Keeper::Options{place_, keyring_.cipher(), how, std::move(other_members), on_change,
                                  [this] { election_news_.nudge(); },
                                  std::bind_front(&Office::fetch_store_keys, this)});
}

Result<const Snapshot*> Office::snapshot() const {
  if (!papers_.is_replicated) return &term_->snapshot();
  if (keeper_ && keeper_->snapshot() != nullptr) return keeper_->snapshot();
  if (const auto hopeful = outlook(); !hopeful) return pass_on(hopeful);
  return no_leader();
}

Result<> Office::outlook() const {
  if (!papers_.is_replicated) return {};
  if (keeper_) return keeper_->outlook();
  return fail(ErrorKind::unavailable, "This node is still becoming a manager. Wait a moment, or use another manager.");
}

// The move from SQLite

// The term goes on across the move, so no session ends and no client notices.
Async<Result<>> Office::replicate() {
  const auto turn = co_await changing_store_.acquire();
  if (papers_.is_replicated) co_return {};
  const std::string context =
      fmt::format("on {}, which is the manager", term_->snapshot().find(premises_.self)->description.hostname);
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return pass_on(installed, context);
  papers_.use_store_key(keyring_.in_use());
  const auto next = papers_.replicated(premises_.self);
  if (!next) co_return pass_on(next);
  auto moved = open_peers(*next);
  if (moved) {
    const store::Store::Mover mover = std::bind_front(&Office::fill_etcd, this, *next);
    moved = co_await term_->manager().control().move_store(mover);
  }
  if (!moved) {
    keeper_.reset();
    peers_.reset();
    co_await premises_.vault.remove_etcd();
    co_return pass_on(moved, context);
  }
  log::info("the store has moved to etcd");
  term_->appoint_steward(*peers_, etcd_);
  electing_ = io::Job{follow_elections()};
  co_await premises_.vault.remove_sqlite();
  co_return {};
}

Async<Result<std::unique_ptr<store::Backend>>> Office::fill_etcd(Papers next, std::vector<store::Entry> entries) {
  const auto cleared = co_await premises_.vault.clear_etcd();
  if (!cleared) co_return pass_on(cleared);
  start_keeper(store::EtcdStart::found);
  const Instant deadline = io::now() + first_start_limit;
  while (!keeper_->is_elected() && !keeper_->has_local_fault() && io::now() < deadline)
    co_await election_news_.wait_until(deadline);
  if (!keeper_->is_elected())
    co_return fail(ErrorKind::unavailable, "etcd does not start: {}", keeper_->last_failure());
  const auto claim = co_await etcd_.claim(to_string(premises_.self));
  if (!claim) co_return pass_on(claim);
  auto backend = backend_under(*claim);
  auto ready = co_await import_into(*backend, std::move(entries));
  if (ready) ready = co_await keeper_->catch_up();
  if (!ready) co_return pass_on(ready);

  const std::string unlock_key = term_->snapshot().cluster().unlock_key;
  const auto saved = co_await premises_.save(next, unlock_key);
  if (!saved) {
    co_await premises_.save(papers_, unlock_key);  // It may have failed after the file was replaced.
    co_return pass_on(saved);
  }
  papers_ = std::move(next);
  co_return backend;
}

// The leader has removed any member that this node was before, so what that stored is of no further use.
Async<Result<>> Office::accept_invitation(protocol::Invite invite) {
  const auto turn = co_await changing_store_.acquire();
  if (term_ || (keeper_ && keeper_->has_store())) co_return fail(ErrorKind::conflict, "it has a store already");
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return installed;
  keeper_.reset();
  const auto cleared = co_await premises_.vault.clear_etcd();
  if (!cleared) co_return cleared;
  Papers next = papers_;
  next.store_key = invite.store_key;
  const auto saved = co_await premises_.save(next, invite.unlock_key);
  if (!saved) co_return saved;
  papers_ = std::move(next);
  keyring_ = papers_.keyring();
  log::info("copying the store from the other managers");
  start_keeper(store::EtcdStart::join, std::move(invite.other_members));
  co_return {};
}

// The lead

void Office::begin_term(store::Store store) {
  const auto on_change = [this](const Diff& diff) {
    if (!papers_.is_replicated) premises_.on_change(diff);
  };
  term_.emplace(premises_.self, std::move(store),
                manager::Manager::Hooks{premises_.prober, on_change, std::bind_front(&Office::replicate, this)},
                keyring_, std::bind_front(&Office::make_store_key, this));
}

std::unique_ptr<store::Backend> Office::backend_under(store::EtcdRevision claim) {
  has_lost_claim_ = false;
  return store::open_etcd(etcd_, claim, [this] {
    has_lost_claim_ = true;
    election_news_.nudge();
  });
}

Async<> Office::follow_elections() {
  while (true) {
    co_await election_news_.wait_until(io::now() + look_interval);
    if (term_ && is_deposed()) {
      log::warning("this manager no longer leads");
      term_.reset();
    }
    if (const auto successor = term_ ? term_->successor() : std::nullopt) {
      log::info("handing the lead over");
      co_await io::race(term_->until_idle(), io::sleep_for(last_calls_limit));
      term_.reset();
      co_await etcd_.hand_lead_to(*successor);
    } else if (!term_ && keeper_ && keeper_->is_elected()) {
      const auto taken = co_await take_lead();
      if (taken) continue;
      log::warning("this manager cannot lead: {}", taken.error().message);
      co_await pass_lead_on();
    }
  }
}

// A replica that is ahead of the term's own draft shows another's commit.
bool Office::is_deposed() const {
  return has_lost_claim_ || !keeper_ || !keeper_->is_elected() ||
         keeper_->snapshot()->revision() > term_->draft_revision();
}

Async<Result<>> Office::take_lead() {
  if (auto able = outlook(); !able) co_return able;
  // The keeper's last look may be from before a handover, and a claim would then unseat the successor.
  const auto status = co_await etcd_.status();
  if (!status || status->leader != status->self) co_return {};
  const auto claim = co_await etcd_.claim(to_string(premises_.self));
  if (!claim) co_return pass_on(claim);
  const auto caught_up = co_await read_through_quorum();
  if (!caught_up) co_return caught_up;
  log::info("this manager leads");
  begin_term({backend_under(*claim), keyring_.cipher(), *keeper_->snapshot()});
  term_->appoint_steward(*peers_, etcd_);
  co_return {};
}

// To the next in a ring, so that it comes to one that can lead if any can.
Async<> Office::pass_lead_on() {
  auto members = co_await etcd_.members();
  if (!members) co_return;
  std::ranges::sort(*members, {}, [this](const store::Etcd::Member& member) {
    return std::pair{member.name <= to_string(premises_.self), member.name};
  });
  for (const store::Etcd::Member& member : *members) {
    if (member.is_learner || member.name == to_string(premises_.self)) continue;
    const auto handed = co_await etcd_.hand_lead_to(member.id);
    if (handed) break;
  }
  co_await io::sleep_for(look_interval);
}

}  // namespace shoal::council
