#include "network/linux/plugin.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "io/http/server.hpp"
#include "model/view/backing_network.hpp"
#include "network/data_plane.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

using Object = Json::Object;

constexpr std::size_t max_request_size = std::size_t{4} << 20;  // A call lists every port that the container exposes.

// These calls need no action, because the topology already determines everything that they ask for.
constexpr std::array<std::string_view, 9> calls_to_acknowledge{
    "/NetworkDriver.CreateNetwork",
    "/NetworkDriver.DeleteNetwork",
    "/NetworkDriver.Leave",
    "/NetworkDriver.DiscoverNew",
    "/NetworkDriver.DiscoverDelete",
    "/NetworkDriver.ProgramExternalConnectivity",
    "/NetworkDriver.RevokeExternalConnectivity",
    "/IpamDriver.ReleasePool",
    "/IpamDriver.ReleaseAddress",
};

Result<Json> request_pool(const Json& request) {
  const auto pool = Cidr::parse(request["Pool"].string());
  if (!pool) {
    return fail(ErrorKind::invalid,
                "the driver shoal only backs the cluster's IPv4 networks; create one with `--driver overlay`");
  }
  return Object{{"PoolID", to_string(*pool)}, {"Pool", to_string(*pool)}};
}

Result<Json> request_address(const Json& request) {
  const auto pool = Cidr::parse(request["PoolID"].string());
  const auto address = Ipv4::parse(request["Address"].string());
  if (!pool || !address) {
    return fail(ErrorKind::invalid, "this network's addresses come from the cluster; use Shoal's socket");
  }
  return Object{{"Address", to_string(Cidr{*address, pool->prefix})}};
}

// The calls that need nothing but the request.
Result<Json> answer_stateless_call(std::string_view path, const Json& request) {
  if (path == "/Plugin.Activate") return Object{{"Implements", Json::Array{"NetworkDriver", "IpamDriver"}}};
  if (path == "/NetworkDriver.GetCapabilities") return Object{{"Scope", "local"}, {"ConnectivityScope", "global"}};
  if (path == "/IpamDriver.GetCapabilities") {
    return Object{{"RequiresMACAddress", false}, {"RequiresRequestReplay", false}};
  }
  if (path == "/IpamDriver.GetDefaultAddressSpaces") {
    return Object{{"LocalDefaultAddressSpace", plugin_name}, {"GlobalDefaultAddressSpace", plugin_name}};
  }
  if (path == "/IpamDriver.RequestPool") return request_pool(request);
  if (path == "/IpamDriver.RequestAddress") return request_address(request);
  if (std::ranges::find(calls_to_acknowledge, path) != calls_to_acknowledge.end()) return Object{};
  return fail(ErrorKind::unsupported, "the driver shoal has no call {}", path);
}

// The engine rejects a reply that sets a MAC address which the request already gave.
Result<Json> describe_interface(const Json& requested, Ipv4 address) {
  const std::string mac = to_string(mac_of(address));
  const std::string& requested_mac = requested["MacAddress"].string();
  if (requested_mac.empty()) return Object{{"Interface", Object{{"MacAddress", mac}}}};
  if (requested_mac == mac) return Object{};
  return fail(ErrorKind::invalid, "an overlay network is routed, and chooses MAC addresses itself; do not set one");
}

Async<Result<Json>> create_endpoint(Attachments& attachments, Json request) {
  const auto address = Cidr::parse(request["Interface"]["Address"].string());
  if (!address) co_return fail(ErrorKind::invalid, "the request gives the endpoint no IPv4 address");
  auto reply = describe_interface(request["Interface"], address->address);
  if (!reply) co_return reply;
  const std::string& interface_name = request["Options"][interface_name_option].string();
  const auto created = co_await attachments.create(request["EndpointID"].string(), address->address, interface_name);
  if (!created) co_return propagate(created);
  co_return reply;
}

Json describe(const Attachment& attachment) {
  constexpr int connected_route = 1;
  Json reply = Object{{"InterfaceName", Object{{"SrcName", attachment.link}, {"DstPrefix", attachment.name_prefix}}},
                      {"DisableGatewayService", !attachment.gateway && !attachment.wants_bridge}};
  if (attachment.gateway) reply.set("Gateway", to_string(*attachment.gateway));
  for (const Cidr range : attachment.on_link) {
    reply.edit("StaticRoutes").push_back(Object{{"Destination", to_string(range)}, {"RouteType", connected_route}});
  }
  return reply;
}

io::Response to_response(const Result<Json>& reply) {
  if (reply) return io::json_response(200, reply->dump());
  // The engine takes 404 to mean that the call is not implemented, and for some calls goes on without it.
  const int status = reply.error().kind == ErrorKind::unsupported ? 404 : 500;
  return io::json_response(status, Json{Object{{"Err", reply.error().message}}}.dump());
}

Async<> handle(io::Exchange& exchange, Attachments& attachments) {
  const auto body = co_await exchange.read_body(max_request_size);
  if (!body) co_return;
  const std::string path = exchange.request().target;
  const Json request = Json::parse(*body).value_or(Json{});  // Some calls come without a body.
  const auto reply = co_await answer_plugin_call(attachments, path, request);
  if (!reply) log::debug("refused the engine's {}: {}", path, reply.error().message);
  co_await exchange.respond(to_response(reply));
}

}  // namespace

Async<Result<Json>> answer_plugin_call(Attachments& attachments, std::string path, Json request) {
  const std::string id = request["EndpointID"].string();
  if (path == "/NetworkDriver.CreateEndpoint") {
    auto reply = co_await create_endpoint(attachments, request);
    co_return reply;
  }
  if (path == "/NetworkDriver.Join") {
    const auto attachment = co_await attachments.join(id, request["SandboxKey"].string());
    if (!attachment) co_return propagate(attachment);
    co_return describe(*attachment);
  }
  if (path == "/NetworkDriver.EndpointOperInfo") {
    co_await attachments.note_queried(id);
    co_return Object{{"Value", Object{}}};
  }
  if (path == "/NetworkDriver.DeleteEndpoint") {
    co_await attachments.destroy(id);
    co_return Object{};
  }
  co_return answer_stateless_call(path, request);
}

Async<> serve_plugin(io::StreamPtr connection, Attachments& attachments) {
  return io::serve_http(std::move(connection),
                        [&attachments](io::Exchange& exchange) { return handle(exchange, attachments); });
}

Json backing_network_body(const Network& network) {
  Json::Array ranges;
  for (const IpamRange& range : network.ranges) {
    if (!range.subnet || !range.gateway) continue;
    ranges.emplace_back(Object{{"Subnet", to_string(*range.subnet)}, {"Gateway", to_string(*range.gateway)}});
  }
  // Never set `Internal`: the engine would then ignore the gateway, which host-mode ports need. The router blocks
  // egress.
  return Object{{"Driver", plugin_name},
                {"CheckDuplicate", true},
                {"EnableIPv6", false},
                {"IPAM", Object{{"Driver", plugin_name}, {"Config", std::move(ranges)}}}};
}

Json endpoint_settings_body(const Interface& interface) {
  return Object{{"IPAMConfig", Object{{"IPv4Address", to_string(interface.address.address)}}}};
}

}  // namespace shoal::network
