#include "app/data_folder.hpp"

#include "base/versioned.hpp"
#include "io/file.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

namespace shoal::app {
namespace {

constexpr int identity_format = 1;
constexpr std::string_view identity_file = "node.json";
constexpr std::string_view store_folder = "store";
constexpr std::string_view leaving_file = "leaving";

store::Cipher cipher_for(const Bytes& key) {
  return {.seal = std::bind_front(pki::seal, key.data), .unseal = std::bind_front(pki::unseal, key.data)};
}

struct SealedIdentity {
  Bytes sealed;

  static Fields<SealedIdentity> fields() { return {field<&SealedIdentity::sealed>("Sealed")}; }
};

Result<std::string> to_text(const Identity& identity) {
  std::string plain = encode_versioned(identity, identity_format);
  if (identity.unlock_key.empty()) return plain;
  const auto key = pki::read_unlock_key(identity.unlock_key);
  if (!key) return key;
  return encode_versioned(SealedIdentity{{pki::seal(*key, identity_file, plain)}}, identity_format);
}

Result<Identity> from_text(const std::string& text, const std::string& unlock_key) {
  const auto outer = decode_versioned<SealedIdentity>(text, identity_format);
  if (!outer) return pass_on(outer);
  if (outer->sealed.empty()) return decode_versioned<Identity>(text, identity_format);
  const auto plain = pki::unseal(pki::read_unlock_key(unlock_key).value_or(""), identity_file, outer->sealed.data);
  if (!plain) return pass_on(plain);
  auto identity = decode_versioned<Identity>(*plain, identity_format);
  if (identity) identity->unlock_key = unlock_key;
  return identity;
}

}  // namespace

Fields<ManagerIdentity> ManagerIdentity::fields() {
  return {field<&ManagerIdentity::listen>("ListenAddress"), field<&ManagerIdentity::store_key>("StoreKey")};
}

Fields<Identity> Identity::fields() {
  return {
      field<&Identity::credentials>("Credentials"),  field<&Identity::manager_address>("ManagerAddress"),
      field<&Identity::data_address>("DataAddress"), field<&Identity::is_pinned>("Pinned"),
      field<&Identity::manager>("Manager"),
  };
}

Result<std::optional<Identity>> DataFolder::load_identity(const std::string& unlock_key) const {
  const std::string path = path_of(identity_file);
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found) || is_leaving()) return std::nullopt;
  if (!text) return pass_on(text);
  auto identity = from_text(*text, unlock_key);
  if (!identity) return pass_on(identity, "cannot read " + path);
  const auto principal = protocol::principal_of(identity->credentials.certificate);
  if (!principal) return pass_on(principal, "cannot read " + path);
  return std::move(*identity);
}

Async<Result<>> DataFolder::save_identity(const Identity& identity) {
  return worker_.run([this, text = to_text(identity)]() -> Result<> {
    if (!text) return pass_on(text);
    // The new cluster's view clears away whatever the last leave has not yet.
    if (auto removed = io::remove_all(path_of(leaving_file)); !removed) return removed;
    return io::replace_file(path_of(identity_file), *text, {.durable = true});
  });
}

Async<Result<store::Store>> DataFolder::open_store(Bytes key) {
  auto opening = worker_.run(std::bind_front(store::open_sqlite, path_of(store_folder) + "/state.db"));
  auto backend = co_await opening;
  if (!backend) co_return pass_on(backend);
  auto loading = store::Store::open(std::move(*backend), cipher_for(key));
  auto store = co_await loading;
  if (!store) co_return pass_on(store, "cannot read " + path_of(store_folder));
  co_return store;
}

Async<Result<store::Store>> DataFolder::create_store(Bytes key) {
  auto emptying = worker_.run([folder = path_of(store_folder)] {
    const auto removed = io::remove_all(folder);
    return removed ? io::make_folder(folder) : removed;
  });
  const auto emptied = co_await emptying;
  if (!emptied) co_return pass_on(emptied);
  auto store = co_await open_store(std::move(key));
  co_return store;
}

Async<Result<>> DataFolder::begin_leaving() {
  return worker_.run([this]() -> Result<> {
    if (auto marked = io::replace_file(path_of(leaving_file), "", {.durable = true}); !marked) return marked;
    if (auto removed = io::remove_all(path_of(identity_file)); !removed) return removed;
    return io::remove_all(path_of(store_folder));
  });
}

bool DataFolder::is_leaving() const { return io::exists(path_of(leaving_file)); }

Async<Result<>> DataFolder::finish_leaving() {
  return worker_.run([this] { return io::remove_all(path_of(leaving_file)); });
}

}  // namespace shoal::app
