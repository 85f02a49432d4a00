#include "ha/state_dir.hpp"

#include "ha/owned_dir.hpp"
#include "io/os/file.hpp"

namespace shoal::ha {
namespace {

constexpr Duration salvage_timeout = 2min;

Async<Result<store::Etcd::Records>> read_alone(store::EtcdMemberConfig place) {
  const auto server = store::EtcdServer::start(place, store::EtcdStart::force_new_cluster);
  if (!server) co_return propagate(server);
  const auto serving = co_await (*server)->until_serving();
  if (!serving) co_return propagate(serving);
  const store::Etcd etcd = place.client();
  const auto claimed = co_await etcd.claim(place.name);  // A claim completes any unfinished commit.
  if (!claimed) co_return propagate(claimed);
  auto records = co_await etcd.load();
  co_return records;
}

}  // namespace

StateDir::StateDir(const std::string& data_dir, const std::string& run_dir, io::Worker& worker)
    : sqlite_dir_(data_dir + "/store"),
      etcd_dir_(data_dir + "/etcd"),
      salvage_dir_(data_dir + "/etcd.copy"),
      socket_dir_(run_dir + "/etcd"),
      worker_(worker) {}

Async<Result<std::unique_ptr<store::Backend>>> StateDir::open_backend() {
  return worker_.run(std::bind_front(store::open_sqlite, sqlite_dir_ + "/state.db"));
}

Async<Result<>> StateDir::remove(std::string dir) {
  return worker_.run(std::bind_front(remove_owned_dir, std::move(dir)));
}

Async<Result<>> StateDir::adopt_store(std::optional<bool> is_replicated) {
  return worker_.run([this, is_replicated]() -> Result<> {
    if (!is_replicated && (is_owned_dir(sqlite_dir_) || is_owned_dir(etcd_dir_))) return {};
    if (is_replicated != true && io::exists(sqlite_dir_ + "/state.db")) return adopt_dir(sqlite_dir_);
    if (is_replicated != false && io::exists(etcd_dir_ + "/member")) return adopt_dir(etcd_dir_);
    return {};
  });
}

Async<Result<store::Store>> StateDir::open_sqlite(Keyring keyring) {
  auto backend = co_await open_backend();
  if (!backend) co_return propagate(backend);
  auto loading = store::Store::open(std::move(*backend), keyring.cipher());
  auto store = co_await loading;
  if (!store) co_return propagate(store, "cannot read " + sqlite_dir_);
  if (!store->durable().all<Cluster>().empty()) co_return store;
  co_return fail(
      ErrorKind::internal,
      "its store is empty; put the data folder back, or run `docker swarm leave --force` and `shoal restore`");
}

Async<Result<>> StateDir::create_sqlite(Bytes key, Snapshot state) {
  auto emptying = worker_.run(std::bind_front(reset_owned_dir, sqlite_dir_));
  const auto emptied = co_await emptying;
  if (!emptied) co_return emptied;
  const auto backend = co_await open_backend();
  if (!backend) co_return propagate(backend);
  auto writing = (*backend)->commit(store::to_entries(state, cipher_for(key)));
  auto written = co_await writing;
  co_return written;
}

Async<Result<>> StateDir::remove_sqlite() { return remove(sqlite_dir_); }

Result<> StateDir::check_can_hold_etcd() const { return check_can_own_dir(etcd_dir_); }

Async<Result<>> StateDir::clear_etcd() { return worker_.run(std::bind_front(reset_owned_dir, etcd_dir_)); }

Async<Result<>> StateDir::remove_etcd() {
  return worker_.run([this] {
    auto removed = remove_owned_dir(etcd_dir_);
    if (removed) removed = remove_owned_dir(salvage_dir_);
    return removed ? io::remove_all(socket_dir_) : removed;
  });
}

// This works on a copy, because --force-new-cluster rewrites etcd's data. A kill would otherwise leave a second cluster
// in the same epoch.
Async<Result<Snapshot>> StateDir::salvage_etcd(NodeId self, Keyring keyring) {
  const store::EtcdMemberConfig original = etcd_place(self);
  if (keyring.in_use().empty() || !original.has_data())
    co_return fail(ErrorKind::unavailable, "it has no copy of the store");
  auto copying = worker_.run([this] {
    auto ready = io::make_empty_dir(socket_dir_);
    if (ready) ready = reset_owned_dir(salvage_dir_);
    return ready ? io::copy_dir(etcd_dir_ + "/member", salvage_dir_ + "/member") : ready;
  });
  const auto copied = co_await copying;
  Result<store::Etcd::Records> records;
  if (copied) {
    const store::EtcdMemberConfig copy{to_string(self), salvage_dir_, socket_dir_};
    auto reading = io::with_timeout(salvage_timeout, "reading etcd's data", read_alone(copy));
    records = co_await reading;
  } else {
    records = propagate(copied);
  }
  co_await remove(salvage_dir_);
  if (!records) {
    const auto able = co_await store::check_etcd_can_run(original);
    co_return able ? propagate(records) : propagate(able);
  }
  auto state = store::from_entries(records->entries, keyring.cipher());
  if (state && state->all<Cluster>().empty()) co_return fail(ErrorKind::unavailable, "its copy of the store is empty");
  co_return state;
}

}  // namespace shoal::ha
