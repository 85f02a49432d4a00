#include "agent/engine/backing_networks.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "engine/containers.hpp"
#include "io/http/url.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {

std::shared_ptr<io::Semaphore> BackingNetworks::lock_for(const std::string& name) {
  std::erase_if(locks_, [](const auto& entry) { return entry.second.expired(); });
  auto lock = locks_[name].lock();
  if (!lock) locks_[name] = lock = std::make_shared<io::Semaphore>(1);
  return lock;
}

Json BackingNetworks::create_body(const Network& network) const {
  Json body = is_overlay(network) ? data_plane_.backing_network(network) : to_json(network.spec);
  // The engine takes all of such a network's settings from the local one that it names, and refuses any beside them.
  if (network.spec.config_from && !network.spec.config_from->network.empty()) {
    for (const std::string_view key : {"IPAM", "Options", "Labels", "EnableIPv4"}) body.erase(key);
  }
  body.set("Name", backing_name(network));
  body.set("CheckDuplicate", true);
  return body;
}

Async<Result<>> BackingNetworks::ensure(Network network) {
  if (network.predefined || (is_overlay(network) && data_plane_.shared_network())) co_return {};
  const std::string name = backing_name(network);
  const auto lock = lock_for(name);
  const auto permit = co_await lock->acquire();
  auto inspect = engine_.call("GET", "/networks/" + io::escape(name));
  const auto found = co_await inspect;
  if (found) co_return {};
  if (found.error().kind != ErrorKind::not_found) co_return propagate(found);
  auto create = engine_.call("POST", "/networks/create", create_body(network));
  const auto created = co_await create;
  if (!created) co_return propagate(created, fmt::format("creating network {} on this node", network.spec.name));
  co_return {};
}

Async<Result<>> BackingNetworks::collect_networks(std::function<bool(const NetworkId&)> is_needed,
                                                  std::function<void()> on_removed) {
  auto listing = engine_.call("GET", "/networks");
  const auto networks = co_await listing;
  if (!networks) co_return propagate(networks);
  auto earlier = std::exchange(unneeded_, {});
  for (const Json& network : networks->items()) {
    const std::string& name = network["Name"].string();
    const auto backed = parse_backing_name(name);
    if (!backed || is_needed(backed->id)) continue;
    unneeded_[name] = earlier[name];
    if (removals_.contains(name)) continue;
    removals_[name] = io::Job{remove(name, std::bind_front(is_needed, backed->id), on_removed),
                              [this, name] { removals_.erase(name); }};
  }
  if (unneeded_.empty()) co_return {};
  co_return fail(ErrorKind::conflict, "{} networks are still being removed", unneeded_.size());
}

Async<> BackingNetworks::remove(std::string name, std::function<bool()> is_needed, std::function<void()> on_removed) {
  const auto lock = lock_for(name);
  const auto permit = co_await lock->acquire();
  if (is_needed()) co_return;
  const auto removed = co_await delete_network(name);
  if (removed) {
    unneeded_.erase(name);
    on_removed();
    co_return;
  }
  log::debug("removing network {}: {}", name, removed.error().message);
  if (unneeded_.contains(name)) unneeded_[name] = removed.error().message;
  co_await drop_stale_endpoints(name);
}

Async<Result<>> BackingNetworks::delete_network(std::string name) {
  auto removal = engine_.call("DELETE", "/networks/" + io::escape(name), {}, engine::removal_timeout);
  const auto removed = co_await removal;
  if (!removed && removed.error().kind != ErrorKind::not_found) co_return propagate(removed);
  co_return {};
}

// An engine that was killed may keep the endpoint of a container that is gone, and then never removes the network.
Async<> BackingNetworks::drop_stale_endpoints(std::string name) {
  auto inspect = engine_.call("GET", "/networks/" + io::escape(name), {}, engine::removal_timeout);
  const auto network = co_await inspect;
  if (!network) co_return;
  for (const auto& [id, endpoint] : (*network)["Containers"].members()) {
    const std::string& holder = endpoint["Name"].string();
    const auto container = co_await engine::inspect_container(engine_, holder);
    if (!container || *container) continue;
    log::warning("dropping the endpoint that the engine has kept for {} on {}", holder, name);
    co_await engine::disconnect_container(engine_, holder, name);
  }
}

}  // namespace shoal::agent
