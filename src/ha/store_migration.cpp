#include "ha/store_migration.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "io/os/file.hpp"
#include "store/transactions.hpp"

namespace shoal::ha {
namespace {

constexpr Duration first_start_timeout = 30s;

// Copies the records into an empty store. The header goes last, so that no replica loads a partial copy.
Async<Result<>> import_into(store::Backend& backend, std::vector<store::Entry> entries) {
  const auto found = std::ranges::find(entries, store::header_key, &store::Entry::key);
  const store::Entry header = std::move(*found);
  entries.erase(found);
  auto parts = store::split_into_transactions(std::move(entries));
  if (!parts) co_return propagate(parts);
  parts->emplace_back().push_back(header);
  for (std::vector<store::Entry>& part : *parts) {
    auto commit = backend.commit(std::move(part));
    const auto committed = co_await commit;
    if (!committed) co_return committed;
  }
  co_return {};
}

}  // namespace

Async<Result<>> StoreMigration::open_store() {
  if (state_.config.is_replicated) {
    if (state_.etcd_place.has_data()) co_await state_.dependencies.state_dir.remove_sqlite();
    if (const auto opened = open_peers(state_.config); !opened) co_return opened;
    if (!state_.config.store_key.empty()) start_supervisor(store::EtcdStart::resume);
    election_.start();
  } else {
    auto store = co_await state_.dependencies.state_dir.open_sqlite(state_.keyring);
    if (!store) co_return propagate(store);
    co_await state_.dependencies.state_dir.remove_etcd();
    const bool awaits_managers = std::ranges::any_of(store->durable().all<Node>(), [this](const auto& entry) {
      return entry.first != state_.self() && is_manager(*entry.second);
    });
    election_.begin_leadership(std::move(*store));
    if (awaits_managers) replication_ = io::Job{keep_replicating()};
  }
  co_return {};
}

// Only an imported Swarm starts with several managers and no etcd. Otherwise a join or a promotion moves the store.
Async<> StoreMigration::keep_replicating() {
  io::Backoff backoff{1s, 30s};
  while (true) {
    const auto replicated = co_await replicate();
    if (replicated) co_return;
    log::error("the other managers cannot be added: {}", replicated.error().message);
    co_await io::sleep_for(backoff.next());
  }
}

Result<> StoreMigration::open_peers(const ManagerConfig& config) {
  if (auto made = io::make_empty_dir(state_.etcd_place.socket_dir); !made) return made;
  state_.peers.emplace(state_.self(), pki::Authority{config.peer_certificate, config.peer_key},
                       state_.etcd_place.socket_dir, serve_peer_);
  if (auto listening = state_.peers->listen(config.listen); !listening) {
    state_.peers.reset();
    return listening;
  }
  state_.peers->set_managers(state_.managers);
  return {};
}

void StoreMigration::start_supervisor(store::EtcdStart how, std::vector<std::string> other_members) {
  const auto on_change = [this](const Diff& diff) {
    if (state_.config.is_replicated) state_.dependencies.on_change(diff);
  };
  state_.supervisor.emplace(
      EtcdSupervisor::Options{state_.etcd_place, state_.keyring.cipher(), how, std::move(other_members), on_change,
                              [this] { state_.election_changed.wake(); },
                              std::bind_front(&StoreKeyRotation::fetch_store_keys, &key_rotation_), state_.self()});
}

Async<Result<>> StoreMigration::replicate() {
  const auto lock = co_await state_.store_lock.acquire();
  if (state_.config.is_replicated) co_return {};
  const std::string context = fmt::format("on {}, which is the manager",
                                          state_.leadership->snapshot().find(state_.self())->description.hostname);
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return propagate(installed, context);
  state_.config.use_store_key(state_.keyring.in_use());
  const auto next = state_.config.replicated(state_.self());
  if (!next) co_return propagate(next);
  auto moved = open_peers(*next);
  if (moved) {
    const store::Store::Mover mover = std::bind_front(&StoreMigration::fill_etcd, this, *next);
    moved = co_await state_.leadership->manager().commit_loop().move_store(mover);
  }
  if (!moved) {
    state_.supervisor.reset();
    state_.peers.reset();
    co_await state_.dependencies.state_dir.remove_etcd();
    co_return propagate(moved, context);
  }
  log::info("the store has moved to etcd");
  state_.leadership->start_reconciler(*state_.peers, state_.etcd);
  election_.start();
  co_await state_.dependencies.state_dir.remove_sqlite();
  co_return {};
}

Async<Result<std::unique_ptr<store::Backend>>> StoreMigration::fill_etcd(ManagerConfig next,
                                                                         std::vector<store::Entry> entries) {
  const auto cleared = co_await state_.dependencies.state_dir.clear_etcd();
  if (!cleared) co_return propagate(cleared);
  start_supervisor(store::EtcdStart::found);
  const Instant deadline = io::now() + first_start_timeout;
  while (!state_.supervisor->is_elected() && !state_.supervisor->has_local_fault() && io::now() < deadline)
    co_await state_.election_changed.wait_until(deadline);
  if (!state_.supervisor->is_elected())
    co_return fail(ErrorKind::unavailable, "etcd does not start: {}", state_.supervisor->last_failure());
  const auto claim = co_await state_.etcd.claim(to_string(state_.self()));
  if (!claim) co_return propagate(claim);
  auto backend = election_.open_fenced_backend(*claim);
  auto ready = co_await import_into(*backend, std::move(entries));
  if (ready) ready = co_await state_.supervisor->catch_up();
  if (!ready) co_return propagate(ready);

  const std::string unlock_key = state_.leadership->snapshot().cluster().unlock_key;
  const auto saved = co_await state_.dependencies.save(next, unlock_key);
  if (!saved) {
    co_await state_.dependencies.save(state_.config, unlock_key);  // The save may have failed after replacing the file.
    co_return propagate(saved);
  }
  state_.config = std::move(next);
  co_return backend;
}

// The leader has removed any member that this node was before, so the old data is of no further use.
Async<Result<>> StoreMigration::join_etcd(protocol::JoinEtcd request) {
  const auto lock = co_await state_.store_lock.acquire();
  if (state_.leadership || (state_.supervisor && state_.supervisor->has_store()))
    co_return fail(ErrorKind::conflict, "it has a store already");
  if (const auto installed = store::check_etcd_is_installed(); !installed) co_return installed;
  if (const auto recent = state_.supervisor ? state_.supervisor->check_version() : Result<>{}; !recent)
    co_return recent;
  state_.supervisor.reset();
  const auto cleared = co_await state_.dependencies.state_dir.clear_etcd();
  if (!cleared) co_return cleared;
  ManagerConfig next = state_.config;
  next.store_key = request.store_key;
  const auto saved = co_await state_.dependencies.save(next, request.unlock_key);
  if (!saved) co_return saved;
  state_.config = std::move(next);
  state_.keyring = state_.config.keyring();
  log::info("copying the store from the other managers");
  start_supervisor(store::EtcdStart::join, std::move(request.other_members));
  co_return {};
}

}  // namespace shoal::ha
