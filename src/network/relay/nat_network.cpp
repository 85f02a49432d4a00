#include "network/relay/nat_network.hpp"

#include "network/relay/nat_address_map.hpp"

namespace shoal::network {
namespace {

std::string network_path() { return fmt::format("/networks/{}", nat_network_name); }

}  // namespace

Json nat_network_body(std::string_view system, Cidr subnet) {
  Json body = Json::Object{
      {"Name", nat_network_name}, {"CheckDuplicate", true}, {"Driver", system == "windows" ? "nat" : "bridge"}};
  body.edit("IPAM").edit("Config").push_back(
      Json::Object{{"Subnet", to_string(subnet)}, {"Gateway", to_string(gateway_of(subnet))}});
  // Containers would otherwise ask the engine's name server first, which knows each of them by its container's name.
  if (system == "windows") body.edit("Options").set("com.docker.network.windowsshim.disable_gatewaydns", "true");
  return body;
}

Async<Result<>> ensure_nat_network(engine::Client& engine, Cidr subnet) {
  auto inspect = engine.call("GET", network_path());
  const auto found = co_await inspect;
  if (found) {
    for (const Json& range : (*found)["IPAM"]["Config"].items()) {
      if (range["Subnet"].string() == to_string(subnet)) co_return {};
    }
    co_return fail(ErrorKind::conflict,
                   "the engine has it with another subnet than {}; remove it with `docker network rm`", subnet);
  }
  if (found.error().kind != ErrorKind::not_found) co_return propagate(found);
  const auto version = co_await engine.negotiate_version();
  if (!version) co_return propagate(version);
  auto create = engine.call("POST", "/networks/create", nat_network_body(version->os, subnet));
  const auto created = co_await create;
  if (!created) co_return propagate(created);
  co_return {};
}

Async<Result<>> remove_nat_network(engine::Client& engine) {
  auto remove = engine.call("DELETE", network_path(), {}, engine::removal_timeout);
  const auto removed = co_await remove;
  if (!removed && removed.error().kind != ErrorKind::not_found)
    co_return propagate(removed, fmt::format("removing network {}", nat_network_name));
  co_return {};
}

}  // namespace shoal::network
