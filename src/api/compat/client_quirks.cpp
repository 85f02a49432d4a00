#include "api/compat/client_quirks.hpp"

namespace shoal::api {
namespace {

ClientQuirks quirks_for_user_agent(std::string_view user_agent) {
  if (user_agent.starts_with("Traefik")) {
    return {.lists_serving_generation_only = true, .lists_deleted_networks = true, .keeps_replaced_names = true};
  }
  // Terraform's provider sends Go's default User-Agent, so any other Go program that sets none gets these quirks too.
  if (user_agent.starts_with("Go-http-client/")) {
    return {.keeps_network_names = true, .hides_allocated_gateway = true, .counts_repeated_predecessors = true};
  }
  return {};
}

}  // namespace

ClientQuirks quirks_for(std::string_view user_agent, ApiVersion version) {
  ClientQuirks quirks = quirks_for_user_agent(user_agent);
  quirks.may_drop_service_networks = version >= ApiVersion{44};
  return quirks;
}

}  // namespace shoal::api
