#include "network/linux/saved_state.hpp"

#include "base/log.hpp"
#include "io/os/file.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {

SaveResult save_state(const Topology& topology, const Keys& keys, const Dirs& dirs) {
  const std::string text = save_topology(topology);
  SaveResult saved{.live = io::replace_file(live_topology_path(dirs), text)};
  if (!io::exists(router_keys_path(dirs)))
    saved.persistent = io::replace_file(router_keys_path(dirs), save_keys(keys), {.durable = true});
  if (saved.persistent) saved.persistent = io::replace_file(topology_path(dirs), text);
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
