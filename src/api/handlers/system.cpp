#include "api/handlers/system.hpp"

#include "api/render/json_scope.hpp"
#include "api/render/objects.hpp"

namespace shoal::api {
namespace {

#ifdef _WIN32
constexpr std::string_view own_os = "windows";
#else
constexpr std::string_view own_os = "linux";
#endif

constexpr std::size_t max_backup_size = std::size_t{2} << 30;

std::string swarm_header(const LocalStatus& status) {
  if (status.state != LocalState::active) return std::string{to_string(status.state)};
  return status.is_manager ? "active/manager" : "active/worker";
}

void add_shoal_component(Json& reply, const ServerContext& context) {
  const std::string newest = to_string(advertised_version(context.engine_version));
  const std::string oldest = to_string(oldest_version);
  reply.set("ApiVersion", newest);
  reply.set("MinAPIVersion", oldest);
  // The CLI prints the API versions of the component named Engine, and they are those that a client can use here.
  if (auto* components = reply.edit("Components").get_if<Json::Array>()) {
    for (Json& component : *components) {
      if (component["Name"].string() != "Engine") continue;
      Json& details = component.edit("Details");
      details.set("ApiVersion", newest);
      details.set("MinAPIVersion", oldest);
    }
  }
  Json shoal;
  shoal.set("Name", "Shoal");
  shoal.set("Version", context.shoal_version);
  shoal.edit("Details").set("EngineApiVersion", to_string(context.engine_version->newest));
  reply.edit("Components").push_back(std::move(shoal));
}

}  // namespace

void set_server_headers(const ServerContext& context, io::Headers& headers) {
  const std::string_view os = context.engine_version ? context.engine_version->os : own_os;
  headers.set("Api-Version", to_string(advertised_version(context.engine_version)));
  headers.set("Ostype", os);
  headers.set("Server", fmt::format("Shoal/{} ({})", context.shoal_version, os));
}

HandlerResult ping(RequestContext& call) {
  ServerContext& context = call.context;
  co_await context.try_refresh_engine_version();
  set_server_headers(context, call.exchange.response_headers());
  io::Response response{.body = "OK"};
  io::Headers& headers = response.headers;
  headers.set("Content-Type", "text/plain; charset=utf-8");
  headers.set("Cache-Control", "no-cache, no-store, must-revalidate");
  headers.set("Pragma", "no-cache");
  headers.set("Swarm", swarm_header(context.local_node.status()));
  headers.set("Docker-Experimental", "false");
  for (const std::string_view name : {"Docker-Experimental", "Builder-Version"}) {
    if (context.engine_version && context.engine_version->ping_headers.has(name)) {
      headers.set(name, context.engine_version->ping_headers.get(name));
    }
  }
  co_await call.reply(std::move(response));
  co_return {};
}

HandlerResult show_version(RequestContext& call) {
  return call.forward_edited([&call](Json& reply) {
    set_server_headers(call.context, call.exchange.response_headers());
    add_shoal_component(reply, call.context);
  });
}

HandlerResult show_info(RequestContext& call) {
  return call.forward_edited([&context = call.context, shows_all = is_admin(call.request.rights)](Json& info) {
    if (const std::string advice = context.swarm_import.advice(); !advice.empty())
      info.edit("Warnings").push_back("WARNING: " + advice);
    if (context.swarm_import.is_swarm_in_charge()) return;
    const auto render = [&](JsonWriter& out) {
      render_swarm_info(out, context.local_node.status(), context.snapshot());
    };
    Json swarm = Json::parse(to_json_text(render)).value();
    // The default log driver's options may hold a token.
    if (Json* cluster = shows_all ? nullptr : swarm.find("Cluster")) cluster->edit("Spec").erase("TaskDefaults");
    info.set("Swarm", swarm);
    // The CLI prints only the warnings at the top.
    for (const Json& warning : swarm["Warnings"].items())
      info.edit("Warnings").push_back("WARNING: " + warning.string());
  });
}

HandlerResult show_diagnosis(RequestContext& call) {
  Diagnosis diagnosis = co_await call.context.local_node.diagnose();
  // While Swarm is simply in charge, the check of the engine says so.
  const SwarmImport& swarm_import = call.context.swarm_import;
  if (!swarm_import.advice().empty() && (swarm_import.is_under_way() || !swarm_import.is_swarm_in_charge()))
    diagnosis.findings.insert(diagnosis.findings.begin(), to_finding("import", swarm_import.advice(), ""));
  co_await call.reply(encode(diagnosis));
  co_return {};
}

HandlerResult init_swarm(RequestContext& call) {
  auto request = co_await call.read_decoded<InitRequest>();
  if (!request) co_return propagate(request);
  const auto node = co_await call.context.membership.init(std::move(*request));
  if (!node) co_return propagate(node);
  co_await call.reply(encode(*node));
  co_return {};
}

HandlerResult join_swarm(RequestContext& call) {
  auto request = co_await call.read_decoded<JoinRequest>();
  if (!request) co_return propagate(request);
  const auto joined = co_await call.context.membership.join(std::move(*request));
  if (!joined) co_return joined;
  co_await call.reply_empty();
  co_return {};
}

HandlerResult leave_swarm(RequestContext& call) {
  const auto left = co_await call.context.membership.leave(call.request.flag("force"));
  if (!left) co_return left;
  call.context.cluster_changed.notify_all();  // Wakes streams, since no diff tells them that the snapshot is gone.
  co_await call.reply_empty();
  co_return {};
}

HandlerResult unlock_swarm(RequestContext& call) {
  const auto json = co_await call.read_json();
  if (!json) co_return propagate(json);
  const auto unlocked = co_await call.context.membership.unlock((*json)["UnlockKey"].string());
  if (!unlocked) co_return unlocked;
  co_await call.reply_empty();
  co_return {};
}

HandlerResult send_backup(RequestContext& call) {
  auto backup = call.context.cluster.backup();
  if (!backup) co_return propagate(backup);
  io::Response response{.body = std::move(*backup)};
  response.headers.set("Content-Type", "application/octet-stream");
  co_await call.reply(std::move(response));
  co_return {};
}

HandlerResult refuse_backup_by_get(RequestContext& call) {
  io::Response response =
      error_response({ErrorKind::invalid,
                      "a backup holds every secret, so a GET does not get one; send POST /shoal/backup, or run "
                      "`shoal backup FILE` of the daemon's own version"});
  response.status = 405;
  response.headers.set("Allow", "POST");
  co_await call.reply(std::move(response));
  co_return {};
}

HandlerResult restore_backup(RequestContext& call) {
  // The restore would be refused anyway, and a node that has work to do must not first read gigabytes.
  if (call.context.local_node.status().state == LocalState::active) {
    co_return fail(ErrorKind::unavailable,
                   "This node is already part of a swarm. Restore on another machine, or run `docker swarm leave "
                   "--force` here first.");
  }
  auto body = co_await call.read_bytes(max_backup_size);
  if (!body) co_return propagate(body);
  RestoreRequest request{.backup = std::move(*body),
                         .unlock_key = std::string{call.request.headers.get("X-Unlock-Key")}};
  request.listen = call.request.parameter("listenAddr");
  request.advertise = call.request.parameter("advertiseAddr");
  request.data_path = call.request.parameter("dataPathAddr");
  const auto node = co_await call.context.membership.restore(std::move(request));
  if (!node) co_return propagate(node);
  co_await call.reply(encode(*node));
  co_return {};
}

}  // namespace shoal::api
