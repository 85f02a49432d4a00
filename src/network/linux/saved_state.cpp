#include "network/linux/saved_state.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.hpp"
#include "io/os/file.hpp"
#include "network/saved_topology.hpp"
#include "network/topology_log.hpp"

namespace shoal::network {
namespace {

// False if the file is not as it was left, or takes only a part of the text.
bool append_to_file(const std::string& path, std::size_t expected_size, std::string_view text) {
  const io::Fd file{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  return file && std::cmp_equal(::lseek(file.get(), 0, SEEK_END), expected_size) &&
         std::cmp_equal(::write(file.get(), text.data(), text.size()), text.size());
}

}  // namespace

SaveResult StateSaver::save(Ptr<Topology> topology, const Keys& keys) {
  const auto entry = saved_ ? topology_log_entry(*saved_, *topology) : std::nullopt;
  saved_ = std::move(topology);
  std::string whole;
  const auto write = [&](const std::string& path, FileSizes& sizes) -> Result<> {
    if (entry && sizes.total + entry->size() <= 2 * sizes.first_line && append_to_file(path, sizes.total, *entry)) {
      sizes.total += entry->size();
      return {};
    }
    if (whole.empty()) whole = save_topology(*saved_);
    auto replaced = io::replace_file(path, whole);
    sizes = replaced ? FileSizes{whole.size(), whole.size()} : FileSizes{};
    return replaced;
  };
  SaveResult saved{.live = write(live_topology_path(dirs_), live_)};
  if (!io::exists(router_keys_path(dirs_))) {
    persistent_ = {};
    saved.persistent = io::replace_file(router_keys_path(dirs_), save_keys(keys), {.durable = true});
  }
  if (saved.persistent) saved.persistent = write(topology_path(dirs_), persistent_);
  return saved;
}

Result<Ptr<Topology>> restore_topology_files(const Dirs& dirs) {
  auto persistent = read_topology(topology_path(dirs));
  if (!persistent || !*persistent) return persistent;
  const ViewVersion& view_version = (*persistent)->view_version;
  auto live = read_topology(live_topology_path(dirs));
  if (live && *live && (*live)->view_version.cluster == view_version.cluster &&
      !is_older((*live)->view_version, view_version))
    return live;
  if (const auto copied = io::replace_file(live_topology_path(dirs), save_topology(**persistent)); !copied) {
    log::warning("{}", copied.error().message);
  }
  return persistent;
}

Result<Keys> restore_keys(const Dirs& dirs) {
  const auto text = io::read_file(router_keys_path(dirs));
  if (failed_with(text, ErrorKind::not_found)) return make_keys();
  if (!text) return propagate(text);
  auto keys = load_keys(*text);
  if (keys) return keys;
  if (failed_with(keys, ErrorKind::unsupported)) return propagate(keys, router_keys_path(dirs));
  // The manager tells the other nodes of the new ones.
  log::warning("replacing {}: {}", router_keys_path(dirs), keys.error().message);
  if (const auto removed = io::remove_all(router_keys_path(dirs)); !removed) return propagate(removed);
  return make_keys();
}

Result<> remove_state(const Dirs& dirs) {
  if (auto removed = io::remove_all(router_keys_path(dirs)); !removed) return removed;
  if (auto removed = io::remove_all(live_topology_path(dirs)); !removed) return removed;
  return io::remove_all(topology_path(dirs));
}

}  // namespace shoal::network
