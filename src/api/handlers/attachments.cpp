#include "api/handlers/attachments.hpp"

#include <set>

#include "api/handlers/networks.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::api {
namespace {

bool is_user_defined(std::string_view mode) {
  return !mode.empty() && mode != "default" && mode != "bridge" && mode != "host" && mode != "none" &&
         !mode.starts_with("container:");
}

std::set<std::string> networks_named_in(const Json& create_body) {
  std::set<std::string> names{create_body["HostConfig"]["NetworkMode"].string()};
  for (const auto& [name, endpoint] : create_body["NetworkingConfig"]["EndpointsConfig"].members()) names.insert(name);
  std::erase_if(names, [](const std::string& name) { return !is_user_defined(name); });
  return names;
}

// What to ask the manager for, if anything. A worker knows only the networks that it uses already.
Async<Result<std::optional<std::string>>> reference_for_manager(Context& context, std::string reference) {
  const auto known = co_await resolve_network(context, reference);
  if (!known) co_return propagate(known);
  if (*known != nullptr) co_return to_string((*known)->id);
  const LocalStatus status = context.backend.status();
  if (status.is_manager || status.node.empty()) co_return std::nullopt;
  auto inspecting = context.engine.call("GET", "/networks/" + io::escape(reference));
  const auto local = co_await inspecting;
  if (failed_with(local, ErrorKind::not_found)) co_return reference;
  co_return std::nullopt;
}

// The engine asks its upstream servers in order, and ours refuses outside names if others follow it.
void put_resolver_first(Json& host_config, Ipv4 resolver) {
  Json::Array servers = host_config["Dns"].items();
  // A tool that re-creates a container sends back what it read, ours included.
  std::erase_if(servers, [resolver](const Json& server) { return server.string() == to_string(resolver); });
  servers.insert(servers.begin(), to_string(resolver));
  host_config.set("Dns", std::move(servers));
}

}  // namespace

Async<Result<std::optional<LeasedAttachment>>> attach(Context& context, std::string network, Json& settings,
                                                      bool replaces) {
  const auto reference = co_await reference_for_manager(context, network);
  if (!reference) co_return propagate(reference);
  if (!*reference) co_return std::nullopt;
  const auto address = from_json<std::optional<Ipv4>>(settings["IPAMConfig"]["IPv4Address"]);
  if (!address) co_return propagate(address);

  const AttachRequest request{**reference, *address, replaces};
  auto stay = co_await context.backend.admit_guest(request);
  if (failed_with(stay, ErrorKind::not_found)) co_return std::nullopt;
  if (!stay) co_return propagate(stay);
  if (stay->address) settings.edit("IPAMConfig").set("IPv4Address", to_string(*stay->address));
  settings.erase("NetworkID");  // The engine would prefer it to the name.
  co_return std::move(*stay);
}

Async<Result<std::vector<LeasedAttachment>>> attach_new_container(Context& context, Json& body) {
  const bool replaces = !body["Labels"]["com.docker.compose.replace"].is_null();
  const std::string mode = body["HostConfig"]["NetworkMode"].string();
  const std::set<std::string> names = networks_named_in(body);
  std::vector<LeasedAttachment> stays;
  std::optional<Ipv4> resolver;
  for (const std::string& name : names) {
    Json settings = body["NetworkingConfig"]["EndpointsConfig"][name].members();
    auto stay = co_await attach(context, name, settings, replaces);
    if (!stay) co_return propagate(stay);
    if (!*stay) continue;

    const std::string backing = backing_name(*(*stay)->network);
    if (name == mode) body.edit("HostConfig").set("NetworkMode", backing);
    Json& endpoints = body.edit("NetworkingConfig").edit("EndpointsConfig");
    // The mode may give the ID of a network whose settings stand under its name. Those then win.
    const bool has_settings = endpoints.find(name) != nullptr;
    if (!has_settings && endpoints.find(backing) != nullptr) continue;
    endpoints.erase(name);
    endpoints.set(backing, std::move(settings));
    if (!resolver) resolver = guest_resolver(*(*stay)->network, (*stay)->address);
    stays.push_back(std::move(**stay));
  }
  if (resolver) put_resolver_first(body.edit("HostConfig"), *resolver);
  co_return stays;
}

}  // namespace shoal::api
