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

// The reference to request a lease for, or nothing if this is not a swarm network. A worker knows only the networks
// that it already uses, so it asks the manager about any name that its engine does not know.
Async<Result<std::optional<std::string>>> reference_for_manager(ServerContext& context, std::string reference) {
  const auto known = co_await resolve_network(context, reference);
  if (!known) co_return propagate(known);
  if (*known != nullptr) co_return to_string((*known)->id);
  const LocalStatus status = context.local_node.status();
  if (status.is_manager || status.node.empty()) co_return std::nullopt;
  auto inspect_call = context.engine.call("GET", "/networks/" + io::escape(reference));
  const auto local = co_await inspect_call;
  if (failed_with(local, ErrorKind::not_found)) co_return reference;
  co_return std::nullopt;
}

}  // namespace

Async<Result<std::optional<LeasedAttachment>>> attach(ServerContext& context, std::string network, Json& settings,
                                                      bool replaces) {
  const auto reference = co_await reference_for_manager(context, network);
  if (!reference) co_return propagate(reference);
  if (!*reference) co_return std::nullopt;
  const auto address = from_json<std::optional<Ipv4>>(settings["IPAMConfig"]["IPv4Address"]);
  if (!address) co_return propagate(address);

  const AttachRequest request{**reference, *address, replaces};
  auto attachment = co_await context.local_node.lease_attachment(request);
  if (failed_with(attachment, ErrorKind::not_found)) co_return std::nullopt;
  if (!attachment) co_return propagate(attachment);
  if (attachment->address) settings.edit("IPAMConfig").set("IPv4Address", to_string(*attachment->address));
  settings.erase("NetworkID");  // The engine would prefer it to the name.
  co_return std::move(*attachment);
}

Async<Result<std::vector<LeasedAttachment>>> attach_new_container(ServerContext& context, Json& body) {
  const bool replaces = !body["Labels"]["com.docker.compose.replace"].is_null();
  const std::string mode = body["HostConfig"]["NetworkMode"].string();
  const std::set<std::string> names = networks_named_in(body);
  std::vector<LeasedAttachment> attachments;
  for (const std::string& name : names) {
    Json settings = body["NetworkingConfig"]["EndpointsConfig"][name].members();
    auto attachment = co_await attach(context, name, settings, replaces);
    if (!attachment) co_return propagate(attachment);
    if (!*attachment) continue;

    const std::string backing = backing_name(*(*attachment)->network);
    if (name == mode) body.edit("HostConfig").set("NetworkMode", backing);
    Json& endpoints = body.edit("NetworkingConfig").edit("EndpointsConfig");
    // NetworkMode may give a network's ID while its settings are listed under its name. Those settings then win.
    const bool has_settings = endpoints.find(name) != nullptr;
    if (!has_settings && endpoints.find(backing) != nullptr) continue;
    endpoints.erase(name);
    endpoints.set(backing, std::move(settings));
    attachments.push_back(std::move(**attachment));
  }
  co_return attachments;
}

}  // namespace shoal::api
