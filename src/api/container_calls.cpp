#include "api/container_calls.hpp"

#include "api/attachment.hpp"
#include "api/disguise.hpp"
#include "api/network_calls.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion takes_many_networks{44};

// Rewrites a 1.44 create for an older engine, which takes one network, and the MAC address beside it.
// Returns the other networks.
Json::Object keep_first_network(Json& body) {
  Json::Object others = body["NetworkingConfig"]["EndpointsConfig"].members();
  if (others.empty()) return others;
  const std::string mode = body["HostConfig"]["NetworkMode"].string();
  auto first = std::ranges::find(others, mode, &Json::Object::value_type::first);
  if (first == others.end()) first = others.begin();
  const Json& mac_address = first->second["MacAddress"];
  if (!mac_address.string().empty()) body.set("MacAddress", mac_address);
  body.edit("NetworkingConfig").set("EndpointsConfig", Json::Object{*first});
  others.erase(first);
  return others;
}

Handled create_and_connect(Call& call, Json::Object networks) {
  auto created = co_await call.ask_engine();
  if (!created) co_return pass_on(created);
  if (created->status != 201) co_return Failure{engine::to_error(*created)};
  const std::string id = Json::parse(created->body).value_or(Json{})["Id"].string();
  for (const auto& [network, endpoint] : networks) {
    Json body;
    body.set("Container", id);
    body.set("EndpointConfig", endpoint);
    const std::string target = fmt::format("/networks/{}/connect", io::escape(network));
    const auto connected = co_await call.context.engine.call("POST", target, body);
    if (connected) continue;
    co_await call.context.engine.call("DELETE", fmt::format("/containers/{}?v=1", io::escape(id)));
    co_return pass_on(connected);
  }
  co_await call.reply(std::move(*created));
  co_return {};
}

Failure no_cluster_volumes() {
  return fail(ErrorKind::unsupported,
              "Shoal does not support cluster volumes (CSI); use a named volume with a volume plugin or NFS options");
}

}  // namespace

Handled list_containers(Call& call) {
  // What is wrong with the filters is for the engine to say.
  if (auto filters = Filters::parse(call.request.parameter("filters")); filters && filters->has("network")) {
    add_backing_names(*filters, known_networks(call.context));
    call.set_parameter("filters", filters->dump());
  }
  return call.forward_edited([](Json& list) {
    if (auto* containers = list.get_if<Json::Array>()) std::ranges::for_each(*containers, disguise_container);
  });
}

Handled inspect_container(Call& call) { return call.forward_edited(disguise_container); }

Handled create_container(Call& call) {
  auto body = co_await call.read_json();
  if (!body) co_return pass_on(body);
  const std::vector<std::string> networks = networks_named_in(*body);
  for (const std::string& network : networks) {
    const auto allowed = co_await check_attachment(call.context, network);
    if (!allowed) co_return allowed;
  }
  if (Json* host_config = body->find("HostConfig")) call.context.redirect.apply(*host_config);

  const auto greeted = co_await call.context.greet();
  if (!greeted) co_return greeted;
  Json::Object later_networks;
  if (call.request.version >= takes_many_networks && call.context.greeting->newest < takes_many_networks) {
    later_networks = keep_first_network(*body);
  }
  call.request.body = body->dump();
  Handled creating = later_networks.empty() ? call.forward() : create_and_connect(call, std::move(later_networks));
  auto created = co_await creating;
  co_return created;
}

Handled connect_container(Call& call) {
  const auto allowed = co_await check_attachment(call.context, call.request.reference);
  if (!allowed) co_return allowed;
  auto forwarded = co_await call.forward();
  co_return forwarded;
}

Handled disconnect_container(Call& call) {
  const auto allowed = co_await check_detachment(call.context, call.request.reference);
  if (!allowed) co_return allowed;
  auto forwarded = co_await call.forward();
  co_return forwarded;
}

Handled create_volume(Call& call) {
  const auto body = co_await call.read_json();
  if (!body) co_return pass_on(body);
  if (!(*body)["ClusterVolumeSpec"].is_null()) co_return no_cluster_volumes();
  auto forwarded = co_await call.forward();
  co_return forwarded;
}

// Only a cluster volume can be updated.
Handled update_volume(Call& /*call*/) { co_return no_cluster_volumes(); }

}  // namespace shoal::api
