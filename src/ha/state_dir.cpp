#include "ha/state_dir.hpp"

#include <algorithm>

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

Result<Snapshot> decode_sqlite(const std::vector<store::Entry>& entries, const store::Cipher& cipher,
                               const std::string& path) {
  auto state = store::from_entries(entries, cipher);
  if (state && !state->all<Cluster>().empty()) return state;
  if (state) return fail(ErrorKind::internal, "{0} holds no cluster, as when {0}-wal is lost", path);
  if (failed_with(state, ErrorKind::unsupported)) return propagate(state, "cannot read " + path);
  if (!failed_with(state, ErrorKind::unauthorized)) return propagate(state, path + " is damaged");
  const auto opens = [&](const store::Entry& entry) {
    return cipher.unseal(entry.key, entry.value.value_or("")).has_value();
  };
  const auto intact = std::ranges::count_if(entries, opens);
  if (intact == 0) {
    return fail(
        ErrorKind::internal,
        "{} was sealed with another key than the one in node.json, so one of the two is from another node or time",
        path);
  }
  const auto sealed = std::ssize(entries) - 1;  // The header is in the clear.
  return fail(ErrorKind::internal, "{} is damaged in {} of its {} records", path, sealed - intact, sealed);
}

}  // namespace

StateDir::StateDir(const std::string& data_dir, const std::string& run_dir, io::Worker& worker)
    : sqlite_dir_(data_dir + "/store"),
      etcd_dir_(data_dir + "/etcd"),
      salvage_dir_(data_dir + "/etcd.copy"),
      socket_dir_(run_dir + "/etcd"),
      worker_(worker) {}

Async<Result<std::unique_ptr<store::Backend>>> StateDir::open_backend() {
  return worker_.run(std::bind_front(store::open_sqlite, sqlite_path()));
}

Async<Result<>> StateDir::remove(std::string dir) {
  return worker_.run(std::bind_front(remove_owned_dir, std::move(dir)));
}

Async<Result<>> StateDir::adopt_store(std::optional<bool> is_replicated) {
  return worker_.run([this, is_replicated]() -> Result<> {
    if (!is_replicated && (is_owned_dir(sqlite_dir_) || is_owned_dir(etcd_dir_))) return {};
    if (is_replicated != true && io::exists(sqlite_path())) return adopt_dir(sqlite_dir_);
    if (is_replicated != false && io::exists(etcd_dir_ + "/member")) return adopt_dir(etcd_dir_);
    return {};
  });
}

Async<Result<store::Store>> StateDir::open_sqlite(Keyring keyring) {
  auto store = co_await read_sqlite(keyring);
  is_sqlite_unusable_ = !store;
  // A newer format, a full disk and a locked file come with their own remedies.
  if (store || failed_with(store, ErrorKind::unsupported) || failed_with(store, ErrorKind::unavailable))
    co_return store;
  co_return fail(ErrorKind::internal,
                 "{}; replace all of {} with an intact copy, since state.db-wal fits only the state.db that it was "
                 "written beside, or run `docker swarm leave --force`, which keeps the present files in damaged/, and "
                 "then `shoal restore` with a backup",
                 store.error().message, sqlite_dir_);
}

Async<Result<store::Store>> StateDir::read_sqlite(Keyring keyring) {
  const std::string path = sqlite_path();
  auto checking = worker_.run(std::bind_front(store::check_sqlite_file, path));
  const auto checked = co_await checking;
  if (!checked) co_return propagate(checked);
  auto backend = co_await open_backend();
  if (!backend) co_return propagate(backend);
  const auto entries = co_await (*backend)->load();
  if (!entries) co_return propagate(entries);
  const store::Cipher cipher = keyring.cipher();
  const auto state = decode_sqlite(*entries, cipher, path);
  if (!state) co_return propagate(state);
  co_return store::Store{std::move(*backend), cipher, *state};
}

std::vector<std::string> StateDir::owned_dirs() const {
  std::vector<std::string> dirs{sqlite_dir_, etcd_dir_};
  std::erase_if(dirs, std::not_fn(is_owned_dir));
  return dirs;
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

Async<Result<>> StateDir::remove_sqlite() {
  is_sqlite_unusable_ = false;
  return remove(sqlite_dir_);
}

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
