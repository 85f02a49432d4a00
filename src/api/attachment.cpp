#include "api/attachment.hpp"

#include <set>

#include "api/network_calls.hpp"

namespace shoal::api {
namespace {

bool is_user_defined(std::string_view mode) {
  return !mode.empty() && mode != "default" && mode != "bridge" && mode != "host" && mode != "none" &&
         !mode.starts_with("container:");
}

}  // namespace

std::vector<std::string> networks_named_in(const Json& create_body) {
  std::set<std::string> names{create_body["HostConfig"]["NetworkMode"].string()};
  for (const auto& [name, endpoint] : create_body["NetworkingConfig"]["EndpointsConfig"].members()) names.insert(name);
  std::erase_if(names, [](const std::string& name) { return !is_user_defined(name); });
  return {names.begin(), names.end()};
}

Async<Result<>> check_attachment(Context& context, std::string reference) {
  const auto network = co_await resolve_network(context, std::move(reference));
  if (!network) co_return pass_on(network);
  if (*network == nullptr) co_return {};
  const NetworkSpec& spec = (*network)->spec;
  if (!spec.attachable) {
    co_return fail(ErrorKind::forbidden,
                   "Could not attach to network {0}: rpc error: code = PermissionDenied desc = network {0} not "
                   "manually attachable; run the container as a service",
                   spec.name);
  }
  co_return fail(ErrorKind::unsupported,
                 "Shoal does not support plain containers on a swarm network such as {0}; run the container as a "
                 "service, with `docker service create --network {0}`",
                 spec.name);
}

Async<Result<>> check_detachment(Context& context, std::string reference) {
  const auto network = co_await resolve_network(context, std::move(reference));
  if (!network) co_return pass_on(network);
  if (*network == nullptr) co_return {};
  co_return fail(ErrorKind::forbidden,
                 "only tasks are on the swarm network {0}; use `docker service update --network-rm {0}`",
                 (*network)->spec.name);
}

}  // namespace shoal::api
