#include "migration/engine/swarm_directory.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::migration {
namespace {

constexpr std::string_view state_file = "docker-state.json";
constexpr std::string_view certificate_file = "certificates/swarm-node.crt";

// Their names are numbers of one length, so this is also their order in time.
Result<std::vector<std::string>> files_in(const std::string& dir, std::string_view suffix) {
  auto names = io::list_dir(dir);
  if (!names) return names;
  std::erase_if(*names, [&](const std::string& name) { return !name.ends_with(suffix); });
  std::ranges::sort(*names);
  for (std::string& name : *names) name = fmt::format("{}/{}", dir, name);
  return names;
}

Result<swarm::RaftFiles> read_raft_files(const std::string& dir) {
  const auto snapshots = files_in(dir + "/snap-v3-encrypted", ".snap");
  const auto logs = snapshots ? files_in(dir + "/wal-v3-encrypted", ".wal") : snapshots;
  if (!logs) return propagate(logs);
  auto text = snapshots->empty() ? "" : io::read_file(snapshots->back());
  if (!text) return propagate(text);
  swarm::RaftFiles files{std::move(*text)};
  for (const std::string& path : *logs) {
    text = io::read_file(path);
    if (!text) return propagate(text);
    files.wal.push_back(std::move(*text));
  }
  return files;
}

}  // namespace

bool SwarmDirectory::is_in_swarm() const { return io::exists(fmt::format("{}/{}", active_, state_file)); }

bool SwarmDirectory::is_set_aside() const { return io::exists(saved_); }

std::string SwarmDirectory::path_of(std::string_view name) const {
  return fmt::format("{}/{}", is_in_swarm() ? active_ : saved_, name);
}

Result<swarm::NodeKey> SwarmDirectory::node_key(std::string_view unlock_key) const {
  const auto file = io::read_file(path_of("certificates/swarm-node.key"));
  return file ? swarm::read_node_key(*file, unlock_key) : propagate(file);
}

Result<protocol::Credentials> SwarmDirectory::credentials(std::string_view unlock_key) const {
  const auto root = io::read_file(path_of("certificates/swarm-root-ca.crt"));
  const auto certificate = root ? io::read_file(path_of(certificate_file)) : root;
  const auto key = certificate ? node_key(unlock_key) : propagate(certificate);
  if (!key) return propagate(key);
  return protocol::Credentials{*root, *certificate, key->private_key};
}

Result<Timestamp> SwarmDirectory::certificate_expiry() const {
  const auto certificate = io::read_file(path_of(certificate_file));
  const auto facts = certificate ? pki::read_certificate(*certificate) : propagate(certificate);
  if (!facts) return propagate(facts);
  return facts->expires_at;
}

Result<SwarmAddresses> SwarmDirectory::addresses() const {
  const auto text = io::read_file(path_of(state_file));
  const auto state = text ? Json::parse(*text) : propagate(text);
  if (!state) return propagate(state, path_of(state_file));
  return SwarmAddresses{(*state)["ListenAddr"].string(), (*state)["AdvertiseAddr"].string(),
                        (*state)["DataPathAddr"].string()};
}

Result<swarm::RaftStates> SwarmDirectory::raft_states(std::string_view unlock_key) const {
  const auto key = node_key(unlock_key);
  const auto files = key ? read_raft_files(path_of("raft")) : propagate(key);
  const auto log = files ? swarm::read_raft_log(*files) : propagate(files);
  auto states = log ? swarm::replay(*log, key->raft_keys) : propagate(log);
  if (!states) return propagate(states, "cannot read " + path_of("raft"));
  return states;
}

Result<> SwarmDirectory::check_can_set_aside() const {
  if (is_set_aside())
    return fail(ErrorKind::conflict, "{} is left from an earlier import; remove it, or move it elsewhere", saved_);
  if (io::read_file("/proc/self/mountinfo").value_or("").contains(fmt::format(" {} ", io::real_path(active_))))
    return fail(ErrorKind::unsupported, "{} is a mount, and cannot be renamed; make it a plain directory", active_);
  return {};
}

Result<> SwarmDirectory::set_aside() const { return io::rename_durably(active_, saved_); }

Result<> SwarmDirectory::put_back() const {
  if (is_in_swarm())
    return fail(ErrorKind::conflict, "the engine is in another Swarm; leave that through the engine's own socket");
  const auto removed = io::remove_all(active_);  // The engine makes an empty one at each start.
  return removed ? io::rename_durably(saved_, active_) : removed;
}

}  // namespace shoal::migration
