#include "app/node/data_dir.hpp"

#include "base/versioned.hpp"
#include "io/os/file.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

namespace shoal::app {
namespace {

// The format of node.json. A file of a newer format is refused.
constexpr int identity_format = 2;
constexpr std::string_view identity_file = "node.json";
constexpr std::string_view leaving_file = "leaving";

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
  if (!outer) return propagate(outer);
  if (outer->sealed.empty()) return decode_versioned<Identity>(text, identity_format);
  const auto plain = pki::unseal(pki::read_unlock_key(unlock_key).value_or(""), identity_file, outer->sealed.data);
  if (!plain) return propagate(plain);
  auto identity = decode_versioned<Identity>(*plain, identity_format);
  if (identity) identity->unlock_key = unlock_key;
  return identity;
}

}  // namespace

Fields<Identity> Identity::fields() {
  return {
      field<&Identity::credentials>("Credentials"),  field<&Identity::manager_address>("ManagerAddress"),
      field<&Identity::data_address>("DataAddress"), field<&Identity::is_pinned>("Pinned"),
      field<&Identity::manager>("Manager"),          field<&Identity::managers>("Managers"),
      field<&Identity::listen>("ListenAddress"),     field<&Identity::advertise>("AdvertiseAddress"),
      field<&Identity::evicted_reason>("ShutOut"),   field<&Identity::refused_epoch>("RefusedEpoch"),
  };
}

Result<std::optional<Identity>> DataDir::load_identity(const std::string& unlock_key) const {
  const std::string path = path_of(identity_file);
  const auto text = io::read_secret_file(path);
  if (failed_with(text, ErrorKind::not_found) || is_leaving()) return std::nullopt;
  if (!text) return propagate(text);
  auto identity = from_text(*text, unlock_key);
  if (!identity) return propagate(identity, "cannot read " + path);
  const auto principal = protocol::principal_of(identity->credentials.certificate);
  if (!principal) return propagate(principal, "cannot read " + path);
  return std::move(*identity);
}

Async<Result<>> DataDir::save_identity(const Identity& identity) {
  return worker_.run([this, text = to_text(identity)]() -> Result<> {
    if (!text) return propagate(text);
    // Drop the marker of an unfinished leave: applying the new cluster's view removes whatever that left behind.
    if (auto removed = io::remove_all(path_of(leaving_file)); !removed) return removed;
    return io::replace_secret_file(path_of(identity_file), *text);
  });
}

Async<Result<>> DataDir::adopt_store(Result<std::optional<Identity>> identity) {
  std::optional<bool> is_replicated;
  // Only a manager's identity is ever sealed.
  if (!failed_with(identity, ErrorKind::unauthorized)) {
    if (!identity || !*identity || !(*identity)->manager || (*identity)->manager->store_key.empty()) co_return {};
    is_replicated = (*identity)->manager->is_replicated;
  }
  auto adopted = co_await state_dir_.adopt_store(is_replicated);
  co_return adopted;
}

Async<Result<>> DataDir::begin_leaving() {
  auto adoption = adopt_store(load_identity(""));
  const auto adopted = co_await adoption;
  if (!adopted) co_return adopted;
  auto removal = worker_.run([this] {
    const auto marked = io::replace_file(path_of(leaving_file), "", {.durable = true});
    return marked ? io::remove_all(path_of(identity_file)) : marked;
  });
  auto removed = co_await removal;
  if (removed) removed = co_await state_dir_.remove_sqlite();
  if (removed) removed = co_await state_dir_.remove_etcd();
  co_return removed;
}

bool DataDir::has_identity() const { return io::exists(path_of(identity_file)); }

bool DataDir::is_leaving() const { return io::exists(path_of(leaving_file)); }

Async<Result<>> DataDir::finish_leaving() {
  return worker_.run([this] { return io::remove_all(path_of(leaving_file)); });
}

}  // namespace shoal::app
