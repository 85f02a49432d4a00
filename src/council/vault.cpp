#include "council/vault.hpp"

#include "council/owned_folder.hpp"
#include "io/file.hpp"

namespace shoal::council {
namespace {

constexpr Duration salvage_limit = 2min;

Async<Result<store::Etcd::Records>> read_alone(store::EtcdPlace place) {
  const auto server = store::EtcdServer::start(place, store::EtcdStart::go_solo);
  if (!server) co_return pass_on(server);
  const auto serving = co_await (*server)->until_serving();
  if (!serving) co_return pass_on(serving);
  const store::Etcd etcd = place.client();
  const auto claimed = co_await etcd.claim(place.name);  // It finishes a commit that was left unfinished.
  if (!claimed) co_return pass_on(claimed);
  auto records = co_await etcd.load();
  co_return records;
}

}  // namespace

Vault::Vault(const std::string& data_folder, const std::string& run_folder, io::Worker& worker)
    : sqlite_folder_(data_folder + "/store"),
      etcd_folder_(data_folder + "/etcd"),
      salvage_folder_(data_folder + "/etcd.copy"),
      socket_folder_(run_folder + "/etcd"),
      worker_(worker) {}

Async<Result<std::unique_ptr<store::Backend>>> Vault::open_backend() {
  return worker_.run(std::bind_front(store::open_sqlite, sqlite_folder_ + "/state.db"));
}

Async<Result<>> Vault::remove(std::string folder) {
  return worker_.run(std::bind_front(remove_owned_folder, std::move(folder)));
}

Async<Result<>> Vault::adopt_store(std::optional<bool> is_replicated) {
  return worker_.run([this, is_replicated]() -> Result<> {
    if (!is_replicated && (is_owned_folder(sqlite_folder_) || is_owned_folder(etcd_folder_))) return {};
    if (is_replicated != true && io::exists(sqlite_folder_ + "/state.db")) return adopt_folder(sqlite_folder_);
    if (is_replicated != false && io::exists(etcd_folder_ + "/member")) return adopt_folder(etcd_folder_);
    return {};
  });
}

Async<Result<store::Store>> Vault::open_sqlite(Keyring keyring) {
  auto backend = co_await open_backend();
  if (!backend) co_return pass_on(backend);
  auto loading = store::Store::open(std::move(*backend), keyring.cipher());
  auto store = co_await loading;
  if (!store) co_return pass_on(store, "cannot read " + sqlite_folder_);
  if (!store->durable().all<Cluster>().empty()) co_return store;
  co_return fail(
      ErrorKind::internal,
      "its store is empty; put the data folder back, or run `docker swarm leave --force` and `shoal restore`");
}

Async<Result<>> Vault::create_sqlite(Bytes key, Snapshot state) {
  auto emptying = worker_.run(std::bind_front(reset_owned_folder, sqlite_folder_));
  const auto emptied = co_await emptying;
  if (!emptied) co_return emptied;
  const auto backend = co_await open_backend();
  if (!backend) co_return pass_on(backend);
  auto writing = (*backend)->commit(store::to_entries(state, cipher_for(key)));
  auto written = co_await writing;
  co_return written;
}

Async<Result<>> Vault::remove_sqlite() { return remove(sqlite_folder_); }

Result<> Vault::check_can_hold_etcd() const { return check_can_own_folder(etcd_folder_); }

Async<Result<>> Vault::clear_etcd() { return worker_.run(std::bind_front(reset_owned_folder, etcd_folder_)); }

Async<Result<>> Vault::remove_etcd() {
  return worker_.run([this] {
    auto removed = remove_owned_folder(etcd_folder_);
    if (removed) removed = remove_owned_folder(salvage_folder_);
    return removed ? io::remove_all(socket_folder_) : removed;
  });
}

// etcd rewrites the data that it is forced on, and a kill would then leave a second cluster in the same epoch.
Async<Result<Snapshot>> Vault::salvage_etcd(NodeId self, Keyring keyring) {
  const store::EtcdPlace original = etcd_place(self);
  if (keyring.in_use().empty() || !original.has_data())
    co_return fail(ErrorKind::unavailable, "it has no copy of the store");
  auto copying = worker_.run([this] {
    auto ready = io::make_empty_folder(socket_folder_);
    if (ready) ready = reset_owned_folder(salvage_folder_);
    return ready ? io::copy_folder(etcd_folder_ + "/member", salvage_folder_ + "/member") : ready;
  });
  const auto copied = co_await copying;
  Result<store::Etcd::Records> records;
  if (copied) {
    const store::EtcdPlace copy{to_string(self), salvage_folder_, socket_folder_};
    auto reading = io::within(salvage_limit, "reading etcd's data", read_alone(copy));
    records = co_await reading;
  } else {
    records = pass_on(copied);
  }
  co_await remove(salvage_folder_);
  if (!records) {
    const auto able = co_await store::check_etcd_can_run(original);
    co_return able ? pass_on(records) : pass_on(able);
  }
  auto state = store::from_entries(records->entries, keyring.cipher());
  if (state && state->all<Cluster>().empty()) co_return fail(ErrorKind::unavailable, "its copy of the store is empty");
  co_return state;
}

}  // namespace shoal::council
