#include "api/handlers/containers.hpp"

#include "api/compat/network_name_rewrite.hpp"
#include "api/compat/task_port_rewrite.hpp"
#include "api/handlers/attachments.hpp"
#include "api/handlers/networks.hpp"
#include "engine/containers.hpp"
#include "model/access/visibility.hpp"
#include "model/labels/swarm.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion multiple_networks_since{44};
constexpr int already_stopped = 304;

Async<> reply_with_cluster_names(RequestContext& call, io::Response response) {
  if (response.status >= 400) response.body = rewrite_network_names(response.body);
  return call.reply(std::move(response));
}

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

Async<Result<io::Response>> create_and_connect(RequestContext& call, Json::Object networks) {
  auto created = co_await call.ask_engine();
  if (!created || created->status != 201) co_return created;
  const std::string id = Json::parse(created->body).value_or(Json{})["Id"].string();
  for (const auto& [network, endpoint] : networks) {
    Json body;
    body.set("Container", id);
    body.set("EndpointConfig", endpoint);
    const std::string target = fmt::format("/networks/{}/connect", io::escape(network));
    const auto connected = co_await call.context.engine.call("POST", target, body);
    if (connected) continue;
    co_await call.context.engine.call("DELETE", fmt::format("/containers/{}?v=1", io::escape(id)));
    co_return Failure{{connected.error().kind, rewrite_network_names(connected.error().message)}};
  }
  co_return created;
}

// A client may use the container as soon as it has the reply, so the reply waits until the cluster knows of the change.
HandlerResult forward_to_backing(RequestContext& call, const Network& network, std::string_view action) {
  call.engine_target = fmt::format("/networks/{}/{}", io::escape(backing_name(network)), action);
  auto response = co_await call.ask_engine();
  if (!response) co_return propagate(response);
  co_await call.context.local_node.until_attachments_reported();
  co_await reply_with_cluster_names(call, std::move(*response));
  co_return {};
}

Async<bool> is_stopped_and_on(ServerContext& context, std::string container, Ptr<Network> network) {
  if (!network || container.empty()) co_return false;
  const auto found = co_await engine::inspect_container(context.engine, container);
  co_return found && *found && (*found)->phase != engine::Phase::running &&
      (*found)->networks.contains(backing_name(*network));
}

void conceal_members(Json* options) {
  if (auto* members = options != nullptr ? options->get_if<Json::Object>() : nullptr) {
    for (auto& [name, value] : *members) value = concealed_value;
  }
}

// The same values as in a task's spec, and a credential spec, which is a config's data.
void conceal_container_values(Json& container) {
  if (auto* env = container.edit("Config").edit("Env").get_if<Json::Array>()) {
    for (Json& variable : *env) variable = conceal_variable(variable.string());
  }
  Json& host = container.edit("HostConfig");
  conceal_members(host.edit("LogConfig").find("Config"));
  host.set("SecurityOpt", Json{});
  if (auto* mounts = host.edit("Mounts").get_if<Json::Array>()) {
    for (Json& mount : *mounts) {
      if (!mount["VolumeOptions"]["DriverConfig"].is_null())
        conceal_members(mount.edit("VolumeOptions").edit("DriverConfig").find("Options"));
    }
  }
}

bool is_visible_task(const RequestContext& call, const Json& container) {
  const Snapshot* snapshot = call.context.snapshot();
  const Task* task =
      snapshot != nullptr ? snapshot->find(TaskId{container["Labels"][swarm_task_id_label].string()}) : nullptr;
  return task != nullptr &&
         task->status.container.value_or(ContainerStatus{}).container_id == container["Id"].string() &&
         may_see(call.request.rights, *task, *snapshot);
}

Failure no_cluster_volumes() {
  return fail(ErrorKind::unsupported,
              "Shoal does not support cluster volumes (CSI); use a named volume with a volume plugin or NFS options");
}

}  // namespace

HandlerResult list_containers(RequestContext& call) {
  const Ptr<Topology> topology = call.context.local_node.topology();
  std::optional<PortFilter> port_filter;
  // Malformed filters are passed on unchanged, so that the engine reports the error.
  if (auto filters = Filters::parse(call.request.parameter("filters"))) {
    if (topology) port_filter = PortFilter::take_from(*filters);
    if (filters->has("network")) add_backing_names(*filters, known_networks(call.context));
    if (port_filter || filters->has("network")) call.set_parameter("filters", filters->dump());
  }
  return call.forward_edited([&call, topology, port_filter](Json& list) {
    auto* containers = list.get_if<Json::Array>();
    if (containers == nullptr) return;
    if (!is_admin(call.request.rights))
      std::erase_if(*containers, [&](const Json& container) { return !is_visible_task(call, container); });
    auto exposed = call.context.local_node.exposed_ports();
    for (Json& container : *containers) {
      rewrite_container_networks(container);
      if (topology) add_task_ports_to_listed(container, *topology, exposed[container["Id"].string()]);
    }
    if (port_filter) std::erase_if(*containers, [&](const Json& container) { return !port_filter->allows(container); });
  });
}

HandlerResult inspect_container(RequestContext& call) {
  return call.forward_edited([&call, topology = call.context.local_node.topology()](Json& container) {
    if (!may_see_values(call.request.rights)) conceal_container_values(container);
    if (call.node) return;  // That node has done the rest.
    rewrite_container_networks(container);
    if (topology) add_task_ports_to_inspected(container, *topology);
  });
}

HandlerResult start_container(RequestContext& call) {
  const auto read = co_await call.read_body();
  if (!read) co_return read;
  auto response = co_await call.ask_engine();
  if (!response) co_return propagate(response);
  co_await reply_with_cluster_names(call, std::move(*response));
  co_return {};
}

// A task runs its container once. Swarm lets the engine start it again, outside the service, and replaces the task too.
// Here the container is only stopped, and the task replaced.
HandlerResult restart_container(RequestContext& call) {
  if (call.node) {
    auto forwarded = co_await call.forward();
    co_return forwarded;
  }
  const std::string path = "/containers/" + io::escape(call.request.reference);
  const auto container = co_await call.context.engine.call("GET", path + "/json");
  const Result<bool> noted = container ? call.context.local_node.note_restart((*container)["Id"].string()) : false;
  if (!noted) co_return propagate(noted, "cannot restart the container of this task");
  const bool is_task = *noted;
  if (is_task) {
    const auto query = cut(call.engine_target, '?').after;
    call.engine_target = fmt::format("{}/stop?{}", path, query.value_or(""));
  }
  auto response = co_await call.ask_engine();
  if (!response) co_return propagate(response);
  if (is_task && response->status == already_stopped) response->status = 204;
  co_await reply_with_cluster_names(call, std::move(*response));
  co_return {};
}

HandlerResult create_container(RequestContext& call) {
  auto body = co_await call.read_json();
  if (!body) co_return propagate(body);
  const auto attachments = co_await attach_new_container(call.context, *body);
  if (!attachments) co_return propagate(attachments);
  if (Json* host_config = body->find("HostConfig")) call.context.redirect.apply(*host_config);

  const auto negotiated = co_await call.context.refresh_engine_version();
  if (!negotiated) co_return negotiated;
  Json::Object later_networks;
  if (call.request.version >= multiple_networks_since &&
      call.context.engine_version->newest < multiple_networks_since) {
    later_networks = keep_first_network(*body);
  }
  call.request.body = body->dump();
  auto created = co_await create_and_connect(call, std::move(later_networks));
  if (!created) co_return propagate(created);
  if (!attachments->empty()) co_await call.context.local_node.until_attachments_reported();
  co_await reply_with_cluster_names(call, std::move(*created));
  co_return {};
}

HandlerResult connect_container(RequestContext& call) {
  auto body = co_await call.read_json();
  if (!body) co_return propagate(body);
  Json settings = (*body)["EndpointConfig"].members();
  const std::string container = (*body)["Container"].string();
  const auto known = co_await resolve_network(call.context, call.request.reference);
  if (!known) co_return propagate(known);
  const bool replaces = co_await is_stopped_and_on(call.context, container, *known);
  const auto attachment = co_await attach(call.context, call.request.reference, settings, replaces);
  if (!attachment) co_return propagate(attachment);
  if (*attachment && replaces) {
    // Swarm replaces the settings of such a container. For a backing network the engine would keep the old ones.
    const auto left = co_await engine::disconnect_container(call.context.engine, container, backing_name(**known));
    if (!left) co_return Failure{{left.error().kind, rewrite_network_names(left.error().message)}};
  }
  if (*attachment) {
    body->set("EndpointConfig", std::move(settings));
    call.request.body = body->dump();
  }
  HandlerResult handler = *attachment ? forward_to_backing(call, *(*attachment)->network, "connect") : call.forward();
  auto connected = co_await handler;
  co_return connected;
}

HandlerResult disconnect_container(RequestContext& call) {
  const auto read = co_await call.read_body();
  if (!read) co_return read;
  const auto network = co_await resolve_network(call.context, call.request.reference);
  if (!network) co_return propagate(network);
  if (*network && !(*network)->spec.attachable) {
    co_return fail(ErrorKind::forbidden,
                   "only tasks are on the swarm network {0}; use `docker service update --network-rm {0}`",
                   (*network)->spec.name);
  }
  HandlerResult handler = *network ? forward_to_backing(call, **network, "disconnect") : call.forward();
  auto disconnected = co_await handler;
  co_return disconnected;
}

HandlerResult create_volume(RequestContext& call) {
  const auto body = co_await call.read_json();
  if (!body) co_return propagate(body);
  if (!(*body)["ClusterVolumeSpec"].is_null()) co_return no_cluster_volumes();
  auto forwarded = co_await call.forward();
  co_return forwarded;
}

// Only a cluster volume can be updated.
HandlerResult update_volume(RequestContext& /*call*/) { co_return no_cluster_volumes(); }

}  // namespace shoal::api
