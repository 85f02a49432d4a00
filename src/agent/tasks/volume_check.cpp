#include "agent/tasks/volume_check.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/objects/volume.hpp"

namespace shoal::agent {
namespace {

const Driver* driver_asked_for(const Mount& mount) {
  if (!is_named_volume(mount) || !mount.volume || !mount.volume->driver) return nullptr;
  const Driver& driver = *mount.volume->driver;
  return driver.name.empty() && driver.options.empty() ? nullptr : &driver;
}

// Only the keys, because a value may hold a password.
std::set<std::string> differing_options(const Labels& wanted, const Labels& actual) {
  std::vector<Labels::value_type> differing;
  std::ranges::set_symmetric_difference(wanted, actual, std::back_inserter(differing));
  std::set<std::string> keys;
  for (const auto& [key, value] : differing) keys.insert(key);
  return keys;
}

}  // namespace

Result<> compare_volume(const Mount& mount, const engine::Volume& existing) {
  const Driver* wanted = driver_asked_for(mount);
  if (wanted == nullptr) return {};
  constexpr std::string_view remedy =
      "give the volume a new name in the spec, or save its data and remove it with `docker volume rm` on that node";
  const bool is_local = existing.driver.name == local_volume_driver;
  // A plugin goes by several names, with or without its tag, so only the local driver can be told from another.
  if (!wanted->name.empty() && (wanted->name == local_volume_driver) != is_local) {
    return fail(ErrorKind::invalid, "volume {} exists on this node with the driver {}, not {}; {}", existing.name,
                existing.driver.name, wanted->name, remedy);
  }
  // An engine does not know the options of a plugin's volume that was made through another engine.
  if (wanted->options.empty() || (!is_local && existing.driver.options.empty())) return {};
  const auto keys = differing_options(wanted->options, existing.driver.options);
  if (keys.empty()) return {};
  return fail(ErrorKind::invalid, "volume {} exists on this node with other driver options ({}); {}", existing.name,
              join(keys, ", "), remedy);
}

Async<Result<>> check_volumes(engine::Client& engine, std::vector<Mount> mounts) {
  for (const Mount& mount : mounts) {
    if (driver_asked_for(mount) == nullptr) continue;
    const auto existing = co_await engine::inspect_volume(engine, mount.source);
    if (!existing) co_return propagate(existing);
    if (auto same = *existing ? compare_volume(mount, **existing) : Result<>{}; !same) co_return same;
  }
  co_return {};
}

}  // namespace shoal::agent
