#include "api/compat/client_quirks.hpp"

namespace shoal::api {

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

}  // namespace shoal::api
