#include "network/linux/saved_state.hpp"

#include "base/log.hpp"
#include "io/file.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {

Saved save_state(const Topology& topology, const Keys& keys, const Folders& folders) {
  const std::string text = save_topology(topology);
  Saved saved{.live = io::replace_file(live_topology_path(folders), text)};
  if (!io::exists(router_keys_path(folders)))
    saved.lasting = io::replace_file(router_keys_path(folders), save_keys(keys), {.durable = true});
  if (saved.lasting) saved.lasting = io::replace_file(topology_path(folders), text);
  return saved;
}

Result<Ptr<Topology>> restore_topology_files(const Folders& folders) {
  auto lasting = read_topology(topology_path(folders));
  if (!lasting || !*lasting) return lasting;
  const Stamp& stamp = (*lasting)->stamp;
  auto live = read_topology(live_topology_path(folders));
  if (live && *live && (*live)->stamp.cluster == stamp.cluster && !is_older((*live)->stamp, stamp)) return live;
  if (const auto copied = io::replace_file(live_topology_path(folders), save_topology(**lasting)); !copied) {
    log::warning("{}", copied.error().message);
  }
  return lasting;
}

Result<Keys> restore_keys(const Folders& folders) {
  const auto text = io::read_file(router_keys_path(folders));
  if (failed_with(text, ErrorKind::not_found)) return make_keys();
  if (!text) return pass_on(text);
  auto keys = load_keys(*text);
  if (keys) return keys;
  if (failed_with(keys, ErrorKind::unsupported)) return pass_on(keys, router_keys_path(folders));
  // The manager tells the other nodes of the new ones.
  log::warning("replacing {}: {}", router_keys_path(folders), keys.error().message);
  if (const auto removed = io::remove_all(router_keys_path(folders)); !removed) return pass_on(removed);
  return make_keys();
}

Result<> remove_state(const Folders& folders) {
  if (auto removed = io::remove_all(router_keys_path(folders)); !removed) return removed;
  if (auto removed = io::remove_all(live_topology_path(folders)); !removed) return removed;
  return io::remove_all(topology_path(folders));
}

}  // namespace shoal::network
