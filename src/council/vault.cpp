#include "council/vault.hpp"

#include "io/file.hpp"
#include "pki/secret.hpp"

namespace shoal::council {
namespace {

constexpr Duration salvage_limit = 2min;

Async<Result<store::Etcd::Records>> read_alone(store::EtcdPlace place) {
  const auto server = store::EtcdServer::start(place, store::EtcdStart::go_solo);
  if (!server) co_return pass_on(server);
  const auto serving = co_await (*server)->until_serving();
  if (!serving) co_return pass_on(serving);
  const store::Etcd etcd = place.client();
  auto records = co_await etcd.load();
  co_return records;
}

}  // namespace

store::Cipher cipher_for(const Bytes& key) {
  return {.seal = std::bind_front(pki::seal, key.data), .unseal = std::bind_front(pki::unseal, key.data)};
}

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
  return worker_.run(std::bind_front(io::remove_all, std::move(folder)));
}

Async<Result<store::Store>> Vault::open_sqlite(Bytes key) {
  auto backend = co_await open_backend();
  if (!backend) co_return pass_on(backend);
  auto loading = store::Store::open(std::move(*backend), cipher_for(key));
  auto store = co_await loading;
  if (!store) co_return pass_on(store, "cannot read " + sqlite_folder_);
  if (!store->durable().all<Cluster>().empty()) co_return store;
  co_return fail(
      ErrorKind::internal,
      "its store is empty; put the data folder back, or run `docker swarm leave --force` and `shoal restore`");
}

Async<Result<>> Vault::create_sqlite(Bytes key, Snapshot state) {
  auto emptying = worker_.run(std::bind_front(io::make_empty_folder, sqlite_folder_));
  const auto emptied = co_await emptying;
  if (!emptied) co_return emptied;
  const auto backend = co_await open_backend();
  if (!backend) co_return pass_on(backend);
  auto writing = (*backend)->commit(store::to_entries(state, cipher_for(key)));
  auto written = co_await writing;
  co_return written;
}

Async<Result<>> Vault::remove_sqlite() { return remove(sqlite_folder_); }

Async<Result<>> Vault::clear_etcd() { return worker_.run(std::bind_front(io::make_empty_folder, etcd_folder_)); }

Async<Result<>> Vault::remove_etcd() {
  return worker_.run([this] {
    Result<> removed;
    for (const std::string& folder : {etcd_folder_, salvage_folder_, socket_folder_}) {
      if (removed) removed = io::remove_all(folder);
    }
    return removed;
  });
}

// etcd rewrites the data that it is forced on, and a kill would then leave a second cluster in the same epoch.
Async<Result<Snapshot>> Vault::salvage_etcd(NodeId self, Bytes key) {
  if (key.empty() || !etcd_place(self).has_data())
    co_return fail(ErrorKind::unavailable, "it has no copy of the store");
  auto copying = worker_.run([this] {
    auto ready = io::make_empty_folder(socket_folder_);
    if (ready) ready = io::make_empty_folder(salvage_folder_);
    return ready ? io::copy_folder(etcd_folder_, salvage_folder_) : ready;
  });
  const auto copied = co_await copying;
  if (!copied) co_return pass_on(copied);
  const store::EtcdPlace copy{to_string(self), salvage_folder_, socket_folder_};
  auto reading = io::within(salvage_limit, "reading etcd's data", read_alone(copy));
  const auto records = co_await reading;
  co_await remove(salvage_folder_);
  if (!records) co_return pass_on(records);
  auto state = store::from_entries(records->entries, cipher_for(key));
  if (state && state->all<Cluster>().empty()) co_return fail(ErrorKind::unavailable, "its copy of the store is empty");
  co_return state;
}

}  // namespace shoal::council
