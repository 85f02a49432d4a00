#include "app/node/data_dir.hpp"

#include "app/node/damaged_files.hpp"
#include "app/node/identity_text.hpp"
#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/os/file.hpp"
#include "network/saved_topology.hpp"

namespace shoal::app {
namespace {

constexpr std::string_view identity_file = "node.json";
constexpr std::string_view spare_identity_file = "node.json.spare";
constexpr std::string_view leaving_file = "leaving";

Result<Identity> read_identity(const std::string& path, const std::string& unlock_key) {
  const auto text = io::read_secret_file(path);
  if (!text) return propagate(text);
  auto identity = identity_from_text(*text, unlock_key);
  if (!identity) return propagate(identity, "cannot read " + path);
  return identity;
}

// A file that is sealed with another key has passed its checksum.
bool is_intact(const Result<Identity>& read) { return read || failed_with(read, ErrorKind::unauthorized); }

bool is_damaged(const Result<Identity>& read) {
  return !is_intact(read) && !failed_with(read, ErrorKind::not_found) && !failed_with(read, ErrorKind::unsupported);
}

Result<> copy_identity(const std::string& from, const std::string& to) {
  const auto text = io::read_secret_file(from);
  if (!text) return propagate(text);
  return io::replace_secret_file(to, *text);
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
  if (is_leaving() || !has_identity()) return std::nullopt;
  const std::string path = path_of(identity_file);
  auto identity = read_identity(path, unlock_key);
  if (identity) return std::move(*identity);
  const bool is_missing = failed_with(identity, ErrorKind::not_found);
  if (!is_missing && !is_damaged(identity)) return propagate(identity);
  const std::string spare = path_of(spare_identity_file);
  return fail(ErrorKind::internal,
              "{}; put {} in its place and restart the daemon, or run `docker swarm leave --force`, which keeps the "
              "present files in damaged/, and then join again or run `shoal restore`",
              is_missing ? path + " is missing, though this node was in a cluster" : identity.error().message,
              is_intact(read_identity(spare, "")) ? "a copy of " + spare : "an intact copy");
}

Async<Result<std::optional<Identity>>> DataDir::open_identity(std::string unlock_key) {
  return worker_.run([this, unlock_key = std::move(unlock_key)] {
    if (const auto repaired = repair_identity(); !repaired) log::warning("{}", repaired.error().message);
    return load_identity(unlock_key);
  });
}

// Makes either of node.json and its spare from the other. A missing node.json may have been removed on purpose, and an
// intact spare that differs may hold the only copy of the store's key, so those two are left as they are.
Result<> DataDir::repair_identity() const {
  if (is_leaving()) return {};
  const std::string path = path_of(identity_file);
  const std::string spare_path = path_of(spare_identity_file);
  const auto identity = read_identity(path, "");
  const auto spare = read_identity(spare_path, "");
  if (is_intact(identity)) {
    const bool defeats_autolock = spare && !identity;
    return is_intact(spare) && !defeats_autolock ? Result<>{} : copy_identity(path, spare_path);
  }
  if (!is_damaged(identity) || !is_intact(spare)) return {};
  const auto kept = set_aside(path_, {path});
  if (!kept) return propagate(kept);
  log::warning("{}; going on with {}, and keeping the damaged file in {}", identity.error().message, spare_path, *kept);
  return copy_identity(spare_path, path);
}

Async<Result<>> DataDir::save_identity(const Identity& identity) {
  return worker_.run([this, text = identity_to_text(identity)]() -> Result<> {
    if (!text) return propagate(text);
    // Drop the marker of an unfinished leave: applying the new cluster's view removes whatever that left behind.
    if (auto removed = io::remove_all(path_of(leaving_file)); !removed) return removed;
    // The spare goes first, so that a kill never leaves one with an outdated key.
    if (auto removed = io::remove_all(path_of(spare_identity_file)); !removed) return removed;
    if (auto saved = io::replace_secret_file(path_of(identity_file), *text); !saved) return saved;
    if (const auto saved = io::replace_secret_file(path_of(spare_identity_file), *text); !saved)
      log::warning("{}", saved.error().message);
    return {};
  });
}

Async<Result<>> DataDir::take_files_from(std::string other_dir) {
  const bool has_store = io::exists(other_dir + "/store");
  Result<> done;
  if (has_store) done = co_await state_dir_.remove_sqlite();
  for (const std::string_view name : {std::string_view{"store"}, identity_file}) {
    const std::string source = fmt::format("{}/{}", other_dir, name);
    const auto move = std::bind_front(io::rename_durably, source, path_of(name));
    if (done && io::exists(source)) done = co_await worker_.run(move);
  }
  co_return done;
}

// The identity goes last, so that a node which is killed halfway still counts as damaged.
Async<Result<std::string>> DataDir::set_files_aside() {
  return worker_.run([this] {
    std::vector<std::string> paths = state_dir_.owned_dirs();
    paths.push_back(path_of(spare_identity_file));
    paths.push_back(path_of(identity_file));
    return set_aside(path_, paths);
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
    auto done = io::replace_file(path_of(leaving_file), "", {.durable = true});
    if (done) done = io::remove_all(path_of(spare_identity_file));
    return done ? io::remove_all(path_of(identity_file)) : done;
  });
  auto removed = co_await removal;
  if (removed) removed = co_await state_dir_.remove_sqlite();
  if (removed) removed = co_await state_dir_.remove_etcd();
  co_return removed;
}

// A store alone proves nothing, because an init that was killed leaves one. Only a member has saved a topology.
bool DataDir::has_identity() const {
  if (io::exists(path_of(identity_file)) || io::exists(path_of(spare_identity_file))) return true;
  return !is_leaving() && io::exists(network::topology_path({.data = path_})) && !state_dir_.owned_dirs().empty();
}

bool DataDir::is_leaving() const { return io::exists(path_of(leaving_file)); }

Async<Result<>> DataDir::finish_leaving() {
  return worker_.run([this] { return io::remove_all(path_of(leaving_file)); });
}

}  // namespace shoal::app
