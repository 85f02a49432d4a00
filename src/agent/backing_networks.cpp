#include "agent/backing_networks.hpp"

#include "base/codec.hpp"
#include "io/url.hpp"
#include "model/backing.hpp"

namespace shoal::agent {

std::shared_ptr<io::Semaphore> BackingNetworks::turn_for(const std::string& name) {
  std::erase_if(turns_, [](const auto& entry) { return entry.second.expired(); });
  auto turn = turns_[name].lock();
  if (!turn) turns_[name] = turn = std::make_shared<io::Semaphore>(1);
  return turn;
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
  if (network.predefined) co_return {};
  const std::string name = backing_name(network);
  const auto turn = turn_for(name);
  const auto permit = co_await turn->acquire();
  auto inspecting = engine_.call("GET", "/networks/" + io::escape(name));
  const auto found = co_await inspecting;
  if (found) co_return {};
  if (found.error().kind != ErrorKind::not_found) co_return pass_on(found);
  auto creating = engine_.call("POST", "/networks/create", create_body(network));
  const auto created = co_await creating;
  if (!created) co_return pass_on(created, fmt::format("creating network {} on this node", network.spec.name));
  co_return {};
}

Async<Result<>> BackingNetworks::sweep(std::function<bool(const NetworkId&)> is_needed) {
  auto listing = engine_.call("GET", "/networks");
  const auto networks = co_await listing;
  if (!networks) co_return pass_on(networks);
  Result<> outcome;
  for (const Json& network : networks->items()) {
    const auto backed = parse_backing_name(network["Name"].string());
    if (!backed || is_needed(backed->id)) continue;
    const auto removed = co_await remove(network["Name"].string());
    if (!removed) outcome = pass_on(removed, fmt::format("removing network {}", backed->name));
  }
  co_return outcome;
}

Async<Result<>> BackingNetworks::remove(std::string name) {
  const auto turn = turn_for(name);
  const auto permit = co_await turn->acquire();
  auto removing = engine_.call("DELETE", "/networks/" + io::escape(name));
  const auto removed = co_await removing;
  if (!removed && removed.error().kind != ErrorKind::not_found) co_return pass_on(removed);
  co_return {};
}

}  // namespace shoal::agent
